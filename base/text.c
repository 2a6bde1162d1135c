#include "base/text.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

void text_append(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    REQUIRE(length >= 0);
    RESERVE(text->chars, text->capacity, text->length + length + 1);
    va_start(arguments, format);
    text->length += vsnprintf(text->chars + text->length, (size_t)length + 1, format, arguments);
    va_end(arguments);
}

void string_list_take(StringList *list, char *item) {
    APPEND(list, item);
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void string_list_sort(StringList *list) {
    if (list->count > 1)
        qsort(list->items, (size_t)list->count, sizeof *list->items, compare_strings);
}

void string_list_free(StringList *list) {
    for (int64_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (StringList){0};
}

bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

char *trim(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    char *end = text + strlen(text);
    while (end > text && isspace((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return text;
}

char *next_line(char **cursor) {
    char *line = *cursor;
    if (!*line)
        return NULL;
    char *end = line + strcspn(line, "\r\n");
    *cursor = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
    *end = '\0';
    return line;
}

bool parse_real(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && *end == '\0' && isfinite(*value) && !strpbrk(text, "xX");
}

bool parse_integer(const char *text, int64_t *value) {
    char digits[64] = "";
    size_t length = 0;
    for (const char *c = text; *c; c++) {
        if (length + 1 == sizeof digits)
            return false;
        if (*c != '_' || c == text || !isdigit((unsigned char)c[-1]) || !isdigit((unsigned char)c[1]))
            digits[length++] = *c;
    }
    char *end;
    errno = 0;
    *value = strtoll(digits, &end, 10);
    if (end != digits && *end == '\0')
        return errno == 0;
    /* "32.000" is thirty-two thousand in half of the world, so three decimals are not guessed at. */
    const bool ambiguous = *end == '.' && strlen(end) == 4 && strspn(end + 1, "0123456789") == 3;
    double real;
    if (ambiguous || !parse_real(digits, &real) || real != floor(real) || fabs(real) > 0x1p53)
        return false;
    *value = (int64_t)real;
    return true;
}

Phrase phrase(const char *format, ...) {
    Phrase text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.chars, sizeof text.chars, format, arguments);
    va_end(arguments);
    return text;
}

int64_t columns_of(const char *text) {
    int64_t columns = 0;
    while (*text)
        columns += utf8proc_charwidth(take_character(&text));
    return columns;
}

bool has_character(const char *text, int32_t character) {
    if (character <= 0 || !*text)
        return false;
    return (isascii(character) ? strchr(text, character) : strstr(text, character_text(character).chars)) !=
           NULL;
}

Label character_text(int32_t character) {
    Label text = {""};
    utf8proc_encode_char(character, (uint8_t *)text.chars);
    return text;
}

Label with_commas(int64_t value) {
    char digits[24];
    const int count = snprintf(digits, sizeof digits, "%" PRId64, value);
    Label label = {0};
    for (int i = 0, length = 0; i < count; i++) {
        if (i > (value < 0) && (count - i) % 3 == 0)
            label.chars[length++] = ',';
        label.chars[length++] = digits[i];
    }
    return label;
}

Label as_duration(double seconds) {
    Label label;
    if (seconds < 100)
        snprintf(label.chars, sizeof label.chars, "%.1f s", seconds);
    else if (seconds < 6000)
        snprintf(label.chars, sizeof label.chars, "%.1f min", seconds / 60);
    else
        snprintf(label.chars, sizeof label.chars, "%.1f h", seconds / 3600);
    return label;
}

Label as_exact_real(double value) {
    Label label;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(label.chars, sizeof label.chars, "%.*g", digits, value);
        if (strtod(label.chars, NULL) == value)
            break;
    }
    return label;
}

int32_t take_character(const char **text) {
    if (isascii(**text))
        return *(*text)++;
    int32_t character;
    *text += max64(utf8proc_iterate((const uint8_t *)*text, -1, &character), 1);
    return character;
}

int32_t first_character(const char *text) {
    return take_character(&text);
}

int32_t last_character(const char *text) {
    int32_t last = 0;
    while (*text)
        last = take_character(&text);
    return last;
}

int64_t characters_in(const char *text) {
    int64_t count = 0;
    for (; *text; text += character_size(text))
        count++;
    return count;
}
