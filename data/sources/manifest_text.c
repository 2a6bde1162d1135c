#include "data/sources/manifest_text.h"

#include "base/numbers.h"

#include <string.h>

enum { PIECE_BYTES = 4 * MAX_ROW_BYTES };

/* Real manifests unpack to under 50 times their size, and one line over and over to about 300 times. */
enum { MAX_GROWTH = 200, ANY_GROWTH_UP_TO = 32 << 20 };

static bool check_size(const TextStream *text, Error *error) {
    if (text->total > MAX_MANIFEST_BYTES)
        return FAIL(error, "%s is larger than the limit of %.0f MiB", text->path, MAX_MANIFEST_BYTES / MIB);
    if (text->total > ANY_GROWTH_UP_TO && packed_bytes(text) > 0 &&
        text->total > MAX_GROWTH * packed_bytes(text))
        return FAIL(error,
                    "%s unpacks to more than the limit of %d times its size; if that is right, gunzip it",
                    text->path, MAX_GROWTH);
    return true;
}

static bool check_is_text(const TextStream *text, int64_t from, Error *error) {
    if (!memchr(text->window.chars + from, '\0', (size_t)(text->window.length - from)))
        return true;
    if (packed_bytes(text) == 0)
        return FAIL(error, "%s is not a text file (save it as UTF-8)", text->path);
    return FAIL(
        error,
        "%s is compressed, and is no manifest. Audio is read in place; unpack it, or make it a plain tar",
        text->path);
}

bool manifest_text_advance(TextStream *text, int64_t dropped, Error *error) {
    text_stream_drop(text, dropped);
    const int64_t kept = text->window.length;
    while (!text->has_ended && text->window.length < kept + PIECE_BYTES) {
        const int64_t checked = text->window.length;
        if (!text_stream_read(text, error) || !check_size(text, error) ||
            !check_is_text(text, checked, error))
            return false;
    }
    return true;
}

bool manifest_text_open(TextStream *text, const char *path, Error *error) {
    *text = text_stream_at(path, DATA_TEXT);
    return manifest_text_advance(text, 0, error);
}

char *manifest_text_take_all(TextStream *text, Error *error) {
    while (!text->has_ended)
        if (!manifest_text_advance(text, 0, error))
            return NULL;
    char *all = text->window.chars;
    text->window = (Text){0};
    return all;
}

char *read_whole_manifest(const char *path, Error *error) {
    TextStream text;
    char *all = manifest_text_open(&text, path, error) ? manifest_text_take_all(&text, error) : NULL;
    text_stream_close(&text);
    return all;
}
