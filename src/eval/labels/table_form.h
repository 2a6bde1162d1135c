/* How a table of labels is laid out. It is recognised from its first rows, where the paths show by their
 * extension, so a header is optional and may be in any language. */
#pragma once

#include "src/eval/labels/readers.h"

enum { NO_COLUMN = -1 };

typedef struct {
    char delimiter;
    int64_t rows_above; /* before the first of data; a header is the last of them */
    bool has_header;
    bool is_fairseq; /* the second column counts samples */
    int64_t width, path, label;
    int64_t offset, duration; /* a segment in seconds, */
    int64_t start, stop;      /* or in samples */
} TableForm;

/* Also sets the listing's root, if a line above the table names it. */
bool recognise_table(LabelReader *reader, const char *text, TableForm *form, Error *error);
