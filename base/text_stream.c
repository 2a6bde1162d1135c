#include "base/text_stream.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/patient_files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { PIECE_BYTES = 1 << 16 };

TextStream text_stream_at(const char *path, TextKind kind) {
    return (TextStream){path, .decoder = {path, kind}};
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

bool text_stream_read(TextStream *stream, Error *error) {
    Text *bytes = &stream->undecoded;
    RESERVE(bytes->chars, bytes->capacity, bytes->length + PIECE_BYTES);
    activity_pulse();
    Wait wait = {0};
    int cause, got = 0, status = Z_OK;
    do
        cause = try_reading(stream, &got, &status);
    while (should_retry(&wait, stream->path, cause));
    if (cause)
        return FAIL_ERRNO(error, cause, "cannot read %s", stream->path);
    if (status != Z_OK)
        return FAIL(error, "%s: the gzip data is %s; copy or download the file again", stream->path,
                    status == Z_BUF_ERROR ? "cut short" : "damaged");
    bytes->length += got;
    stream->total += got;
    stream->has_ended = got < PIECE_BYTES;
    return decode_piece(&stream->decoder, bytes, stream->has_ended, &stream->window, error);
}

void text_stream_drop(TextStream *stream, int64_t count) {
    stream->window.length -= count;
    if (count > 0)
        memmove(stream->window.chars, stream->window.chars + count, (size_t)stream->window.length + 1);
}

int64_t packed_bytes(const TextStream *stream) {
    return gzdirect(stream->file) ? 0 : gzoffset(stream->file);
}
