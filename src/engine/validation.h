/* Scores a model on a list of clips. Each has masks and draws that come from its identity, and gives what it
 * would give alone. The statistics are pooled over all; so the result depends on no batch, rank or order.
 *
 * A CPU takes one clip at a time. A GPU takes them sorted by length, in padded batches. */
#pragma once

#include "base/meter.h"
#include "model/objectives/registry.h"
#include "src/corpus/bad_audio.h"
#include "src/engine/clip_queue.h"
#include "src/engine/decoded_clips.h"
#include "src/engine/downloads.h"
#include "src/engine/feeder.h"

typedef struct {
    Model *model;
    BatchRecipe recipe;
    int64_t max_samples, workers;
    PaddedShapes shapes; /* from scoring_shapes() */
    Feeder feeder;
    Downloads downloads;
    ClipQueue *windows; /* if a recogniser has clips that are too long to go through at once */
    Tensor sums;        /* fp64, a row for each corpus: the totals, then the histogram */
    BadClips bad;
    Meter *meter;              /* optional; without it, each clip counts as progress of training */
    bool (*should_stop)(void); /* optional; asked before each clip */
    DecodedClips decoded;      /* of a recogniser; the caller gives it the vocabulary */

    /* Of the last run. */
    Score by_corpus[MAX_CORPORA];
    int64_t out_of_reach; /* clips that were left out, though not for being silent or damaged */
    bool was_cut_short;   /* by a stop or an outage, so that the score means nothing */
} Validation;

/* The caller sets the first five fields. This plans the model, so it comes before model_allocate(). */
bool validation_prepare(Validation *validation, SkippedList *bad_clip_list, Error *error);
void validation_destroy(Validation *validation);

/* Collective. Returns how many clips were usable; with none, the score is NaN. */
int64_t validation_run(Validation *validation, Score *score);
