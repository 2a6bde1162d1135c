/* A large file or a pipe, gzipped or plain, a piece at a time and decoded. A read error is waited out. Errors
 * name the file. */
#pragma once

#include "base/encoding.h"

typedef struct {
    const char *path;
    Text window;   /* what has been read and not dropped, with a NUL after it */
    int64_t total; /* bytes read so far */
    bool has_ended;

    struct gzFile_s *file;
    TextDecoder decoder;
    Text undecoded;
} TextStream;

/* Reads nothing yet. */
TextStream text_stream_at(const char *path, TextKind kind);
void text_stream_close(TextStream *stream);

/* Adds the next piece to the window. */
bool text_stream_read(TextStream *stream, Error *error);

/* Drops bytes from the start of the window. */
void text_stream_drop(TextStream *stream, int64_t count);

/* The gzipped bytes that have been read; 0 for a plain file, and −1 in a pipe. */
int64_t packed_bytes(const TextStream *stream);
