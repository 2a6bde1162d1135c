/* The audio of a resumed run, against that of its checkpoint. */
#pragma once

#include "src/corpus/dataset.h"

static inline bool is_same_audio(const CorpusStamp *a, const CorpusStamp *b) {
    return a->fingerprint == b->fingerprint && a->clips == b->clips;
}

/* With the same clips and the same rules for their order, the run goes on where it was. Otherwise this says
 * what has changed, and moves the position to a new epoch. It fails if more of a corpus than
 * data.max_bad_fraction has gone; a smaller loss is remembered in the dataset's stamp. */
bool resume_dataset(Dataset *dataset, const Settings *settings, const CorpusStamp *then,
                    const Settings *settings_then, DataPosition *position, Error *error);
