/* What is asked of a source. */
#pragma once

#include "base/text_file.h"
#include "data/sources/listing.h"

#define MAX_MANIFEST_BYTES (INT64_C(32) << 30) /* unpacked */

enum { MAX_ROW_BYTES = 1 << 20, MANIFEST_PIECE_BYTES = 4 * MAX_ROW_BYTES };

/* Whether so many rows are the manifest's way of writing, and not odd ones among many that are right. */
static inline bool is_common(int64_t rows, int64_t all) {
    return 5 * rows > all;
}

/* Reads the first piece. Close it either way. */
bool manifest_text_open(TextStream *text, const char *path, Error *error);

typedef enum {
    LABELS_NONE,
    LABELS_CLASSES,
    LABELS_TRANSCRIPTS,
    LABELS_ANY_TRANSCRIPTS, /* for error rates: if there are none, any source of audio will do */
    LABELS_ANSWERS,         /* a recogniser's, which may stand beside the transcripts */
} LabelKind;

typedef struct {
    LabelKind kind;
    const char *column; /* optional: the name of the labels, in place of the usual ones */
    bool of_phones;     /* labels whose name says so come first */
    bool only_text;     /* so it does not matter which audio they belong to */
    const char *tier;   /* optional: of a TextGrid or of ELAN's file */
    bool whole_texts;   /* subtitles and tiers give a recording one text, with a line for each interval */
    bool own_segments;  /* the command makes them, so subtitles and tiers beside the audio are passed over */
} LabelRequest;

static inline bool reads_audio(LabelRequest labels) {
    return !labels.only_text && labels.kind != LABELS_ANSWERS;
}

static inline bool labels_are_required(LabelRequest labels) {
    return (labels.kind != LABELS_NONE && labels.kind != LABELS_ANY_TRANSCRIPTS) || labels.column;
}

/* For a manifest that turns out to have no labels. If that will do, notes the reason and returns true.
 * Otherwise the reason is the error. */
bool go_without_labels(LabelRequest labels, Error *reason);

/* For messages: the option with which the running command names a column of labels, or NULL if it has none.
 */
void use_label_option(const char *option);

/* "; choose CHOICE with OPTION", or nothing. */
Phrase choose_label_with(LabelRequest labels, const char *choice);

/* The same for JSON in which no record had the key. It drops the listing's empty labels. */
bool do_without_key(Listing *listing, LabelRequest labels, Error *error);

enum { MAX_LABEL_NAMES = 16 };

/* The columns or keys that may hold the labels: the best first, and NULL after the last. */
typedef struct {
    const char *items[MAX_LABEL_NAMES];
} LabelNames;

LabelNames label_names(LabelRequest labels);
bool is_name_of_answers(const char *name); /* and not of transcripts too */

static inline bool wants_labels(LabelRequest labels) {
    return labels.kind != LABELS_NONE;
}
