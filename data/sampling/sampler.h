/* Which clips make up each update. It is a function of the seed and the position, so ranks agree without
 * talking, and resuming costs nothing.
 *
 * Each bucket is an endless stream of its clips, reshuffled every epoch. An update takes all its
 * micro-batches from one bucket, so no rank waits for another's longer batch. It takes the one that is least
 * far through its epochs, so all clips are seen equally often. */
#pragma once

#include "base/random.h"
#include "data/sampling/buckets.h"

typedef struct {
    const Buckets *buckets;
    uint64_t seed;
    int64_t batches_per_update;
    bool sync_buckets; /* false lets each micro-batch choose for itself */
} Sampler;

typedef struct {
    int64_t attempt;            /* updates so far, the skipped ones included */
    int64_t taken[MAX_BUCKETS]; /* clips from each bucket's stream */
} DataPosition;

/* A micro-batch. */
typedef struct {
    int64_t attempt, micro_batch, bucket;
    int64_t first; /* place in the bucket's stream */
    int64_t rows;
} Draw;

/* Fills draws[batches_per_update], and advances the position. */
void draw_update(const Sampler *sampler, DataPosition *position, Draw *draws);

/* For a corpus that has changed. Old places mean nothing in new buckets, so each starts an epoch that has not
 * been seen. */
void restart_streams(DataPosition *position, int64_t old_clips, const Buckets *buckets);

/* The index in the clip list of a row of a micro-batch. Unless they are padded, no clip comes twice in one.
 */
int64_t drawn_clip(const Sampler *sampler, Draw draw, int64_t row);
