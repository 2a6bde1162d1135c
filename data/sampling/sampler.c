#include "data/sampling/sampler.h"

/* Of the micro-batch that starts at this place in the bucket's stream. */
static int64_t rows_from(const Bucket *bucket, int64_t place) {
    if (bucket->short_batches == 0)
        return bucket->batch_rows;
    const int64_t epoch = (int64_t)rows_in_epoch(bucket), left = epoch - place % epoch;
    return bucket->batch_rows - (left <= bucket->short_batches * (bucket->batch_rows - 1));
}

/* The bucket that would be least far through its epochs after a random part of `batches` more micro-batches.
 * Without that jitter, buckets would come in a fixed cycle. */
static int64_t choose_bucket(const Sampler *sampler, const DataPosition *position, int64_t micro_batch,
                             int64_t batches) {
    const RandomStream jitter =
        random_stream(random_key(sampler->seed, position->attempt, micro_batch), RANDOM_BUCKET_CHOICE, 0);
    int64_t chosen = 0;
    double least = 0;
    for (int64_t i = 0; i < sampler->buckets->count; i++) {
        const Bucket *bucket = &sampler->buckets->items[i];
        const double step = (double)(rows_from(bucket, position->taken[i]) * batches);
        const double epochs =
            ((double)position->taken[i] + step * random_unit(jitter, i)) / rows_in_epoch(bucket);
        if (i == 0 || epochs < least) {
            chosen = i;
            least = epochs;
        }
    }
    return chosen;
}

void draw_update(const Sampler *sampler, DataPosition *position, Draw *draws) {
    const int64_t in_one_bucket = sampler->sync_buckets ? sampler->batches_per_update : 1;
    for (int64_t i = 0, bucket = 0; i < sampler->batches_per_update; i++) {
        if (i % in_one_bucket == 0)
            bucket = choose_bucket(sampler, position, i, in_one_bucket);
        const int64_t place = position->taken[bucket];
        draws[i] =
            (Draw){position->attempt, i, bucket, place, rows_from(&sampler->buckets->items[bucket], place)};
        position->taken[bucket] += draws[i].rows;
    }
    position->attempt++;
}

void restart_streams(DataPosition *position, int64_t old_clips, const Buckets *buckets) {
    int64_t taken = 0;
    for (int64_t i = 0; i < MAX_BUCKETS; i++)
        taken += position->taken[i];
    const double epochs = (double)ceil_div(taken, old_clips);
    for (int64_t i = 0; i < MAX_BUCKETS; i++)
        position->taken[i] = i < buckets->count ? (int64_t)(epochs * rows_in_epoch(&buckets->items[i])) : 0;
}

/* Of `count` things, in one epoch of one stream. */
static int64_t shuffled(const Sampler *sampler, int64_t stream, int64_t epoch, int64_t index, int64_t count) {
    const RandomKey key = {sampler->seed, (uint64_t)(1 + epoch)};
    return random_permute(random_stream(key, RANDOM_CLIP_ORDER, stream), index, count);
}

static int64_t stream_of(const Stratum *stratum, int64_t bucket) {
    return stratum->corpus * MAX_BUCKETS + bucket;
}

/* An epoch is a shuffle of so many rows from each stratum. They are the next of that stratum's own stream:
 * all of its clips once, unless the mixture asks for more or fewer. */
static int64_t padded_clip_at(const Sampler *sampler, int64_t which, int64_t place) {
    enum { FIRST_STREAM_OF_BUCKETS = MAX_CORPORA * MAX_BUCKETS };
    const Bucket *bucket = &sampler->buckets->items[which];
    const int64_t rows = (int64_t)rows_in_epoch(bucket), epoch = place / rows;
    const int64_t row = shuffled(sampler, FIRST_STREAM_OF_BUCKETS + which, epoch, place % rows, rows);
    const Stratum *stratum = bucket->strata;
    int64_t before = 0;
    while ((int64_t)stratum->cumulative_rows <= row)
        before = (int64_t)(stratum++)->cumulative_rows;
    const int64_t own = epoch * ((int64_t)stratum->cumulative_rows - before) + row - before;
    return stratum->first + shuffled(sampler, stream_of(stratum, which), own / stratum->count,
                                     own % stratum->count, stratum->count);
}

/* A stratum's order in an epoch is a fixed shuffle, after a shuffle that is new for the epoch. A micro-batch
 * may straddle two epochs, and must not hold a clip twice. So the new shuffle leaves both ends of the epoch
 * alone, as far in as a micro-batch can reach: the end of one epoch then shares no clip with the start of the
 * next.
 */
int64_t drawn_clip(const Sampler *sampler, Draw draw, int64_t row) {
    const Bucket *bucket = &sampler->buckets->items[draw.bucket];
    int64_t place = draw.first + row;
    if (bucket->is_padded)
        return padded_clip_at(sampler, draw.bucket, place);
    const int64_t which = stratum_at(bucket->strata, bucket->stratum_count, &place);
    const Stratum *stratum = &bucket->strata[which];
    const int64_t epoch = place / stratum->count, id = stream_of(stratum, draw.bucket);
    const RandomStream fixed = random_stream((RandomKey){sampler->seed, 0}, RANDOM_CLIP_ORDER, id);

    const int64_t edge =
        most_of_stratum(bucket->strata, bucket->stratum_count, which, bucket->batch_rows) - 1;
    int64_t index = place % stratum->count;
    if (index >= edge && index < stratum->count - edge)
        index = edge + shuffled(sampler, id, epoch, index - edge, stratum->count - 2 * edge);
    return stratum->first + random_permute(fixed, index, stratum->count);
}
