#include "data/sampling/sync_choice.h"

#include <math.h>

#define MOST_SEPARATION 0.25
#define MOST_REPEATED_SHARE 0.01

/* Of each corpus, in an epoch. */
static void add_rows(const Bucket *bucket, double weight, double *rows) {
    double before = 0;
    for (const Stratum *stratum = bucket->strata; stratum < bucket->strata + bucket->stratum_count;
         stratum++) {
        rows[stratum->corpus] += weight * (stratum->cumulative_rows - before);
        before = stratum->cumulative_rows;
    }
}

/* The mean distance ½·Σ|q − p| between a micro-batch's mixture q and the whole mixture p is 0 if all buckets
 * are mixed alike, and 1 − Σp² if each is of one corpus. */
static bool parts_corpora(const Buckets *buckets) {
    const Bucket *end = buckets->items + buckets->count;
    const double batches = batches_of_all(buckets);
    double whole[MAX_CORPORA] = {0}, distance = 0, farthest = 0;
    for (const Bucket *bucket = buckets->items; bucket < end; bucket++)
        add_rows(bucket, 1 / ((double)bucket->batch_rows * batches), whole);
    for (const Bucket *bucket = buckets->items; bucket < end; bucket++) {
        double own[MAX_CORPORA] = {0};
        add_rows(bucket, 1 / rows_in_epoch(bucket), own);
        for (int64_t corpus = 0; corpus < MAX_CORPORA; corpus++)
            distance += fabs(own[corpus] - whole[corpus]) / 2 * batches_in_epoch(bucket) / batches;
    }
    for (int64_t corpus = 0; corpus < MAX_CORPORA; corpus++)
        farthest += whole[corpus] * (1 - whole[corpus]);
    const double rounding = 1e-9;
    return distance > MOST_SEPARATION * farthest + rounding;
}

/* Of an update's rows from one stratum, if it takes x times that stratum's clips. With x < 1 it straddles two
 * epochs with the chance x, and their end and start then share x/6 of its rows on average. */
static double repeated_share(double x) {
    return fmax(fmin(x * x, 1) / 6, 1 - 1 / x);
}

static bool repeats_clips(const Buckets *buckets, int64_t batches_per_update) {
    double repeated = 0;
    for (const Bucket *bucket = buckets->items; bucket < buckets->items + buckets->count; bucket++) {
        double shares[MAX_CORPORA] = {0};
        add_rows(bucket, 1 / rows_in_epoch(bucket), shares);
        for (const Stratum *stratum = bucket->strata; stratum < bucket->strata + bucket->stratum_count;
             stratum++) {
            const double share = shares[stratum->corpus],
                         rows = share * (double)(bucket->batch_rows * batches_per_update);
            repeated += batches_in_epoch(bucket) * share * repeated_share(rows / (double)stratum->count);
        }
    }
    return repeated > MOST_REPEATED_SHARE * batches_of_all(buckets);
}

SyncHarm harm_of_sync(const Buckets *buckets, int64_t batches_per_update) {
    if (buckets->count == 1 || batches_per_update == 1) /* then it changes nothing */
        return SYNC_IS_HARMLESS;
    if (buckets->items->is_padded)
        return SYNC_BREAKS_EPOCHS;
    if (parts_corpora(buckets))
        return SYNC_PARTS_CORPORA;
    return repeats_clips(buckets, batches_per_update) ? SYNC_REPEATS_CLIPS : SYNC_IS_HARMLESS;
}
