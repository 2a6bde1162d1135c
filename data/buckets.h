/* Duration buckets. Each has one length and one number of clips, so batches come in a few fixed shapes and
 * nothing is padded: a clip is cropped to the length of its bucket. */
#pragma once

#include "data/clips.h"

enum { MAX_BUCKETS = 32 };

typedef struct {
    int64_t samples;      /* of every row */
    int64_t batch_rows;   /* clips in a micro-batch */
    int64_t first, count; /* its run of the clip list */
} Bucket;

typedef struct {
    Bucket items[MAX_BUCKETS]; /* shortest first */
    int64_t count;
    int64_t dropped; /* clips at the start of the list, shorter than every bucket */
} Buckets;

typedef struct {
    LengthLimits lengths;
    int64_t batch_samples; /* at least max_samples */
    int64_t max_clips;     /* 0: no limit */
    int64_t max_buckets;
} BucketLimits;

int64_t rows_for_length(BucketLimits limits, int64_t samples);

/* Chooses the lengths that keep the most audio, and sorts the clips, of which there is at least one, by
 * bucket. */
Buckets make_buckets(ClipList *clips, BucketLimits limits);
