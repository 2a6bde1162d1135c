#include "src/eval/text_lines.h"

#include "base/files.h"
#include "base/log.h"
#include "base/numbers.h"
#include "data/sources/delimited.h"
#include "data/sources/fairseq_labels.h"
#include "data/sources/patterns.h"
#include "data/sources/source.h"
#include "data/sources/tar.h"
#include "src/spelling/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum { BATCH_BYTES = 1 << 21, BATCH_LINES = 1 << 15 };

typedef struct {
    LabelRequest labels;
    TakeLines *take;
    void *context;

    /* Of a file that names no audio. */
    TextStream stream;
    bool is_json;
    Rows rows; /* its delimiter is 0 unless the file is a table */
    int64_t column;
    const char *heading;
} Reader;

static bool read_transcripts(const Reader *reader, const char *source, Error *error) {
    Listing listing;
    bool ok = list_source(source, reader->labels, &listing, error);
    const int64_t count = listing.labels.count;
    for (int64_t first = 0, end; ok && first < count; first = end) {
        end = min64(first + BATCH_LINES, count);
        ok = reader->take(reader->context,
                          (Lines){source, listing.labels.items + first, end - first, first == 0,
                                  (double)end / (double)count},
                          error);
    }
    listing_free(&listing);
    return ok;
}

/* A table's first row has several names, and one of them is that of a transcript. */
static bool find_column(Reader *reader) {
    const LabelNames names = label_names(reader->labels);
    for (const char *const *name = names.items; *name; name++)
        for (const char *delimiter = "\t;,"; *delimiter; delimiter++) {
            Phrase start = phrase("%s", reader->stream.window.chars);
            Rows header = {start.chars, *delimiter};
            Error ignored;
            if (!next_row(&header, &ignored) || (header.count < 2 && !reader->labels.column))
                continue;
            for (reader->column = 0; reader->column < header.count; reader->column++)
                if (strcasecmp(header.fields[reader->column], *name) == 0) {
                    log_note("%s is a table, and its text is under \"%s\"", reader->stream.path, *name);
                    reader->rows.delimiter = *delimiter;
                    reader->heading = *name;
                    return true;
                }
        }
    return false;
}

static bool take_cells(Reader *reader, char *batch, StringList *lines, Error *error) {
    Rows *rows = &reader->rows;
    rows->cursor = batch;
    while (next_row(rows, error)) {
        if (rows->count == 0)
            return true;
        /* The header comes again where files were joined. */
        if (reader->column < rows->count && strcasecmp(rows->fields[reader->column], reader->heading) != 0)
            string_list_take(lines, copy_string(rows->fields[reader->column]));
    }
    return FAIL_IN(error, "%s:%" PRId64, reader->stream.path, rows->line);
}

static bool take_value(const Reader *reader, const char *line, StringList *lines, Error *error) {
    const LabelNames keys = label_names(reader->labels);
    json_t *record = json_loads(line, 0, NULL), *value = NULL;
    for (const char *const *key = keys.items; *key && !value; key++)
        value = json_object_get(record, *key);
    if (json_is_string(value))
        string_list_take(lines, copy_string(json_string_value(value)));
    json_decref(record);
    return value ||
           FAIL(error, "%s:%" PRId64 ": expected a line of JSON with the key \"%s\"%s", reader->stream.path,
                reader->rows.lines_read, keys.items[0], choose_label_with(reader->labels, "another").chars);
}

static bool split_batch(Reader *reader, char *batch, StringList *lines, Error *error) {
    if (reader->rows.delimiter)
        return take_cells(reader, batch, lines, error);
    const bool is_spelled = has_extension(reader->stream.path, "ltr");
    for (char *line; (line = next_line(&batch));) {
        reader->rows.lines_read++;
        if (!reader->is_json)
            string_list_take(lines, copy_string(is_spelled ? join_letters(line) : line));
        else if (*trim(line) && !take_value(reader, line, lines, error))
            return false;
    }
    return true;
}

/* The bytes up to the window's last line break. A line that fills it is cut between words, if it has any. */
static int64_t whole_lines(const TextStream *stream) {
    const Text *window = &stream->window;
    for (const char *stop = "\n\r "; *stop && !stream->has_ended; stop++) {
        const char *last = memrchr(window->chars, *stop, (size_t)window->length);
        if (last)
            return last + 1 - window->chars;
    }
    return window->length;
}

/* Of those bytes, the ones up to the last line break outside quotes, if there is one. */
static int64_t whole_rows(const TextStream *stream, int64_t size) {
    int64_t end = size;
    bool is_quoted = false;
    for (int64_t i = 0; i < size && !stream->has_ended; i++) {
        const char c = stream->window.chars[i];
        is_quoted ^= c == '"';
        end = !is_quoted && c == '\n' ? i + 1 : end;
    }
    return size - end <= MAX_ROW_BYTES ? end : size;
}

static bool read_batches(Reader *reader, Error *error) {
    TextStream *stream = &reader->stream;
    reader->is_json = starts_with_record(stream->window.chars);
    bool ok = reader->is_json || find_column(reader) || !reader->labels.column ||
              FAIL(error, "%s has no column \"%s\"", stream->path, reader->labels.column);
    for (bool is_first = true; ok && stream->window.length > 0; is_first = false) {
        const int64_t size =
            reader->rows.delimiter ? whole_rows(stream, whole_lines(stream)) : whole_lines(stream);
        char *batch = copy_span((Span){stream->window.chars, size});
        text_stream_drop(stream, size);
        StringList lines = {0};
        ok = split_batch(reader, batch, &lines, error) &&
             reader->take(reader->context,
                          (Lines){stream->path, lines.items, lines.count, is_first, share_read(stream)},
                          error) &&
             text_stream_fill(stream, BATCH_BYTES, error);
        string_list_free(&lines);
        free(batch);
    }
    return ok;
}

static bool read_one(Reader reader, const char *path, Error *error) {
    if (is_surely_a_source(path))
        return read_transcripts(&reader, path, error);
    if (is_regular_file(path) && is_compressed(path))
        return FAIL(error, "%s is compressed; unpack it, since only gzip is read", path);
    reader.stream = text_stream_at(path, DATA_TEXT, INT64_MAX);
    bool ok = text_stream_fill(&reader.stream, BATCH_BYTES, error);
    const char *start = reader.stream.window.chars;
    if (ok && !looks_like_manifest(path, start))
        ok = read_batches(&reader, error);
    else if (ok && is_regular_file(path))
        ok = read_transcripts(&reader, path, error);
    else if (ok)
        ok = FAIL(error, "%s is a pipe with a manifest in it; give the file, or only its text", path);
    text_stream_close(&reader.stream);
    return ok;
}

bool read_text_lines(const char *path, LabelRequest labels, TakeLines *take, void *context, Error *error) {
    labels.only_text = true;
    const Reader reader = {labels, take, context};
    if (!is_pattern(path) || access(path, F_OK) == 0)
        return read_one(reader, path, error);
    StringList paths = {0};
    bool ok = expand_pattern(path, &paths, error);
    for (int64_t i = 0; ok && i < paths.count; i++)
        ok = read_one(reader, paths.items[i], error);
    string_list_free(&paths);
    return ok;
}
