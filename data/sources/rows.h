/* Makes entries of the rows of a table or the records of JSON, whose fields are text under named columns. */
#pragma once

#include "data/sources/segments.h"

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
    bool ignores_channels, has_told_of_open_end;
} RowReader;

/* For the rows that follow. It warns of each unused column that looks like a time or a channel. */
bool use_columns(RowReader *reader, Header header, Columns columns, int64_t line, Error *error);

/* A field that is absent is "". The caller's message gives the line. */
bool add_row(RowReader *reader, const char *const text[FIELD_COUNT], int64_t line, Error *error);

/* After the last row: finds the files, and settles what the rows left open. */
bool finish_rows(RowReader *reader, Error *error);
void row_reader_free(RowReader *reader);
