#include "data/sources/manifest_text.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/numbers.h"
#include "base/patient_files.h"
#include "base/text_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { CHUNK_BYTES = 1 << 16, PIECE_BYTES = 4 * MAX_ROW_BYTES };

/* Real manifests unpack to under 50 times their size, and one line over and over to about 300 times. */
enum { MAX_GROWTH = 200, ANY_GROWTH_UP_TO = 32 << 20 };

/* Opens the file if need be, at the place that has been reached. Returns an errno or 0. */
static int try_reading(ManifestText *text, int *got, int *status) {
    if (!text->stream) {
        text->stream = gzopen(text->path, "rbe");
        if (!text->stream)
            return errno;
        gzbuffer(text->stream, CHUNK_BYTES);
        if (text->total > 0)
            gzseek(text->stream, text->total, SEEK_SET); /* the read tells if this fails */
    }
    *got = gzread(text->stream, text->window.chars + text->window.length, CHUNK_BYTES);
    const int cause = errno;
    gzerror(text->stream, status);
    if (*status != Z_ERRNO)
        return 0;
    gzclose(text->stream);
    text->stream = NULL;
    return cause;
}

static bool check_size(const ManifestText *text, Error *error) {
    if (text->total > MAX_MANIFEST_BYTES)
        return FAIL(error, "%s is larger than the limit of %.0f MiB", text->path, MAX_MANIFEST_BYTES / MIB);
    if (text->total <= ANY_GROWTH_UP_TO || gzdirect(text->stream))
        return true;
    const int64_t packed = gzoffset(text->stream); /* −1 in a pipe */
    if (packed >= 0 && text->total > MAX_GROWTH * packed)
        return FAIL(error,
                    "%s unpacks to more than the limit of %d times its size; if that is right, gunzip it",
                    text->path, MAX_GROWTH);
    return true;
}

static bool read_chunk(ManifestText *text, Error *error) {
    RESERVE(text->window.chars, text->window.capacity, text->window.length + CHUNK_BYTES + 1);
    activity_pulse();
    Wait wait = {0};
    int cause, got = 0, status = Z_OK;
    do
        cause = try_reading(text, &got, &status);
    while (should_retry(&wait, text->path, cause));
    if (cause)
        return FAIL_ERRNO(error, cause, "cannot read %s", text->path);
    if (status != Z_OK)
        return FAIL(error, "%s: the gzip data is %s; copy or download the file again", text->path,
                    status == Z_BUF_ERROR ? "cut short" : "damaged");
    text->window.length += got;
    text->window.chars[text->window.length] = '\0';
    text->total += got;
    text->has_ended = got < CHUNK_BYTES;
    return check_size(text, error);
}

static bool check_is_text(const ManifestText *text, int64_t from, Error *error) {
    if (!memchr(text->window.chars + from, '\0', (size_t)(text->window.length - from)))
        return true;
    if (gzdirect(text->stream))
        return FAIL(error, "%s is not a text file (save it as UTF-8)", text->path);
    return FAIL(
        error,
        "%s is compressed, and is no manifest. Audio is read in place; unpack it, or make it a plain tar",
        text->path);
}

bool manifest_text_advance(ManifestText *text, int64_t dropped, Error *error) {
    Text *window = &text->window;
    window->length -= dropped;
    if (dropped > 0)
        memmove(window->chars, window->chars + dropped, (size_t)window->length + 1);
    const int64_t kept = window->length;
    while (!text->has_ended && window->length < kept + PIECE_BYTES)
        if (!read_chunk(text, error))
            return false;
    return check_is_text(text, kept, error);
}

bool manifest_text_open(ManifestText *text, const char *path, Error *error) {
    *text = (ManifestText){path};
    do /* UTF-16 is converted all at once */
        if (!read_chunk(text, error))
            return false;
    while (is_utf16(text->window.chars) && !text->has_ended);
    return (is_utf16(text->window.chars) || check_is_text(text, 0, error)) &&
           follow_byte_order_mark(path, &text->window, error) && manifest_text_advance(text, 0, error);
}

void manifest_text_close(ManifestText *text) {
    if (text->stream)
        gzclose(text->stream);
    free(text->window.chars);
    *text = (ManifestText){0};
}

char *manifest_text_take_all(ManifestText *text, Error *error) {
    while (!text->has_ended)
        if (!manifest_text_advance(text, 0, error))
            return NULL;
    char *all = text->window.chars;
    text->window = (Text){0};
    return all;
}

char *read_whole_manifest(const char *path, Error *error) {
    ManifestText text;
    char *all = manifest_text_open(&text, path, error) ? manifest_text_take_all(&text, error) : NULL;
    manifest_text_close(&text);
    return all;
}
