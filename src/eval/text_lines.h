/* The sentences in whatever is given as a text: a plain file, a table or JSON lines with a column of text, a
 * source of audio with transcripts, or a pattern for several of these. */
#pragma once

#include "data/sources/forms.h"

/* Some of a file's sentences. */
typedef struct {
    const char *path;
    char *const *items;
    int64_t count;
    bool is_first;
    double share_read; /* of the file, with these */
} Lines;

typedef bool TakeLines(void *context, Lines lines, Error *error);

bool read_text_lines(const char *path, LabelRequest labels, TakeLines *take, void *context, Error *error);
