/* How a manifest of rows is laid out: CSV or TSV with a header or without, fairseq's TSV with or without its
 * root line, or a plain list of paths. It is recognised from the first rows. */
#pragma once

#include "data/sources/columns.h"
#include "data/sources/delimited.h"

#define EXPECTED_PATH_HEADING \
    "expected a header that names the column of paths, as \"path\", \"wav\" or \"audio_filepath\""

typedef struct {
    char delimiter;
    int64_t rows_above; /* before the first row of data; a header is the last of them */
    int64_t width;
    Columns columns;
    char *path_heading; /* NULL without a header */
    char *root;         /* the folder that the first line names, or NULL */
    char *transcripts;  /* fairseq's file of labels beside the manifest, or NULL */
} TableLayout;

/* Notes the lines above the table that are passed over. Free the layout either way. */
bool recognise_table(const char *text, const char *manifest, LabelRequest request, TableLayout *layout,
                     Error *error);
void table_layout_free(TableLayout *layout);

static inline Header header_in(const Rows *row) {
    return (Header){(const char *const *)row->fields, row->count};
}

/* "" where the table or the row lacks it. */
static inline const char *field_in(const Rows *row, const TableLayout *layout, Field field) {
    const int64_t column = layout->columns.at[field];
    return column != NO_COLUMN && column < row->count ? row->fields[column] : "";
}

/* The header comes again where files were joined end to end. */
bool repeats_header(const Rows *row, const TableLayout *layout);
