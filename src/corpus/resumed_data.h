/* The audio of a resumed run, against that of its checkpoint. */
#pragma once

#include "src/corpus/dataset.h"

static inline bool is_same_audio(const CorpusStamp *a, const CorpusStamp *b) {
    return a->fingerprint == b->fingerprint && a->clips == b->clips;
}

#define TRAINED_ON_VALIDATION "may have trained on some of its validation clips"

/* A run's training and validation audio at one time. */
typedef struct {
    const CorpusStamp *stamp;
    const Settings *settings;
    uint64_t validation; /* its clips_fingerprint(); 0 if the checkpoint lacks that */
} Split;

/* Whether validation now may have clips that the run had trained on by then. Renamed clips cannot be told
 * from others, so that is when training has lost clips and validation has gained some. */
bool has_unclean_validation(Split then, Split now);

/* With the same clips and the same rules for their order, the run goes on where it was. Otherwise this says
 * what has changed, and moves the position to a new epoch. It fails if more of a corpus than
 * data.max_bad_fraction has gone; a smaller loss is remembered in the dataset's stamp, and so is validation
 * that is not clean. */
bool resume_dataset(Dataset *dataset, const Settings *settings, Split then, DataPosition *position,
                    Error *error);
