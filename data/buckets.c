#include "data/buckets.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <stdlib.h>

enum { CELLS = 512 };
#define MAX_DROPPED_SHARE 0.005

/* A histogram of the lengths, cut to max_samples. A bucket is a run of cells. */
typedef struct {
    BucketLimits limits;
    int64_t before[CELLS + 1]; /* clips in earlier cells */
    int64_t shortest[CELLS];   /* 0 in an empty cell */
} Histogram;

static int64_t cell_of(LengthLimits limits, int64_t length) {
    if (length >= limits.max_samples)
        return CELLS - 1;
    return (length - limits.min_samples) * (CELLS - 1) / (limits.max_samples - limits.min_samples);
}

static Histogram count_lengths(const ClipList *clips, BucketLimits limits) {
    Histogram histogram = {.limits = limits};
    for (int64_t i = 0; i < clips->count; i++) {
        const int64_t length = min64(clips->items[i].length, limits.lengths.max_samples);
        const int64_t cell = cell_of(limits.lengths, length);
        histogram.before[cell + 1]++;
        histogram.shortest[cell] =
            histogram.shortest[cell] ? min64(histogram.shortest[cell], length) : length;
    }
    for (int64_t cell = 0; cell < CELLS; cell++)
        histogram.before[cell + 1] += histogram.before[cell];
    return histogram;
}

int64_t rows_for_length(BucketLimits limits, int64_t samples) {
    const int64_t rows = limits.batch_samples / samples;
    return limits.max_clips ? min64(rows, limits.max_clips) : rows;
}

static Bucket bucket_of(const Histogram *histogram, int64_t begin, int64_t end) {
    const int64_t samples = histogram->shortest[begin],
                  count = histogram->before[end] - histogram->before[begin];
    return (Bucket){samples, min64(rows_for_length(histogram->limits, samples), count),
                    histogram->before[begin], count};
}

/* The audio that a bucket keeps. One too thin to fill a micro-batch wastes the device, and counts for less.
 */
static double worth(const Histogram *histogram, int64_t begin, int64_t end) {
    const Bucket bucket = bucket_of(histogram, begin, end);
    const double fullness =
        (double)bucket.batch_rows / (double)rows_for_length(histogram->limits, bucket.samples);
    return (double)bucket.samples * (double)bucket.count * fullness;
}

/* The best way to cover the cells from some cell on with some number of buckets. */
typedef struct {
    double worth;
    int64_t end; /* of the first bucket */
} Cover;

typedef struct {
    Cover best[MAX_BUCKETS + 1][CELLS + 1]; /* [at most this many buckets][first cell] */
} Covers;

static void find_covers(const Histogram *histogram, Covers *covers) {
    for (int64_t buckets = 1; buckets <= histogram->limits.max_buckets; buckets++)
        for (int64_t begin = 0; begin < CELLS; begin++) {
            if (!histogram->shortest[begin])
                continue;
            Cover best = {worth(histogram, begin, CELLS), CELLS};
            for (int64_t end = begin + 1; buckets > 1 && end < CELLS; end++) {
                const Cover cover = {worth(histogram, begin, end) + covers->best[buckets - 1][end].worth,
                                     end};
                if (histogram->shortest[end] && cover.worth > best.worth)
                    best = cover;
            }
            covers->best[buckets][begin] = best;
        }
}

/* A few very short clips would drag a whole bucket down to their length, so they may be left out. */
static int64_t first_cell(const Histogram *histogram, const Cover *covers) {
    const double droppable = MAX_DROPPED_SHARE * (double)histogram->before[CELLS];
    int64_t first = 0;
    for (int64_t cell = 0; cell < CELLS && (double)histogram->before[cell] <= droppable; cell++)
        if (covers[cell].worth > covers[first].worth)
            first = cell;
    return first;
}

static void sort_by_cell(ClipList *clips, Histogram histogram) {
    Clip *sorted = NEW(Clip, clips->count);
    for (int64_t i = 0; i < clips->count; i++)
        sorted[histogram.before[cell_of(histogram.limits.lengths, clips->items[i].length)]++] =
            clips->items[i];
    free(clips->items);
    clips->items = sorted;
    clips->capacity = clips->count;
}

Buckets make_buckets(ClipList *clips, BucketLimits limits) {
    REQUIRE(clips->count > 0 && limits.max_buckets <= MAX_BUCKETS);
    const Histogram histogram = count_lengths(clips, limits);
    Covers *covers = NEW(Covers, 1);
    find_covers(&histogram, covers);
    int64_t begin = first_cell(&histogram, covers->best[limits.max_buckets]);
    Buckets buckets = {.dropped = histogram.before[begin]};
    while (begin < CELLS) {
        const int64_t end = covers->best[limits.max_buckets - buckets.count][begin].end;
        buckets.items[buckets.count++] = bucket_of(&histogram, begin, end);
        begin = end;
    }
    free(covers);
    sort_by_cell(clips, histogram);
    return buckets;
}
