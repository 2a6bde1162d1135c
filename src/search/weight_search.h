/* Looks for the alpha and beta that give the fewest errors: on a coarse grid, and then downhill in ever
 * smaller steps. It takes about 40 trials. The main rate decides, then the other, and then the earlier
 * trial. */
#pragma once

#include "src/recognition/error_rates.h"

#include <stdbool.h>

typedef struct {
    double alpha, beta;
} LmWeights;

typedef struct {
    LmWeights weights;
    ErrorCounts errors;
} Trial;

typedef struct {
    Trial start, best;
} WeightSearch;

typedef ErrorCounts ErrorsWith(void *context, LmWeights weights);

WeightSearch search_weights(LmWeights start, bool vary_alpha, bool vary_beta, ErrorRate main_rate,
                            ErrorsWith *errors_with, void *context);
