/* The shapes of a run's batches. */
#pragma once

#include "data/batch.h"
#include "data/sampling/buckets.h"
#include "model/objectives/registry.h"
#include "src/corpus/dataset.h"
#include "src/engine/feeder.h"
#include "src/engine/padded_shapes.h"

typedef struct {
    BatchShape items[2 * MAX_BUCKETS];
    int64_t count;
    bool are_mixed; /* the micro-batches of an update may differ in shape */
    int64_t
        joined_before; /* micro-batches in a pass, if the run has trained in this very way before; else 0 */
    FeederSize feeder; /* for one batch of any of them */
    int64_t clips, frames; /* of all the buckets' clips together, with their padding */
    PaddedShapes scored;   /* of validation; none without its clips */
} Shapes;

void add_shape(Shapes *shapes, BatchShape shape, const ModelConfig *config);
Shapes bucket_shapes(const Buckets *buckets, const ModelConfig *config);
Shapes dataset_shapes(const Dataset *dataset, const Settings *settings, const Device *device);

/* For these clips, of which only `max_samples` go through at once, with their masks or their labels. */
PaddedShapes scoring_shapes(const ClipList *clips, const ModelConfig *config, int64_t max_samples,
                            Batching batching);

/* Returns the feeder's `size`, made large enough for this shape too. */
FeederSize plan_scoring_shape(Model *model, BatchShape shape, FeederSize size);

/* The same for all of them. A CPU takes one clip at a time. */
FeederSize plan_scoring(Model *model, const PaddedShapes *shapes);

/* The most micro-batches of an update that one rank has. */
static inline int64_t largest_share(const Settings *settings, int64_t ranks) {
    return ceil_div(settings->data.batches_per_update, ranks);
}

/* A rank spreads its micro-batches evenly over the fewest passes. No pass has more than the first. */
static inline int64_t batches_in_pass(int64_t share, int64_t pass, int64_t most) {
    const Range batches = share_of(share, pass, ceil_div(share, most));
    return batches.end - batches.begin;
}

/* What covers any one clip of up to so many samples, with its masks or its labels. */
BatchShape lone_clip_shape(const ModelConfig *config, int64_t samples);

/* Where there are no transcripts to count: those of read English. */
#define USUAL_LABELS ((NoiseLabels){.classes = 32, .per_second = 12})

/* One bucket for clips of max_seconds. It holds none, and has room for the usual labels. */
Buckets longest_bucket(const DataSettings *data);
