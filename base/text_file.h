/* The text of a file or a pipe, gzipped or plain, decoded. A read error in DATA_TEXT is waited out. Errors
 * name the file. */
#pragma once

#include "base/encoding.h"

/* All of it, or NULL if it has more than `limit` bytes or is binary. The caller frees it. */
char *read_text(const char *path, TextKind kind, int64_t limit, Error *error);
bool read_text_file(const char *path, int64_t limit, char **text, Error *error); /* of RAW_TEXT */

/* The same, a piece at a time. */
typedef struct {
    const char *path;
    int64_t limit, total; /* bytes that may be read, and that have been */
    Text window;          /* what has been read and not dropped, with a NUL after it */
    bool has_ended;

    struct gzFile_s *file;
    TextDecoder decoder;
    Text undecoded;
} TextStream;

/* Reads nothing yet. */
TextStream text_stream_at(const char *path, TextKind kind, int64_t limit);
void text_stream_close(TextStream *stream);
bool is_gzipped(const TextStream *stream);
double share_read(const TextStream *stream); /* of the file; 1 for a pipe */

/* These add to the window: one piece, which may be binary; or text, until it has this length or all. */
bool text_stream_read(TextStream *stream, Error *error);
bool text_stream_fill(TextStream *stream, int64_t length, Error *error);

/* Drops bytes from the start of the window. */
void text_stream_drop(TextStream *stream, int64_t count);

/* Reads to the end, and gives the window to the caller to free. NULL on failure. */
char *text_stream_take_all(TextStream *stream, Error *error);
