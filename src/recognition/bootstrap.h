/* How far an error rate might move on another sample of such clips (Bisani and Ney, 2004): the clips are
 * drawn again with replacement many times, and the interval holds the middle 95% of the rates. */
#pragma once

#include "src/recognition/error_rates.h"

typedef struct {
    double low, high;
} RateInterval;

typedef struct {
    RateInterval of[RATE_KINDS];
} RateIntervals;

/* They depend on no seed or order. Fewer than two clips give NaN. With each clip's difference in errors
 * between two systems, this is the paired bootstrap. */
RateIntervals error_intervals(const ErrorCounts *clips, int64_t count);
