/* A column that is not understood may say which part of a file a row means. To read the whole file would then
 * be wrong, so the manifest is refused. There are two signs of that: the column's name, and a file that comes
 * again with another value in it. */
#pragma once

#include "base/key_index.h"
#include "data/sources/columns.h"
#include "data/sources/file_facts.h"

typedef struct {
    Label name;
    int64_t line; /* 0 if there is none */
} Suspect;

typedef struct {
    int64_t column;
    Likeness likeness;
} UnusedColumn;

/* Start from {0}. */
typedef struct {
    UnusedColumn *items; /* of the present header */
    int64_t count, capacity;
    Suspect time, channel;
    int64_t rows;
    double spans[SAMPLED_FILES]; /* in the first rows, from one unknown time to the next; or 0 */

    /* The first files are watched for coming again. */
    KeyIndex files; /* the place of each in `values` */
    json_t *values; /* of its first row, by column */
    int64_t watched_rows, differing_rows, first_differing_line;
    json_t *differing; /* has a key for each such column */
} UnusedColumns;

/* For the rows that follow. */
void find_unused_columns(UnusedColumns *unused, Header header, const Columns *columns);

/* The row's values are in the header's order. */
void watch_row(UnusedColumns *unused, Header header, const Columns *columns, Header values, ListedFile entry);

void suspect_channel(UnusedColumns *unused, const char *name, int64_t line);

/* After the files have been located, while the lengths are only those that the rows state. */
bool check_unused_columns(const UnusedColumns *unused, const Listing *listing, Error *error);
void unused_columns_free(UnusedColumns *unused);
