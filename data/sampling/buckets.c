#include "data/sampling/buckets.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A number for each cell of one corpus's lengths: first its clips, and then where the next of them goes. */
typedef int64_t CellCounts[LENGTH_CELLS];

/* Gives the cells places from *next on, and returns their run. */
static Stratum place_cells(CellCounts *counts, int64_t corpus, Range cells, int64_t *next) {
    const int64_t first = *next;
    for (int64_t cell = cells.begin; cell < cells.end; cell++) {
        const int64_t count = counts[corpus][cell];
        counts[corpus][cell] = *next;
        *next += count;
    }
    return (Stratum){corpus, first, *next - first};
}

/* Puts the clips in order of bucket, corpus and cell. */
static Buckets sort_into_strata(ClipList *clips, const BucketEdges *edges, LengthLimits lengths) {
    CellCounts *counts = NEW(CellCounts, clips->corpora);
    const Clip *end = clips->items + clips->count;
    for (const Clip *clip = clips->items; clip < end; clip++)
        counts[clip->corpus][length_cell(lengths, clip->length)]++;

    Buckets buckets = {.count = edges->count};
    for (int64_t corpus = 0; corpus < clips->corpora; corpus++)
        place_cells(counts, corpus, (Range){0, edges->cells[0]}, &buckets.dropped);
    for (int64_t i = 0, next = buckets.dropped; i < edges->count; i++) {
        Bucket *bucket = &buckets.items[i];
        *bucket = (Bucket){edges->samples[i], .first = next, .strata = NEW(Stratum, clips->corpora)};
        for (int64_t corpus = 0; corpus < clips->corpora; corpus++) {
            const Stratum stratum =
                place_cells(counts, corpus, (Range){edges->cells[i], edges->cells[i + 1]}, &next);
            if (stratum.count > 0)
                bucket->strata[bucket->stratum_count++] = stratum;
            bucket->count += stratum.count;
            buckets.kept[corpus] += (double)(stratum.count * bucket->samples);
        }
    }

    Clip *sorted = NEW(Clip, clips->count);
    for (const Clip *clip = clips->items; clip < end; clip++)
        sorted[counts[clip->corpus][length_cell(lengths, clip->length)]++] = *clip;
    free(counts);
    free(clips->items);
    clips->items = sorted;
    clips->capacity = clips->count;
    return buckets;
}

/* A micro-batch takes no more of a stratum than it has, so that no clip comes twice. */
static void weigh_strata(Bucket *bucket, const double *repeats, BucketLimits limits) {
    double rows = 0;
    for (Stratum *stratum = bucket->strata; stratum < bucket->strata + bucket->stratum_count; stratum++)
        stratum->cumulative_rows = rows += repeats[stratum->corpus] * (double)stratum->count;
    bucket->batch_rows = rows_for_length(limits, bucket->samples);
    for (int64_t i = 0; i < bucket->stratum_count; i++)
        while (most_of_stratum(bucket->strata, bucket->stratum_count, i, bucket->batch_rows) >
               bucket->strata[i].count)
            bucket->batch_rows--;
}

/* An epoch has a whole number of rows from each stratum, and shares them evenly among the fewest
 * micro-batches that hold them. */
static void plan_epoch(Bucket *bucket, const ClipList *clips, const double *repeats, BucketLimits limits) {
    int64_t rows = 0;
    for (Stratum *stratum = bucket->strata; stratum < bucket->strata + bucket->stratum_count; stratum++) {
        rows += max64(llround(repeats[stratum->corpus] * (double)stratum->count), 1);
        stratum->cumulative_rows = (double)rows;
    }
    const int64_t batches = ceil_div(rows, rows_for_length(limits, bucket->samples));
    bucket->batch_rows = ceil_div(rows, batches);
    bucket->is_padded = true;
    bucket->short_batches = batches * bucket->batch_rows - rows;
    for (int64_t i = bucket->first; i < bucket->first + bucket->count; i++)
        bucket->most_labels = max64(bucket->most_labels, label_count(clips, clips->items[i]));
}

/* The cells span only the lengths that there are, so that they are as fine as can be. */
static Buckets make_padded_buckets(ClipList *clips, const double *sizes, const double *repeats,
                                   BucketLimits limits) {
    limits.lengths = (LengthLimits){INT64_MAX, 0};
    for (const Clip *clip = clips->items; clip < clips->items + clips->count; clip++)
        limits.lengths = (LengthLimits){min64(limits.lengths.min_samples, clip->length),
                                        max64(limits.lengths.max_samples, clip->length)};
    const BucketEdges edges = choose_edges(clips, repeats, limits);
    Buckets buckets = sort_into_strata(clips, &edges, limits.lengths);
    memcpy(buckets.kept, sizes, (size_t)clips->corpora * sizeof *sizes);
    memcpy(buckets.repeats, repeats, (size_t)clips->corpora * sizeof *repeats);
    for (int64_t i = 0; i < buckets.count; i++)
        plan_epoch(&buckets.items[i], clips, repeats, limits);
    return buckets;
}

/* The shares are of the audio that cropping keeps, so they are estimated for the edges, and then found again.
 */
Buckets make_buckets(ClipList *clips, BucketLimits limits, MixRule mix) {
    double sizes[MAX_CORPORA] = {0}, repeats[MAX_CORPORA];
    for (int64_t i = 0; i < clips->count; i++)
        sizes[clips->items[i].corpus] += clips->items[i].length;
    find_repeats(mix, sizes, clips->corpora, repeats);
    if (clips->are_whole)
        return make_padded_buckets(clips, sizes, repeats, limits);
    const BucketEdges edges = choose_edges(clips, repeats, limits);
    Buckets buckets = sort_into_strata(clips, &edges, limits.lengths);
    find_repeats(mix, buckets.kept, clips->corpora, buckets.repeats);
    for (int64_t i = 0; i < buckets.count; i++)
        weigh_strata(&buckets.items[i], buckets.repeats, limits);
    return buckets;
}

void buckets_free(Buckets *buckets) {
    for (int64_t i = 0; i < buckets->count; i++)
        free(buckets->items[i].strata);
    buckets->count = 0;
}

double batches_of_all(const Buckets *buckets) {
    double batches = 0;
    for (int64_t i = 0; i < buckets->count; i++)
        batches += batches_in_epoch(&buckets->items[i]);
    return batches;
}
