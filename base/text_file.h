#pragma once

#include "base/encoding.h"

/* Reads a file or pipe of at most `limit` bytes. Binary content is an error. The caller frees the text. */
bool read_text_of_kind(const char *path, TextKind kind, int64_t limit, char **text, Error *error);

static inline bool read_text_file(const char *path, int64_t limit, char **text, Error *error) {
    return read_text_of_kind(path, OWN_TEXT, limit, text, error);
}

/* Spells control characters, bytes that are not UTF-8, and those in `also` as \xNN. */
void append_printable(Text *line, const char *text, const char *also);
