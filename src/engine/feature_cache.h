/* A frozen extractor's output is a fixed function of the clip, so it is kept on the device for later epochs.
 * Clips get room in the order in which this rank meets them, until there is none left. Results do not depend
 * on which clips are kept. */
#pragma once

#include "data/batch.h"
#include "src/engine/memory_plan.h"

typedef struct {
    Device *device;
    char *memory; /* NULL: nothing is kept */
    int64_t used, capacity, frame_bytes, clip_count;
    void **of_clip;        /* by the clip's number */
    KeptFeatures *of_pass; /* [batches in a pass, most_rows] */
    int64_t most_rows;
} FeatureCache;

/* It keeps nothing if so much memory cannot be had. */
FeatureCache feature_cache_create(const Model *model, const Shapes *shapes, int64_t batches_per_pass,
                                  int64_t bytes);
void feature_cache_destroy(FeatureCache *cache);

/* For Batch.kept of the batch at this place in a pass, until the next call for that place. Its forward pass
 * must follow, in the order of these calls, and fills what is new. */
const KeptFeatures *feature_cache_claim(FeatureCache *cache, const HostBatch *batch, int64_t place);
