#include "data/sources/delimited.h"

#include "base/text.h"
#include "data/sources/media_names.h"

#include <stdlib.h>
#include <string.h>

static bool is_line_end(char c) {
    return c == '\n' || c == '\r' || c == '\0';
}

static bool text_names_audio(const char *text, size_t size) {
    char *copy = strndup(text, size), *rest = copy;
    REQUIRE(copy);
    bool names = false;
    while (rest)
        names |= has_audio_extension(strsep(&rest, DELIMITERS "\""));
    free(copy);
    return names;
}

bool fields_name_audio(const Rows *row, int64_t count) {
    bool names = false;
    for (int64_t i = 0; i < count; i++)
        names |= text_names_audio(row->fields[i], strlen(row->fields[i]));
    return names;
}

/* The closing quote, if the field is properly quoted. */
static char *closing_quote(char *field, char delimiter) {
    for (char *c = field + 1; *field == '"' && *c && c - field < MAX_ROW_BYTES; c++) {
        if (*c != '"')
            continue;
        const char after = c[1 + strspn(c + 1, " ")];
        if (c[1] != '"')
            return after == delimiter || is_line_end(after) ? c : NULL;
        c++;
    }
    return NULL;
}

/* Common Voice's TSV quotes nothing, so one sentence may open a quote and a later one close it. The next line
 * is then a row like this one. Between commas or semicolons, quotes always count. */
static bool would_hide_rows(const Rows *rows, int64_t index, const char *field, const char *quote) {
    if (rows->delimiter == ',' || rows->delimiter == ';')
        return false;
    const char *end = field + strcspn(field, "\r\n"), *next = end + strspn(end, "\r\n");
    if (quote < end)
        return false;
    if (rows->delimiter == '\n')
        return true;
    const bool has_path = fields_name_audio(rows, index) || text_names_audio(field, (size_t)(end - field));
    return memchr(field, rows->delimiter, (size_t)(quote - field)) &&
           has_path == text_names_audio(next, strcspn(next, "\r\n"));
}

/* Returns the character that ended the field. */
static char cut_field(Rows *rows, int64_t index) {
    char **field = &rows->fields[index], *from = rows->cursor;
    from += *from == *UTF8_MARK && starts_with(from, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
    from += strspn(from, " ");
    char *to = *field = from;
    const char *quote = closing_quote(from, rows->delimiter);
    if (quote && !would_hide_rows(rows, index, from, quote)) {
        for (from++; from < quote; from += *from == '"' ? 2 : 1) {
            rows->lines_read += *from == '\n' || (*from == '\r' && from[1] != '\n');
            *to++ = *from;
        }
        *to = '\0';
        from++;
    }
    from += strcspn(from, (const char[]){rows->delimiter, '\n', '\r', '\0'});
    const char end = *from;
    rows->cursor = from + (end == '\r' && from[1] == '\n' ? 2 : end != '\0');
    *from = '\0';
    *field = trim(*field);
    return end;
}

bool next_row(Rows *rows, Error *error) {
    rows->count = 0;
    while (rows->count == 0 && *rows->cursor) {
        const char *start = rows->cursor;
        rows->line = ++rows->lines_read;
        bool more = true;
        for (int64_t index = 0; more; index++) {
            if (index == MAX_FIELDS || rows->cursor - start > MAX_ROW_BYTES)
                break;
            more = !is_line_end(cut_field(rows, index));
            rows->count = *rows->fields[index] ? index + 1 : rows->count;
        }
        if (more || rows->cursor - start > MAX_ROW_BYTES)
            return FAIL(error, ROW_PAST_LIMITS, MAX_FIELDS);
    }
    return true;
}
