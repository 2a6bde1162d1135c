/* Duration buckets. Each has one length, so batches come in a few fixed shapes. A clip is cropped to the
 * length of its bucket, or, if it has labels, padded to it. */
#pragma once

#include "data/sampling/bucket_edges.h"
#include "data/sampling/mixture.h"

typedef struct {
    int64_t samples;      /* of every row */
    int64_t batch_rows;   /* clips in a micro-batch */
    int64_t first, count; /* its run of the clip list */
    Stratum *strata;      /* of the corpora that have clips in it */
    int64_t stratum_count;

    /* Of whole clips. No micro-batch straddles two epochs, so the last few of one may have a row less. */
    bool is_padded;
    int64_t short_batches; /* how many have batch_rows − 1 rows: the bucket's only other shape */
    int64_t most_labels;   /* of any clip: from 1 to the frames of `samples`. 0 without labels. */
} Bucket;

typedef struct {
    Bucket items[MAX_BUCKETS]; /* shortest first */
    int64_t count;
    int64_t dropped;             /* clips at the start of the list, shorter than every bucket */
    double kept[MAX_CORPORA];    /* each corpus's samples after cropping */
    double repeats[MAX_CORPORA]; /* how often each of its clips is drawn in an epoch */
} Buckets;

/* Sorts the clips by bucket. Every corpus has at least one. */
Buckets make_buckets(ClipList *clips, BucketLimits limits, MixRule mix);
void buckets_free(Buckets *buckets);

/* The bucket's count, with each clip counted as often as an epoch draws it. */
static inline double rows_in_epoch(const Bucket *bucket) {
    return bucket->strata[bucket->stratum_count - 1].cumulative_rows;
}

static inline double batches_in_epoch(const Bucket *bucket) {
    return (rows_in_epoch(bucket) + (double)bucket->short_batches) / (double)bucket->batch_rows;
}

/* In an epoch. */
double batches_of_all(const Buckets *buckets);
