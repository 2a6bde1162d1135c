/* A reader for each form of labels. Each fills a listing and one text for each entry, as they stand in the
 * source. Where the source turns out to hold no labels, a reader fails with `absent` set. */
#pragma once

#include "src/eval/labels/labels.h"

#define MAX_LABEL_BYTES (INT64_C(8) << 30)

typedef struct {
    const char *source;
    LabelOptions options;
    Listing listing;
    StringList texts;
    bool absent;
} LabelReader;

/* CSV or TSV. It hands a fairseq manifest on to read_fairseq_labels(). */
bool read_label_table(LabelReader *reader, char *text, Error *error);

bool read_json_labels(LabelReader *reader, char *text, Error *error);
bool read_fairseq_labels(LabelReader *reader, Error *error);
bool read_librispeech(LabelReader *reader, Error *error);

/* Where fairseq keeps a manifest's transcripts. The caller frees it. */
char *transcripts_beside(const char *manifest);

/* Candidate number `rank` for the name of the labels' column or key, in any case; NULL after the last. */
const char *label_name(const LabelOptions *options, int64_t rank);

#define FAIL_ABSENT(reader, error, ...) ((reader)->absent = true, FAIL(error, __VA_ARGS__))
