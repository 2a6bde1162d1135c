/* A table of clips that training reads as it is: TSV, or JSON lines if its name says so. It grows with the
 * job. */
#pragma once

#include "src/corpus/corpus.h"
#include "src/eval/request.h"
#include "src/outputs/growing_output.h"

#define USUAL_CLIP_SECONDS 15.0 /* the longest that a long recording is cut into */

typedef struct {
    Range samples; /* in the file; empty if it has no place there */
    const char *text;
    double figure;
    int64_t line;
    json_t *words; /* optional, and only for JSON */
} ClipRow;

typedef struct {
    const char *figure; /* the name of that column */
    bool has_lines;
} ClipColumns;

typedef struct {
    GrowingOutput output;
    ClipColumns columns;
    bool is_json, has_channels;
} ClipTable;

/* Changes no file. Close its output either way. */
bool clip_table_open(ClipTable *table, const char *path, ClipColumns columns, const Corpus *corpus,
                     const Request *request, Error *error);

/* Until its output is flushed, the row is only in memory. */
void clip_table_add(ClipTable *table, const Recordings *recordings, int64_t index, ClipRow row);

static inline bool is_open(const ClipTable *table) {
    return table->output.outputs.path != NULL;
}

/* To four places. */
double rounded_figure(double figure);
