#include "data/sources/annotation_files.h"

#include "base/files.h"
#include "base/patient_files.h"
#include "base/text_file.h"
#include "data/sources/elan.h"
#include "data/sources/subtitles.h"
#include "data/sources/textgrid.h"

#include <stdlib.h>

enum { MAX_ANNOTATION_BYTES = 256 << 20 };

bool is_subtitle_file(const char *path) {
    return has_extension(path, "srt") || has_extension(path, "vtt");
}

bool is_elan_file(const char *path) {
    return has_extension(path, "eaf");
}

bool is_annotation_file(const char *path) {
    return is_subtitle_file(path) || is_elan_file(path) || has_extension(path, "TextGrid");
}

/* ELAN always writes UTF-8, whatever encoding the user has named for other files. */
static char *read_utf8(const char *path, Error *error) {
    Wait wait = {0};
    char *text;
    do
        text = read_text(path, UTF8_TEXT, MAX_ANNOTATION_BYTES, error);
    while (should_retry(&wait, path, text ? 0 : error->cause));
    return text;
}

static char *read_data_text(const char *path, Error *error) {
    TextStream stream = text_stream_at(path, DATA_TEXT, MAX_ANNOTATION_BYTES);
    char *text = text_stream_take_all(&stream, error);
    if (!text && stream.window.chars && starts_with(stream.window.chars, "ooBinaryFile"))
        error_set(error, "%s is in Praat's binary form; open it in Praat, and choose \"Save as text file\"",
                  path);
    text_stream_close(&stream);
    return text;
}

bool read_annotations(const char *path, Annotations *annotations, Error *error) {
    *annotations = (Annotations){0};
    char *text = is_elan_file(path) ? read_utf8(path, error) : read_data_text(path, error);
    const bool ok = text && (is_elan_file(path)       ? parse_elan(path, text, annotations, error)
                             : is_subtitle_file(path) ? parse_subtitles(path, text, annotations, error)
                                                      : parse_textgrid(path, text, annotations, error));
    free(text);
    return ok;
}
