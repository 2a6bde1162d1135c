/* Labels that go with a manifest of audio: keys of JSON lines, or fairseq's file of transcripts. */
#include "src/eval/labels/readers.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text_file.h"
#include "data/sources/manifest.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const char *label_name(const LabelOptions *options, int64_t rank) {
    static const char *const CLASSES[] = {"label", "class", "category", "target", NULL};
    static const char *const TRANSCRIPTS[] = {"text",  "transcript", "transcription", "sentence", "wrd",
                                              "words", NULL};
    if (options->column)
        return rank == 0 ? options->column : NULL;
    return options->kind == WANT_CLASSES ? CLASSES[rank] : TRANSCRIPTS[rank];
}

static json_t *find_label(json_t *object, const LabelOptions *options) {
    const char *name, *key;
    json_t *value;
    for (int64_t rank = 0; (name = label_name(options, rank)); rank++)
        json_object_foreach (object, key, value)
            if (strcasecmp(key, name) == 0)
                return value;
    return NULL;
}

/* A number stands as it is written, and anything else but text as no label. */
static char *label_text(const json_t *value) {
    if (json_is_number(value) || json_is_boolean(value))
        return json_dumps(value, JSON_ENCODE_ANY);
    return copy_string(json_is_string(value) ? json_string_value(value) : "");
}

bool read_json_labels(LabelReader *reader, char *text, Error *error) {
    if (!is_regular_file(reader->source))
        return FAIL(error, "%s must be a regular file, since it holds JSON lines", reader->source);
    if (!read_manifest(reader->source, &reader->listing, error))
        return false;
    bool any = false;
    for (char *line; (line = next_line(&text));) {
        if (!*trim(line))
            continue;
        json_t *object = json_loads(line, 0, NULL);
        const json_t *value = find_label(object, &reader->options);
        any |= value != NULL;
        string_list_take(&reader->texts, label_text(value));
        json_decref(object);
    }
    if (reader->texts.count != reader->listing.count)
        return FAIL(error, "%s changed while it was read", reader->source);
    return any || FAIL_ABSENT(reader, error, "no line of %s has the key \"%s\"; --column names another",
                              reader->source, label_name(&reader->options, 0));
}

char *transcripts_beside(const char *manifest) {
    const char *dot = strrchr(path_name(manifest), '.');
    return format_string("%.*s.wrd", (int)(dot ? dot - manifest : (ptrdiff_t)strlen(manifest)), manifest);
}

/* Line n belongs to entry n, so a blank line is an empty transcript, except past the last entry. */
static bool read_transcript_lines(LabelReader *reader, const char *path, Error *error) {
    char *text;
    if (!read_text_file(path, MAX_LABEL_BYTES, &text, error))
        return false;
    for (char *cursor = text, *line; (line = next_line(&cursor));)
        if (reader->texts.count < reader->listing.count || *trim(line))
            string_list_take(&reader->texts, copy_string(line));
    free(text);
    return reader->texts.count == reader->listing.count ||
           FAIL(error, "%s has %" PRId64 " lines, but %s lists %" PRId64 " files", path, reader->texts.count,
                reader->source, reader->listing.count);
}

bool read_fairseq_labels(LabelReader *reader, Error *error) {
    char *path = transcripts_beside(reader->source);
    const bool ok =
        (is_regular_file(path) ||
         FAIL_ABSENT(reader, error, "%s is a fairseq manifest, and there is no %s with its transcripts",
                     reader->source, path)) &&
        read_manifest(reader->source, &reader->listing, error) && read_transcript_lines(reader, path, error);
    free(path);
    return ok;
}
