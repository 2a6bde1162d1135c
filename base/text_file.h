#pragma once

#include "base/error.h"

#include <stdint.h>

/* Reads a file or pipe of at most `limit` bytes as UTF-8: a byte-order mark is dropped and UTF-16 is
 * converted. Binary content is an error. The caller frees the text. */
bool read_text_file(const char *path, int64_t limit, char **text, Error *error);
