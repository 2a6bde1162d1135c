/* Whether the micro-batches of an update can all come from one bucket without harm to training. */
#pragma once

#include "data/sampling/buckets.h"

typedef enum {
    SYNC_IS_HARMLESS,
    SYNC_PARTS_CORPORA, /* they differ in length, so an update would be mostly of one */
    SYNC_REPEATS_CLIPS, /* a bucket is not much larger than an update */
    SYNC_BREAKS_EPOCHS, /* of whole clips: an update would run on into a bucket's next epoch */
} SyncHarm;

SyncHarm harm_of_sync(const Buckets *buckets, int64_t batches_per_update);
