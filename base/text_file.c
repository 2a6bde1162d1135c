#include "base/text_file.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/numbers.h"
#include "base/patient_files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

enum { PIECE_BYTES = 1 << 16 };

TextStream text_stream_at(const char *path, TextKind kind, int64_t limit) {
    return (TextStream){path, limit, .decoder = {path, kind}};
}

void text_stream_close(TextStream *stream) {
    if (stream->file)
        gzclose(stream->file);
    text_decoder_close(&stream->decoder);
    free(stream->window.chars);
    free(stream->undecoded.chars);
    *stream = (TextStream){0};
}

/* Opens the file if need be, at the place that has been reached. Returns an errno or 0. */
static int try_reading(TextStream *stream, int *got, int *status) {
    if (!stream->file) {
        stream->file = gzopen(stream->path, "rbe");
        if (!stream->file)
            return errno;
        gzbuffer(stream->file, PIECE_BYTES);
        if (stream->total > 0)
            gzseek(stream->file, stream->total, SEEK_SET); /* the read tells if this fails */
    }
    *got = gzread(stream->file, stream->undecoded.chars + stream->undecoded.length, PIECE_BYTES);
    const int cause = errno;
    gzerror(stream->file, status);
    if (*status != Z_ERRNO)
        return 0;
    gzclose(stream->file);
    stream->file = NULL;
    return cause;
}

/* Real manifests unpack to under 50 times their size, and one line over and over to about 300 times. */
static bool check_size(const TextStream *stream, Error *error) {
    enum { MAX_GROWTH = 200, ANY_GROWTH_UP_TO = 32 << 20 };
    if (stream->total > stream->limit)
        return FAIL(error, "%s is larger than the limit of %s %s", stream->path,
                    with_commas(stream->limit >> 20 ? stream->limit >> 20 : stream->limit).chars,
                    stream->limit >> 20 ? "MiB" : "bytes");
    const int64_t packed =
        stream->total > ANY_GROWTH_UP_TO && is_gzipped(stream) ? gzoffset(stream->file) : -1;
    return packed < 0 /* as in a pipe */ || stream->total <= MAX_GROWTH * packed ||
           FAIL(error, "%s unpacks to more than the limit of %d times its size; if that is right, gunzip it",
                stream->path, MAX_GROWTH);
}

bool text_stream_read(TextStream *stream, Error *error) {
    Text *bytes = &stream->undecoded;
    RESERVE(bytes->chars, bytes->capacity, bytes->length + PIECE_BYTES);
    activity_pulse();
    Wait wait = {0};
    int cause, got = 0, status = Z_OK;
    do
        cause = try_reading(stream, &got, &status);
    while (stream->decoder.kind == DATA_TEXT && should_retry(&wait, stream->path, cause));
    if (cause)
        return FAIL_ERRNO(error, cause, "cannot read %s", stream->path);
    if (status != Z_OK)
        return FAIL(error, "%s: the gzip data is %s; copy or download the file again", stream->path,
                    status == Z_BUF_ERROR ? "cut short" : "damaged");
    bytes->length += got;
    stream->total += got;
    stream->has_ended = got < PIECE_BYTES;
    return check_size(stream, error) &&
           decode_text_piece(&stream->decoder, bytes, stream->has_ended, &stream->window, error);
}

void text_stream_drop(TextStream *stream, int64_t count) {
    stream->window.length -= count;
    if (count > 0)
        memmove(stream->window.chars, stream->window.chars + count, (size_t)stream->window.length + 1);
}

bool is_gzipped(const TextStream *stream) {
    return stream->file && !gzdirect(stream->file);
}

double share_read(const TextStream *stream) {
    struct stat status;
    if (stream->has_ended || stat(stream->path, &status) != 0 || !S_ISREG(status.st_mode))
        return 1;
    return (double)gzoffset(stream->file) / (double)max64(status.st_size, gzoffset(stream->file));
}

bool text_stream_fill(TextStream *stream, int64_t length, Error *error) {
    while (!stream->has_ended && stream->window.length < length) {
        const int64_t checked = stream->window.length;
        const bool is_read = text_stream_read(stream, error);
        if (!check_is_text(&stream->decoder, &stream->window, checked, error) || !is_read)
            return false;
    }
    return true;
}

char *text_stream_take_all(TextStream *stream, Error *error) {
    if (!text_stream_fill(stream, INT64_MAX, error))
        return NULL;
    char *all = stream->window.chars;
    stream->window = (Text){0};
    return all;
}

char *read_text(const char *path, TextKind kind, int64_t limit, Error *error) {
    TextStream stream = text_stream_at(path, kind, limit);
    char *text = text_stream_take_all(&stream, error);
    text_stream_close(&stream);
    return text;
}

bool read_text_file(const char *path, int64_t limit, char **text, Error *error) {
    *text = read_text(path, RAW_TEXT, limit, error);
    return *text != NULL;
}
