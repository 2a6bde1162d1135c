/* What a character that is no letter does in a text. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Between two digits, they are part of the number. The last two are Arabic's. */
#define DIGIT_SEPARATORS ".,:\u066b\u066c"

typedef enum {
    MARK_STAYS, /* it is part of a word, or a symbol */
    MARK_IS_APOSTROPHE,
    MARK_PARTS_WORDS,
    MARK_GOES, /* and the word goes on */
} MarkRole;

/* Start from {0}, and keep it over one text. */
typedef struct {
    int32_t before; /* the last character, or 0 */
    bool is_in_quotation;
} Surroundings;

/* `rest` is the text after the mark. */
MarkRole role_of_mark(int32_t mark, const char *rest, Surroundings *around);

/* What people type for one: ' ‘ ’ ` ´ ′. The letters ʻ and ʼ are not among them. */
bool is_apostrophe(int32_t character);

bool is_punctuation(int32_t character);

/* Such as a soft hyphen or a mark of direction. Joiners, which change how letters look, are not. */
bool is_invisible(int32_t character);

/* The bytes of a tag such as [noise], <unk> or {breath} at the start of the text, or 0. */
int64_t tag_size(const char *text);
