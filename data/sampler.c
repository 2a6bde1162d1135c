#include "data/sampler.h"

UpdateDraw draw_update(const Sampler *sampler, DataPosition *position) {
    const RandomStream jitter =
        random_stream(random_key(sampler->seed, position->attempt, 0), RANDOM_BUCKET_CHOICE, 0);
    int64_t chosen = 0;
    double least = 0;
    for (int64_t i = 0; i < sampler->buckets->count; i++) {
        const Bucket *bucket = &sampler->buckets->items[i];
        const double step = (double)(bucket->batch_rows * sampler->batches_per_update);
        const double passes =
            ((double)position->taken[i] + step * random_unit(jitter, i)) / (double)bucket->count;
        if (i == 0 || passes < least) {
            chosen = i;
            least = passes;
        }
    }
    const UpdateDraw draw = {position->attempt++, chosen, position->taken[chosen]};
    position->taken[chosen] += sampler->buckets->items[chosen].batch_rows * sampler->batches_per_update;
    return draw;
}

/* A micro-batch may straddle two passes. So the ends of a pass, as far as one can reach, keep the clips of
 * one fixed shuffle, and only the middle is shuffled anew. */
int64_t drawn_clip(const Sampler *sampler, UpdateDraw draw, int64_t micro_batch, int64_t row) {
    const Bucket *bucket = &sampler->buckets->items[draw.bucket];
    const int64_t place = draw.first + micro_batch * bucket->batch_rows + row, reach = bucket->batch_rows - 1;
    const RandomKey fixed = {sampler->seed, 0},
                    of_pass = {sampler->seed, (uint64_t)(1 + place / bucket->count)};
    int64_t index = place % bucket->count;
    if (index >= reach && index < bucket->count - reach)
        index = reach + random_permute(random_stream(of_pass, RANDOM_CLIP_ORDER, draw.bucket), index - reach,
                                       bucket->count - 2 * reach);
    return bucket->first +
           random_permute(random_stream(fixed, RANDOM_CLIP_ORDER, draw.bucket), index, bucket->count);
}
