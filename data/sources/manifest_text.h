/* The text of a manifest or a pipe, within limits and with no zero byte. */
#pragma once

#include "base/text_stream.h"

#define MAX_MANIFEST_BYTES (INT64_C(32) << 30) /* unpacked */

enum { MAX_ROW_BYTES = 1 << 20 };

/* Reads the first piece, which is longer than a row. Close it either way. */
bool manifest_text_open(TextStream *text, const char *path, Error *error);

/* Drops bytes from the start of the window, and adds the next piece. */
bool manifest_text_advance(TextStream *text, int64_t dropped, Error *error);

/* Reads to the end, and gives the window to the caller to free. NULL on failure. */
char *manifest_text_take_all(TextStream *text, Error *error);

/* All of these in one. */
char *read_whole_manifest(const char *path, Error *error);
