/* Makes entries of the rows of a table or the records of JSON, whose fields are text under named columns. */
#pragma once

#include "data/sources/segments.h"
#include "data/sources/unused_columns.h"

/* Start from {listing, request}. The listing's one manifest is the file that is being read. */
typedef struct {
    Listing *listing;
    LabelRequest request;
    Columns columns;
    StringList names; /* of the columns; empty without a header */
    bool is_json;

    Segments segments;
    char *segment_names[FIELD_COUNT]; /* of the columns that these came from */
    bool has_offsets;                 /* NeMo's, whose unit is never in doubt */
    bool found_files;                 /* any, by finish_rows() */
    int64_t half_segments;            /* with only a start, or only an end */
    char *first_half_segment;         /* what is wrong with it, and where */
    UnusedColumns unused;
    bool ignores_channels;
} RowReader;

/* For the rows that follow. */
bool use_columns(RowReader *reader, Header header, Columns columns, Error *error);

/* A field that is absent is "". `values` has those of all columns. The caller's message gives the line. */
bool add_row(RowReader *reader, const char *const text[FIELD_COUNT], Header values, int64_t line,
             Error *error);

/* After the last row: finds the files, and settles what the rows left open. */
bool finish_rows(RowReader *reader, Error *error);
void row_reader_free(RowReader *reader);
