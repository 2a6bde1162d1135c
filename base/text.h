/* Strings: building, taking apart, and numbers for people to read. */
#pragma once

#include "base/alloc.h"

#include <stdint.h>
#include <string.h>

/* A growing string. Start from {0}; free `chars` when done. */
typedef struct {
    char *chars;
    int64_t length, capacity;
} Text;

void text_append(Text *text, const char *format, ...) PRINTF_LIKE(2);

static inline void text_put(Text *text, const char *bytes, int64_t size) {
    if (!text->chars || text->length + size >= text->capacity)
        text->chars = (char *)reserve(text->chars, &text->capacity, text->length + size + 1, 1);
    memcpy(text->chars + text->length, bytes, (size_t)size);
    text->length += size;
    text->chars[text->length] = '\0';
}

/* A growing list that owns its strings. Start from {0}. */
typedef struct {
    char **items;
    int64_t count, capacity;
} StringList;

void string_list_take(StringList *list, char *item);
void string_list_sort(StringList *list); /* by bytes, whatever the locale */
void string_list_free(StringList *list);

bool starts_with(const char *text, const char *start);

/* Cuts white space from both ends, in place. */
char *trim(char *text);

/* Ends the line at *cursor (LF, CRLF or CR) in place and moves past it. NULL after the last line. */
char *next_line(char **cursor);

/* These accept the whole text or nothing. Integers may be grouped as 400_000 or written as 4e5. */
bool parse_integer(const char *text, int64_t *value);
bool parse_real(const char *text, double *value); /* finite values only */

/* Of UTF-8. The first moves past it, or past one bad byte, which gives −1. */
int32_t take_character(const char **text);
int32_t first_character(const char *text);
int32_t last_character(const char *text); /* 0 if it is empty */
int64_t characters_in(const char *text);
int64_t columns_of(const char *text); /* in a terminal: an accent takes none, a Chinese character two */
bool has_character(const char *text, int32_t character);

/* The bytes of the UTF-8 character at the start of a text that is not empty. */
static inline int64_t character_size(const char *text) {
    int64_t size = 1;
    while ((text[size] & 0xc0) == 0x80)
        size++;
    return size;
}

/* Short text returned by value, for use as a printf argument: with_commas(n).chars. */
typedef struct {
    char chars[40];
} Label;

Label character_text(int32_t character); /* in UTF-8 */
Label with_commas(int64_t value);        /* 95,044,608 */
Label as_duration(double seconds);       /* 42.0 s, 25.5 min, 3.2 h */
Label as_exact_real(double value);       /* the shortest form that reads back to the same double */

/* The same for longer text, with room for two paths. Anything past that is cut off. */
typedef struct {
    char chars[8192];
} Phrase;

Phrase phrase(const char *format, ...) PRINTF_LIKE(1);

static inline const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}
