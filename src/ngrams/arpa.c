#include "src/ngrams/arpa.h"

#include "base/log.h"
#include "base/meter.h"
#include "base/numbers.h"
#include "src/ngrams/line_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define COPY_AGAIN "copy or download it again"
#define WRITE_AGAIN "write the model again with the tool that made it"

enum { MAX_PREAMBLE_LINES = 10000, MAX_FIELDS = MAX_NGRAM_ORDER + 2, ENTRIES_BETWEEN_REPORTS = 1 << 18 };

static const float LOG_OF_ZERO = -99;     /* as the tools write it */
static const float LARGEST_WEIGHT = 1000; /* keeps every sum finite */
static const float ROUNDING = 1e-3f;      /* by which a tool may put a log probability above 0 */

/* What a file may be in place of ARPA text, by its first bytes. */
static const struct {
    const char *start, *kind, *remedy;
} OTHER_KINDS[] = {
    {"mmap lm ", "KenLM's binary form", "give the ARPA file from which build_binary made it"},
    {"iARPA", "IRSTLM's intermediate form (iARPA)", "convert it: irstlm compile-lm --text=yes IN OUT.arpa"},
    {"qARPA", "IRSTLM's quantized form (qARPA)", "give the ARPA file from which quantize-lm made it"},
    {"blmt", "IRSTLM's binary form", "convert it: irstlm compile-lm --text=yes IN OUT.arpa"},
    {"Qblmt", "IRSTLM's quantized binary form", "give the ARPA file from which quantize-lm made it"},
    {"SRILM_BINARY", "SRILM's binary form", "convert it: ngram -order N -lm IN -write-lm OUT.arpa"},
    {"Trie Language Model", "Sphinx's binary form",
     "convert it: sphinx_lm_convert -i IN -o OUT.arpa -ofmt arpa"},
    {"\xD6\xFD\xB2\x7E", "an OpenFst graph", "give the ARPA file from which it was made"},
    {"version https://git-lfs", "a Git LFS pointer", "fetch the file itself: git lfs pull"},
    {"BZh", "compressed with bzip2", "unpack it; only gzip is read"},
    {"\3757zXZ", "compressed with xz", "unpack it; only gzip is read"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd", "unpack it; only gzip is read"},
    {"PK\3\4", "a zip archive", "unpack it; only gzip is read"},
};

typedef struct {
    LineReader lines;
    char *fields[MAX_FIELDS + 1]; /* of the current line */
    int field_count;              /* 0 at the end of the file, and at most MAX_FIELDS + 1 */
    int order;
    int64_t counts[MAX_NGRAM_ORDER + 1]; /* by order, as the header gives them */
    int64_t entries, repeated, above_one;
    Meter meter;
    NgramModel *model;
} Parser;

#define FAIL_ON_LINE(parser, error, ...) \
    (error_set(error, __VA_ARGS__),      \
     FAIL_IN(error, "%s:%" PRId64, (parser)->lines.text.path, (parser)->lines.number))

/* Other white space, such as a no-break space, may be part of a word. */
static bool is_separator(char c) {
    return c == ' ' || c == '\t' || c == '\r';
}

static void split_fields(Parser *parser, char *line) {
    while (parser->field_count <= MAX_FIELDS) {
        while (is_separator(*line))
            *line++ = '\0';
        if (!*line)
            return;
        parser->fields[parser->field_count++] = line;
        while (*line && !is_separator(*line))
            line++;
    }
}

/* Moves to the next line that is not blank. */
static bool advance(Parser *parser, Error *error) {
    for (parser->field_count = 0; parser->field_count == 0;) {
        char *line;
        if (!read_line(&parser->lines, &line, error))
            return false;
        if (!line)
            break;
        split_fields(parser, line);
    }
    return true;
}

/* In any case, since people change that of a whole file to suit their recogniser. */
static bool is_at(const Parser *parser, const char *heading) {
    return parser->field_count == 1 && strcasecmp(parser->fields[0], heading) == 0;
}

/* A file of another kind is named as that, even if it is not valid in the encoding. */
static bool read_start(Parser *parser, Error *error) {
    const bool is_read = text_stream_read(&parser->lines.text, error);
    if (!is_read && error->cause != EILSEQ)
        return false;
    const char *path = parser->lines.text.path;
    const Text *start = &parser->lines.text.window;
    for (int64_t i = 0; i < COUNT_OF(OTHER_KINDS); i++)
        if (starts_with(start->chars + strspn(start->chars, "\r\n"), OTHER_KINDS[i].start))
            return FAIL(error, "%s is %s, not ARPA text; %s", path, OTHER_KINDS[i].kind,
                        OTHER_KINDS[i].remedy);
    if (memchr(start->chars, '\0', (size_t)min64(start->length, MAX_MESSAGE_BYTES)))
        return FAIL(error, "%s is a binary file; give an n-gram model as ARPA text, plain or gzipped", path);
    return is_read;
}

static bool find_header(Parser *parser, Error *error) {
    do {
        if (!advance(parser, error))
            return false;
        if (parser->field_count == 0 || parser->lines.number > MAX_PREAMBLE_LINES)
            return FAIL(error,
                        "%s is not an ARPA file: it has no line \\data\\ near its start. `w2v-eval lm` "
                        "estimates one from text",
                        parser->lines.text.path);
    } while (!is_at(parser, "\\data\\"));
    return advance(parser, error);
}

/* "ngram N=COUNT", with spaces anywhere between its parts. */
static bool read_count(Parser *parser, Error *error) {
    Label text = {0};
    for (int i = 1; i < parser->field_count && i < MAX_FIELDS; i++)
        snprintf(strchr(text.chars, '\0'), sizeof text.chars - strlen(text.chars), "%s ", parser->fields[i]);
    char *equals = strchr(text.chars, '=');
    int64_t order, count;
    if (equals)
        *equals = '\0';
    if (!equals || !parse_integer(trim(text.chars), &order) || !parse_integer(trim(equals + 1), &count) ||
        order != parser->order + 1 || count < 0)
        return FAIL_ON_LINE(parser, error, "expected \"ngram %d=COUNT\"; " WRITE_AGAIN, parser->order + 1);
    if (order > MAX_NGRAM_ORDER)
        return FAIL_ON_LINE(parser, error,
                            "the order is above the limit of %d; estimate a model of lower order",
                            MAX_NGRAM_ORDER);
    if (order == 1 && count > INT32_MAX - FIRST_WORD)
        return FAIL_ON_LINE(parser, error, "%s words are more than the limit of %s; " WRITE_AGAIN,
                            with_commas(count).chars, with_commas(INT32_MAX - FIRST_WORD).chars);
    parser->counts[++parser->order] = count;
    return true;
}

static bool read_counts(Parser *parser, Error *error) {
    while (parser->field_count > 0 && strcasecmp(parser->fields[0], "ngram") == 0)
        if (!read_count(parser, error) || !advance(parser, error))
            return false;
    if (parser->counts[1] == 0)
        return FAIL_ON_LINE(parser, error, "the header lists no words (\"ngram 1=COUNT\"); " WRITE_AGAIN);
    int64_t total = 0;
    for (int order = 1; order <= parser->order; order++)
        total += min64(parser->counts[order], INT64_MAX / MAX_NGRAM_ORDER);
    parser->meter = meter_start("reading the language model", total, "n-grams");
    return true;
}

static bool parse_weight(const char *field, float *weight) {
    char *end;
    *weight = strtof(field, &end);
    if (*weight < -LARGEST_WEIGHT)
        *weight = LOG_OF_ZERO;
    return !*end && *weight <= LARGEST_WEIGHT; /* which a NaN is not */
}

static bool read_entry(Parser *parser, int order, Error *error) {
    char *const *words = parser->fields + 1;
    const int extra_fields = parser->field_count - 1 - order;
    /* A large vocabulary outgrows the cache. Its slots arrive while the numbers are parsed. */
    for (int i = 0; i < order && extra_fields >= 0; i++)
        prefetch_word_id(parser->model, words[i]);
    NgramWeights weights = {0};
    if (extra_fields < 0 || extra_fields > 1 || !parse_weight(parser->fields[0], &weights.probability) ||
        (extra_fields == 1 && !parse_weight(words[order], &weights.backoff)))
        return FAIL_ON_LINE(parser, error,
                            "expected a log10 probability, %d word%s and perhaps a back-off; " WRITE_AGAIN,
                            order, plural(order));
    parser->above_one += weights.probability > ROUNDING;
    if (weights.probability > 0)
        weights.probability = 0;
    if (order == 1) {
        parser->repeated += !add_unigram(parser->model, words[0], weights);
        return true;
    }
    int32_t ids[MAX_NGRAM_ORDER];
    for (int i = 0; i < order; i++)
        if ((ids[i] = word_id(parser->model, words[i])) == NOT_INDEXED)
            return FAIL_ON_LINE(parser, error, "\"%.100s\" is not among the 1-grams; " WRITE_AGAIN, words[i]);
    add_ngram(parser->model, ids, order, weights);
    return true;
}

static bool is_on_last_line(const Parser *parser) {
    return parser->lines.text.has_ended && parser->lines.begin == parser->lines.text.window.length;
}

/* Whatever is wrong with the last line of a file that has no \end\, that is the cause. */
static bool check_not_cut_short(const Parser *parser, Error *error) {
    if (is_at(parser, "\\end\\") || !is_on_last_line(parser))
        return true;
    return FAIL_ON_LINE(parser, error, "the file is cut short: it ends here, with no \\end\\; " COPY_AGAIN);
}

static bool read_section(Parser *parser, int order, Error *error) {
    const int64_t expected = parser->counts[order];
    const Phrase heading = phrase("\\%d-grams:", order);
    if (!is_at(parser, heading.chars))
        return expected == 0 ||
               FAIL_ON_LINE(parser, error, "expected %s, for the %s that the header lists; " WRITE_AGAIN,
                            heading.chars, with_commas(expected).chars);
    int64_t found = 0;
    for (;; found++) {
        if (!advance(parser, error))
            return false;
        if (parser->field_count == 0 || parser->fields[0][0] == '\\')
            break;
        if (found < expected && !read_entry(parser, order, error))
            return false;
        if (++parser->entries % ENTRIES_BETWEEN_REPORTS == 0)
            meter_show(&parser->meter, min64(parser->entries, parser->meter.total));
    }
    return found == expected ||
           FAIL_ON_LINE(
               parser, error,
               "there are %s %d-grams above this line, but the header says %s. If you edited the file, "
               "write \"ngram %d=%" PRId64 "\" there; otherwise " WRITE_AGAIN,
               with_commas(found).chars, order, with_commas(expected).chars, order, found);
}

static bool read_sections(Parser *parser, Error *error) {
    for (int order = 1; order <= parser->order; order++)
        if (!read_section(parser, order, error))
            return false;
    return is_at(parser, "\\end\\") ||
           FAIL_ON_LINE(parser, error, "expected \\end\\, since the header lists no %d-grams; " WRITE_AGAIN,
                        parser->order + 1);
}

/* gzip's checksum comes last. Free text may follow \end\, but another model would go unused. */
static bool read_to_end(Parser *parser, Error *error) {
    while (parser->field_count > 0) {
        if (!advance(parser, error))
            return false;
        if (is_at(parser, "\\data\\"))
            return FAIL_ON_LINE(parser, error,
                                "a second model starts here; merge them with the tool that made them, or "
                                "estimate one from both texts");
    }
    return true;
}

static bool parse(Parser *parser, Error *error) {
    if (!find_header(parser, error))
        return false;
    if (!read_counts(parser, error) || !read_sections(parser, error)) {
        check_not_cut_short(parser, error);
        return false;
    }
    return read_to_end(parser, error);
}

bool read_arpa(const char *path, TextKind kind, NgramModel *model, Error *error) {
    *model = ngram_model_start();
    Parser parser = {{text_stream_at(path, kind, INT64_MAX)}, .model = model};
    const bool ok = read_start(&parser, error) && parse(&parser, error);
    text_stream_close(&parser.lines.text);
    meter_stop();
    if (!ok)
        return false;
    model->order = parser.order;
    parser.repeated += ngram_table_seal(&model->longer);
    if (parser.repeated > 0)
        log_warning("%s repeats %s n-gram%s; the more probable entry counts", path,
                    with_commas(parser.repeated).chars, plural(parser.repeated));
    if (parser.above_one > 0)
        log_warning("%s gives %s n-gram%s a probability above 1, which is taken as 1", path,
                    with_commas(parser.above_one).chars, plural(parser.above_one));
    return true;
}
