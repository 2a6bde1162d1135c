#include "data/sampling/bucket_edges.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <stdlib.h>

enum { CELLS = LENGTH_CELLS };
#define MAX_DROPPED_SHARE 0.005

/* Of the lengths, cut to max_samples. A bucket is a run of cells. */
typedef struct {
    BucketLimits limits;
    bool pads;
    int64_t before[CELLS + 1]; /* clips in earlier cells */
    double weight_before[CELLS + 1];
    int64_t shortest[CELLS]; /* 0 in an empty cell */
    int64_t longest_before[CELLS + 1];
} Histogram;

int64_t length_cell(LengthLimits limits, int64_t length) {
    if (length >= limits.max_samples)
        return CELLS - 1;
    return (length - limits.min_samples) * (CELLS - 1) / (limits.max_samples - limits.min_samples);
}

int64_t rows_for_length(BucketLimits limits, int64_t samples) {
    const int64_t cost =
        samples + (limits.quadratic_samples ? ceil_div(samples * samples, limits.quadratic_samples) : 0);
    const int64_t rows = max64(limits.batch_samples / cost, 1);
    return limits.max_clips ? min64(rows, limits.max_clips) : rows;
}

static Histogram count_lengths(const ClipList *clips, const double *repeats, BucketLimits limits) {
    Histogram histogram = {.limits = limits, .pads = clips->are_whole};
    for (const Clip *clip = clips->items; clip < clips->items + clips->count; clip++) {
        const int64_t length = min64(clip->length, limits.lengths.max_samples);
        const int64_t cell = length_cell(limits.lengths, length);
        histogram.before[cell + 1]++;
        histogram.longest_before[cell + 1] = max64(histogram.longest_before[cell + 1], length);
        histogram.weight_before[cell + 1] += repeats[clip->corpus];
        histogram.shortest[cell] =
            histogram.shortest[cell] ? min64(histogram.shortest[cell], length) : length;
    }
    for (int64_t cell = 0; cell < CELLS; cell++) {
        histogram.before[cell + 1] += histogram.before[cell];
        histogram.longest_before[cell + 1] =
            max64(histogram.longest_before[cell + 1], histogram.longest_before[cell]);
        histogram.weight_before[cell + 1] += histogram.weight_before[cell];
    }
    return histogram;
}

static int64_t bucket_length(const Histogram *histogram, int64_t begin, int64_t end) {
    return histogram->pads ? histogram->longest_before[end] : histogram->shortest[begin];
}

/* The audio that a bucket keeps. One too thin to fill a micro-batch wastes the device, and counts for less.
 * Padded clips are all kept, so there it is minus the samples that are computed. */
static double worth(const Histogram *histogram, int64_t begin, int64_t end) {
    const int64_t samples = bucket_length(histogram, begin, end),
                  rows = rows_for_length(histogram->limits, samples);
    const double audio = (double)samples * (histogram->weight_before[end] - histogram->weight_before[begin]);
    const double fullness =
        (double)min64(histogram->before[end] - histogram->before[begin], rows) / (double)rows;
    return histogram->pads ? -audio : audio * fullness;
}

/* The best way to cover the cells from some cell on with some number of buckets. */
typedef struct {
    double worth;
    int64_t end; /* of the first bucket */
} Cover;

/* best[n][cell] has at most n buckets, from that cell on:
 *   best[n][begin] = max over end of worth(begin, end) + best[n − 1][end]. */
typedef Cover CoverRow[CELLS + 1];

static void find_covers(const Histogram *histogram, CoverRow *best) {
    for (int64_t buckets = 1; buckets <= histogram->limits.max_buckets; buckets++)
        for (int64_t begin = 0; begin < CELLS; begin++) {
            if (!histogram->shortest[begin])
                continue;
            best[buckets][begin] = (Cover){worth(histogram, begin, CELLS), CELLS};
            for (int64_t end = begin + 1; buckets > 1 && end < CELLS; end++) {
                const Cover cover = {worth(histogram, begin, end) + best[buckets - 1][end].worth, end};
                if (histogram->shortest[end] && cover.worth > best[buckets][begin].worth)
                    best[buckets][begin] = cover;
            }
        }
}

/* A few very short clips would drag a whole bucket down to their length, so they may be left out. */
static int64_t first_cell(const Histogram *histogram, const Cover *covers, double droppable) {
    int64_t first = 0;
    while (!histogram->shortest[first])
        first++;
    for (int64_t cell = first;
         !histogram->pads && cell < CELLS && (double)histogram->before[cell] <= droppable; cell++)
        if (covers[cell].worth > covers[first].worth)
            first = cell;
    return first;
}

static int64_t clips_of_smallest_corpus(const ClipList *clips) {
    int64_t counts[MAX_CORPORA] = {0}, fewest = clips->count;
    for (int64_t i = 0; i < clips->count; i++)
        counts[clips->items[i].corpus]++;
    for (int64_t corpus = 0; corpus < clips->corpora; corpus++)
        fewest = min64(fewest, counts[corpus]);
    return fewest;
}

BucketEdges choose_edges(const ClipList *clips, const double *repeats, BucketLimits limits) {
    REQUIRE(clips->count > 0 && limits.max_buckets <= MAX_BUCKETS);
    const Histogram histogram = count_lengths(clips, repeats, limits);
    CoverRow *best = NEW(CoverRow, MAX_BUCKETS + 1);
    find_covers(&histogram, best);
    const double droppable = MAX_DROPPED_SHARE * (double)clips_of_smallest_corpus(clips);
    BucketEdges edges = {.cells = {first_cell(&histogram, best[limits.max_buckets], droppable)}};
    for (int64_t begin; (begin = edges.cells[edges.count]) < CELLS; edges.count++) {
        const int64_t end = best[limits.max_buckets - edges.count][begin].end;
        edges.samples[edges.count] = bucket_length(&histogram, begin, end);
        edges.cells[edges.count + 1] = end;
    }
    free(best);
    return edges;
}
