/* Which clips make up each update. It is a function of the seed and the position, so ranks agree without
 * talking, and resuming costs nothing.
 *
 * Each bucket is an endless stream of its clips, reshuffled every pass. An update takes all its micro-batches
 * from one bucket, so no rank waits for another's longer batch. It takes the one that is least far through
 * its passes, so all clips are seen equally often. */
#pragma once

#include "base/random.h"
#include "data/buckets.h"

typedef struct {
    const Buckets *buckets;
    uint64_t seed;
    int64_t batches_per_update;
} Sampler;

typedef struct {
    int64_t attempt;            /* updates so far, the skipped ones included */
    int64_t taken[MAX_BUCKETS]; /* clips from each bucket's stream */
} DataPosition;

typedef struct {
    int64_t attempt, bucket;
    int64_t first; /* place in the bucket's stream; its micro-batches follow one another from there */
} UpdateDraw;

/* Advances the position. */
UpdateDraw draw_update(const Sampler *sampler, DataPosition *position);

/* The index in the clip list of a row of a micro-batch. No clip comes twice in one. */
int64_t drawn_clip(const Sampler *sampler, UpdateDraw draw, int64_t micro_batch, int64_t row);
