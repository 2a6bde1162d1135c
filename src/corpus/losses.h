/* How much of data.train is left to train on, once its clips are chosen and labelled. */
#pragma once

#include "src/corpus/corpus.h"

/* Every source has a clip, and not too many bad files. */
bool check_clips_left(const Corpus *train, const DataSettings *data, Error *error);

/* No source has lost more than data.max_dropped_share of its audio to the limits on lengths and labels. */
bool check_dropped_share(const Corpus *train, const DataSettings *data, Error *error);
