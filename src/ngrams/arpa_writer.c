#include "src/ngrams/arpa_writer.h"

#include "base/alloc.h"
#include "base/durable.h"
#include "base/files.h"
#include "base/numbers.h"
#include "src/ngrams/line_reader.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <zlib.h>

enum { NGRAMS_IN_A_PART = 1 << 15, BYTES_IN_A_PART = 1 << 20, LOOK_AHEAD = 8 };

/* Each part is a gzip member of its own, so that threads can pack them. */
static void pack(Text *part) {
    enum { WITH_GZIP_HEADER = 16, MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = (Bytef *)part->chars, .avail_in = (uInt)part->length};
    REQUIRE(deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER, MEMORY_LEVEL,
                         Z_DEFAULT_STRATEGY) == Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, stream.avail_in);
    char *packed = NEW(char, stream.avail_out);
    stream.next_out = (Bytef *)packed;
    REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END && deflateEnd(&stream) == Z_OK);
    free(part->chars);
    *part = (Text){packed, (int64_t)stream.total_out};
}

static void put_part(FileWriter *writer, Text *part) {
    writer_put(writer, part->chars, part->length);
    free(part->chars);
    *part = (Text){0};
}

/* With six decimals, and −99 for 0. printf() would take most of the whole command's time. */
static void put_log10(Text *line, float value) {
    enum { DECIMALS = 6 };
    char digits[16], *end = digits + sizeof digits, *start = end;
    const int32_t millionths = value > 0 ? (int32_t)(0.5 - 1e6 * M_LOG10E * logf(fminf(value, 1))) : 99000000;
    for (int32_t rest = millionths; rest > 0 || end - start <= DECIMALS; rest /= 10) {
        if (end - start == DECIMALS)
            *--start = '.';
        *--start = (char)('0' + rest % 10);
    }
    if (millionths > 0)
        *--start = '-';
    text_put(line, start, end - start);
}

/* The texts of each entry's words in turn. Looking them all up first lets the processor wait for many at
 * once. The caller frees the list. */
static const char **words_of(const Estimate *estimate, int order, Range entries, char *const *words) {
    const char **texts = NEW(const char *, (entries.end - entries.begin + LOOK_AHEAD) * order);
    for (int64_t i = entries.begin; i < entries.end; i++) {
        int64_t index = i;
        for (int n = order; n > 0; index = estimate->of_order[n--].items[index].history)
            texts[(i - entries.begin) * order + n - 1] = words[estimate->of_order[n].items[index].word];
    }
    return texts;
}

/* pyctcdecode takes a word without a back-off for an unknown one. */
static void put_entry(Text *part, const Ngram *ngram, const char *const *words, int order, bool is_highest) {
    put_log10(part, ngram->probability);
    for (int i = 0; i < order; i++) {
        __builtin_prefetch(words[LOOK_AHEAD * order + i]);
        text_put(part, i > 0 ? " " : "\t", 1);
        text_put(part, words[i], (int64_t)strlen(words[i]));
    }
    if (ngram->backoff > 0 || (order == 1 && !is_highest)) {
        text_put(part, "\t", 1);
        put_log10(part, ngram->backoff > 0 ? ngram->backoff : 1);
    }
    text_put(part, "\n", 1);
}

static Text part_of(const Estimate *estimate, int order, Range entries, char *const *words) {
    Text part = {0};
    if (entries.begin == 0 && order == 1) {
        text_append(&part, "\\data\\\n");
        for (int n = 1; n <= estimate->order; n++)
            text_append(&part, "ngram %d=%" PRId64 "\n", n, estimate->of_order[n].count);
    }
    if (entries.begin == 0)
        text_append(&part, "\n\\%d-grams:\n", order);
    const char **texts = words_of(estimate, order, entries, words);
    for (int64_t i = entries.begin; i < entries.end; i++)
        put_entry(&part, &estimate->of_order[order].items[i], texts + (i - entries.begin) * order, order,
                  order == estimate->order);
    free(texts);
    if (entries.end == estimate->of_order[order].count && order == estimate->order)
        text_append(&part, "\n\\end\\\n");
    return part;
}

void put_arpa(FileWriter *writer, const Estimate *estimate, const StringList *words) {
    for (int order = 1; !writer->failure && order <= estimate->order; order++) {
        const int64_t count = estimate->of_order[order].count;
#pragma omp parallel for ordered schedule(dynamic)
        for (int64_t first = 0; first < count; first += NGRAMS_IN_A_PART) {
            Text part = part_of(estimate, order, (Range){first, min64(first + NGRAMS_IN_A_PART, count)},
                                words->items);
            if (has_extension(writer->path, "gz"))
                pack(&part);
#pragma omp ordered
            put_part(writer, &part);
        }
    }
}

/* ---- A copy ---- */

typedef struct {
    const NgramModel *model;
    char *const *words;
    enum { BEFORE_DATA, IN_HEADER, IN_SECTIONS, AFTER_END } stage;
    int order; /* of the section */
    Text part;
} Copier;

/* KenLM wants tabs on both sides of the words. */
static void copy_entry(Copier *copier, char *field, char **rest) {
    for (int i = 0; field; i++, field = strtok_r(NULL, " \t\r", rest)) {
        const int32_t word = i >= 1 && i <= copier->order ? word_id(copier->model, field) : NOT_INDEXED;
        const char *text = word == NOT_INDEXED ? field : copier->words[word];
        text_put(&copier->part, i == 1 || i > copier->order ? "\t" : " ", i > 0);
        text_put(&copier->part, text, (int64_t)strlen(text));
    }
    text_put(&copier->part, "\n", 1);
}

static void copy_line(Copier *copier, char *line) {
    char *rest, *field = strtok_r(line, " \t\r", &rest);
    if (!field || copier->stage == AFTER_END ||
        (copier->stage == BEFORE_DATA && strcasecmp(field, "\\data\\") != 0))
        return;
    if (copier->stage == BEFORE_DATA) {
        copier->stage = IN_HEADER;
        text_append(&copier->part, "\\data\\\n");
    } else if (*field == '\\') {
        copier->order = (int)strtol(field + 1, NULL, 10);
        copier->stage = copier->order > 0 ? IN_SECTIONS : AFTER_END;
        text_append(&copier->part, copier->order > 0 ? "\n\\%d-grams:\n" : "\n\\end\\\n", copier->order);
    } else if (copier->stage == IN_HEADER) {
        text_append(&copier->part, "ngram ");
        while ((field = strtok_r(NULL, " \t\r", &rest)))
            text_append(&copier->part, "%s", field);
        text_append(&copier->part, "\n");
    } else {
        copy_entry(copier, field, &rest);
    }
}

bool rewrite_arpa(const char *from, TextKind kind, const NgramModel *model, const StringList *words,
                  const char *to, Error *error) {
    LineReader reader = {text_stream_at(from, kind, INT64_MAX)};
    Copier copier = {model, words->items};
    FileWriter writer = writer_open(to);
    bool ok = text_stream_read(&reader.text, error);
    for (char *line; ok && !writer.failure && (ok = read_line(&reader, &line, error)) && line;) {
        copy_line(&copier, line);
        if (copier.part.length >= BYTES_IN_A_PART)
            put_part(&writer, &copier.part);
    }
    put_part(&writer, &copier.part);
    text_stream_close(&reader.text);
    if (ok && (writer.failure || copier.stage == AFTER_END ||
               FAIL(error, "%s cannot be read a second time; give a file, not a pipe", from)))
        return writer_commit(&writer, error);
    writer_abandon(&writer);
    return false;
}
