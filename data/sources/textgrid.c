/* Praat reads only the numbers and the quoted texts. The words between them, which make the long form long,
 * are comments, and so is the rest of a line after "!". */
#include "data/sources/textgrid.h"

#include "data/sources/trigraphs.h"

#include <inttypes.h>
#include <stdlib.h>

#define SEPARATORS " \t\r\n="

typedef struct {
    const char *at;
    int64_t line;
    Text value; /* the last one read */
    Error *error;
} Reader;

/* ---- Values ---- */

static void advance(Reader *reader, size_t size) {
    for (; size > 0; size--, reader->at++)
        reader->line += *reader->at == '\n' || (*reader->at == '\r' && reader->at[1] != '\n');
}

/* False at the end of the file. */
static bool find_value(Reader *reader) {
    for (;;) {
        advance(reader, strspn(reader->at, SEPARATORS));
        if (strchr("\"+-.0123456789", *reader->at))
            return *reader->at != '\0';
        advance(reader, strcspn(reader->at, *reader->at == '!' ? "\r\n" : SEPARATORS));
    }
}

static bool expected(const Reader *reader, const char *what) {
    return FAIL(reader->error, "expected %s%s", what, *reader->at ? "" : ", but the file ends");
}

static void take_bytes(Reader *reader, size_t size) {
    text_put(&reader->value, reader->at, (int64_t)size);
    advance(reader, size);
}

static bool read_number(Reader *reader, const char *what, double *number) {
    reader->value.length = 0;
    if (!find_value(reader) || *reader->at == '"')
        return expected(reader, what);
    take_bytes(reader, strcspn(reader->at, SEPARATORS "!"));
    return parse_real(reader->value.chars, number) ||
           FAIL(reader->error, "expected %s, and not %.40s", what, reader->value.chars);
}

static bool read_count(Reader *reader, const char *what, int64_t *count) {
    double number;
    return read_number(reader, what, &number) &&
           ((parse_integer(reader->value.chars, count) && *count >= 0) || expected(reader, what));
}

static bool read_quoted(Reader *reader, const char *what) {
    reader->value.length = 0;
    if (!find_value(reader) || *reader->at != '"')
        return expected(reader, what);
    for (advance(reader, 1);; take_bytes(reader, 1)) {
        const char *quote = strchr(reader->at, '"');
        if (!quote)
            return FAIL(reader->error, "the text has no closing quote");
        take_bytes(reader, (size_t)(quote - reader->at));
        advance(reader, 1);
        if (*reader->at != '"')
            return strchr(" \t\r\n!", *reader->at) ||
                   FAIL(reader->error, "a quote inside a text must be written twice");
    }
}

/* ---- Tiers ---- */

static bool read_tier_header(Reader *reader, Annotations *annotations, bool *has_points) {
    if (!read_quoted(reader, "the class of a tier"))
        return false;
    *has_points = strcmp(reader->value.chars, "TextTier") == 0;
    if (!*has_points && strcmp(reader->value.chars, "IntervalTier") != 0)
        return expected(reader, "\"IntervalTier\" or \"TextTier\"");
    if (!read_quoted(reader, "the name of a tier"))
        return false;
    add_tier(annotations, reader->value.chars);
    double ignored;
    return read_number(reader, "the start of a tier", &ignored) &&
           read_number(reader, "the end of a tier", &ignored);
}

static bool read_interval(Reader *reader, Tier *tier, bool is_point) {
    double start = 0, end = 0;
    if (is_point)
        return read_number(reader, "the time of a point", &start) && read_quoted(reader, "a text in quotes");
    if (!read_number(reader, "the start of an interval", &start))
        return false;
    const int64_t line = reader->line;
    if (!read_number(reader, "the end of an interval", &end) || !read_quoted(reader, "a text in quotes"))
        return false;
    char *text = without_trigraphs(reader->value.chars);
    add_interval(tier, start, end, line, text);
    free(text);
    return true;
}

static bool read_tier_by_tier(Reader *reader, int64_t tiers, Annotations *annotations) {
    for (int64_t tier = 0, count; tier < tiers; tier++) {
        bool has_points;
        if (!read_tier_header(reader, annotations, &has_points) ||
            !read_count(reader, "the size of a tier", &count))
            return false;
        for (int64_t i = 0; i < count; i++)
            if (!read_interval(reader, &annotations->tiers.items[tier], has_points))
                return false;
    }
    return !find_value(reader) || FAIL(reader->error, "the file goes on, past the sizes that it states");
}

static bool read_chronologically(Reader *reader, int64_t tiers, Annotations *annotations) {
    bool *has_points = NULL, ok = true;
    for (int64_t tier = 0, capacity = 0; ok && tier < tiers; tier++) {
        RESERVE(has_points, capacity, tier + 1);
        ok = read_tier_header(reader, annotations, &has_points[tier]);
    }
    for (int64_t number; ok && find_value(reader);)
        ok = read_count(reader, "the number of a tier", &number) &&
             (number >= 1 && number <= tiers
                  ? read_interval(reader, &annotations->tiers.items[number - 1], has_points[number - 1])
                  : expected(reader, "the number of a tier"));
    free(has_points);
    return ok;
}

static bool read_grid(Reader *reader, Annotations *annotations) {
    static const char HEADER[] = "the header of a TextGrid, as Praat writes it";
    if (!read_quoted(reader, HEADER))
        return false;
    const bool is_chronological = starts_with(reader->value.chars, "Praat chronological TextGrid");
    if (!is_chronological && !(starts_with(reader->value.chars, "ooTextFile") &&
                               read_quoted(reader, HEADER) && starts_with(reader->value.chars, "TextGrid")))
        return expected(reader, HEADER);
    int64_t tiers = 0;
    return read_number(reader, "the start of the TextGrid", &annotations->start) &&
           read_number(reader, "the end of the TextGrid", &annotations->end) &&
           read_count(reader, "the number of tiers", &tiers) &&
           (is_chronological ? read_chronologically : read_tier_by_tier)(reader, tiers, annotations);
}

bool parse_textgrid(const char *path, const char *text, Annotations *annotations, Error *error) {
    Reader reader = {text, 1, .error = error};
    const bool ok = read_grid(&reader, annotations) || FAIL_IN(error, "%s:%" PRId64, path, reader.line);
    free(reader.value.chars);
    return ok;
}
