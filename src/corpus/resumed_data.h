/* The audio of a resumed run, against that of its checkpoint. */
#pragma once

#include "src/corpus/dataset.h"

static inline bool is_same_audio(const CorpusStamp *a, const CorpusStamp *b) {
    return a->fingerprint == b->fingerprint && a->clips == b->clips;
}

#define TRAINED_ON_VALIDATION "may have trained on some of its validation clips"

/* Refuses a config whose data.train has nothing in common with the run's. */
bool check_same_corpus(const Dataset *dataset, const Settings *settings, PastData then, Error *error);

/* With the same clips and the same rules for their order, the run goes on where it was. Otherwise this says
 * what has changed, and moves the position to a new epoch. It fails if more of a corpus than
 * data.max_bad_fraction has gone; a smaller loss is remembered in the dataset's stamp, and so is validation
 * that is not clean. The same validation set keeps its fingerprint. */
bool resume_dataset(Dataset *dataset, const Settings *settings, PastData then, DataPosition *position,
                    Error *error);
