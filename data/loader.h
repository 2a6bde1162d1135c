/* Loads batches on background threads, a bounded number ahead, and hands them over in order. What a batch
 * holds does not depend on the number of threads. */
#pragma once

#include "data/batch.h"

typedef struct Loader Loader;

/* All that is needed to load one batch. */
typedef union {
    Draw draw;     /* for training */
    int64_t index; /* for the rest */
} LoadJob;

typedef struct {
    bool (*next_job)(void *state, LoadJob *job); /* one call at a time; false once there are no more */
    void (*load)(const void *state, LoadJob job, HostBatch *batch); /* from several threads at once */
    void *state;                                                    /* the loader frees it */
} BatchSource;

/* This rank's `share` of the micro-batches of every update from `position` on. */
BatchSource training_source(const BatchRecipe *recipe, const Sampler *sampler, DataPosition position,
                            Range share);

/* Every `parts`-th clip from number `part` on. */
BatchSource scoring_source(const BatchRecipe *recipe, int64_t max_samples, int64_t part, int64_t parts);

/* Endless noise of one shape, for benchmarks. */
BatchSource noise_source(MaskRule mask, int64_t rows, int64_t samples);

/* With no workers, loader_next() does the loading. */
Loader *loader_start(BatchSource source, int64_t workers);
void loader_stop(Loader *loader);

/* Valid until the next call. NULL after the last. */
const HostBatch *loader_next(Loader *loader);
