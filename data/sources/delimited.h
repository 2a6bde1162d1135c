/* Lines of delimited text, as spreadsheets and scripts write them. Fields are cut out in place. */
#pragma once

#include "data/sources/forms.h"

#define DELIMITERS "\t;,|" /* in the order in which they are tried */

enum { MAX_FIELDS = 256 };
#define ROW_PAST_LIMITS "the row is over the limits of %d columns and 1 MiB"

typedef struct {
    char *cursor;
    char delimiter; /* '\n' for lines that are one field */
    int64_t line;   /* on which the last row began */
    int64_t lines_read;
    char *fields[MAX_FIELDS]; /* trimmed and unquoted */
    int64_t count;            /* without empty ones at the end; 0 after the last row */
} Rows;

/* Moves to the next row that is not blank. Fails past the limits. */
bool next_row(Rows *rows, Error *error);

/* Whether any of its first fields, split at any delimiter, has the extension of audio. */
bool fields_name_audio(const Rows *row, int64_t count);
