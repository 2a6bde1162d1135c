#include "src/search/weight_search.h"

#include "base/alloc.h"

#include <math.h>
#include <stdlib.h>

/* Alpha from 0 to 2, and beta from -1.5 to 4.5. Halves of these steps are exact, and short to write. */
static const LmWeights GRID_CENTRE = {1, 1.5}, GRID_STEP = {0.5, 3};
enum { GRID_REACH_OF_ALPHA = 2, HALVINGS = 3 };

typedef struct {
    LmWeights start;
    bool vary_alpha, vary_beta;
    ErrorRate main_rate;
    ErrorsWith *errors_with;
    void *context;
    Trial *trials, best;
    int64_t count, capacity;
} Searcher;

static bool has_fewer(ErrorCounts a, ErrorCounts b, ErrorRate main_rate) {
    const ErrorRate rate =
        errors_in(a, main_rate) != errors_in(b, main_rate) ? main_rate : other_rate(main_rate);
    return errors_in(a, rate) < errors_in(b, rate);
}

/* True if they are the best so far. */
static bool try_weights(Searcher *searcher, LmWeights wanted) {
    const LmWeights weights = {searcher->vary_alpha ? fmax(wanted.alpha, 0) : searcher->start.alpha,
                               searcher->vary_beta ? wanted.beta : searcher->start.beta};
    for (int64_t i = 0; i < searcher->count; i++)
        if (searcher->trials[i].weights.alpha == weights.alpha &&
            searcher->trials[i].weights.beta == weights.beta)
            return false;
    const Trial trial = {weights, searcher->errors_with(searcher->context, weights)};
    const bool is_best =
        searcher->count == 0 || has_fewer(trial.errors, searcher->best.errors, searcher->main_rate);
    RESERVE(searcher->trials, searcher->capacity, searcher->count + 1);
    searcher->trials[searcher->count++] = trial;
    if (is_best)
        searcher->best = trial;
    return is_best;
}

/* Up to `reach` steps of alpha, and one of beta, to either side. True if one of them is the best so far. */
static bool try_around(Searcher *searcher, LmWeights centre, LmWeights step, int reach) {
    bool improved = false;
    for (int i = -reach; i <= reach; i++)
        for (int j = -1; j <= 1; j++)
            improved |= try_weights(searcher,
                                    (LmWeights){centre.alpha + i * step.alpha, centre.beta + j * step.beta});
    return improved;
}

WeightSearch search_weights(LmWeights start, bool vary_alpha, bool vary_beta, ErrorRate main_rate,
                            ErrorsWith *errors_with, void *context) {
    Searcher searcher = {start, vary_alpha, vary_beta, main_rate, errors_with, context};
    try_weights(&searcher, start);
    const Trial first = searcher.best;
    LmWeights step = GRID_STEP;
    try_around(&searcher, GRID_CENTRE, step, GRID_REACH_OF_ALPHA);
    for (int i = 0; i < HALVINGS; i++) {
        step = (LmWeights){step.alpha / 2, step.beta / 2};
        while (try_around(&searcher, searcher.best.weights, step, 1))
            continue;
    }
    free(searcher.trials);
    return (WeightSearch){first, searcher.best};
}
