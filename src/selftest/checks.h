/* The self-test's checks beyond single ops. Each returns relative errors. */
#pragma once

#include "src/selftest/cases.h"

typedef struct {
    double loss, gradient;
    bool repeats; /* a second run gave the same bits */
} UpdateErrors;

/* Two passes on each device, from the same weights. In bf16 the subject is given the oracle's choices,
 * since rounding may tip a close one. */
UpdateErrors compare_updates(const Case *test, const Settings *settings, Device *subject, Device *oracle);

/* For a case with a frozen extractor and labels: the features when some clips are kept and the rest go in
 * other groups, against those when none is kept. */
double kept_features_error(const Case *test, const Settings *settings, Device *device);

typedef struct {
    double results;       /* the worst of output, log sums and gradients, under the mask that was drawn */
    double dropped_share; /* its distance from the probability */
    double
        overlap; /* beyond chance, with the mask of another clip, head, layer, micro-batch, update or seed */
} AttentionErrors;

/* cuDNN on sm_80 and sm_90 may round the probability to a multiple of 1/256; the rest is five deviations at a
 * probability of 0.1. An overlap of 0.1 is over six. */
#define DROPPED_SHARE_LIMIT (1.0 / 256 + 0.0043)
#define OVERLAP_LIMIT 0.1

/* Attention on clips of unequal length, 64 and 192 frames among them, against plain loops. */
AttentionErrors check_attention(Device *device, float dropout);

/* The clips are the first of these kinds: whole, with one alignment, with none, with no labels, and one that
 * counts for nothing. */
enum { KINDS_OF_CTC_CLIP = 5 };

typedef struct {
    int64_t clips, frames, classes, labels;
} CtcSizes;

/* The first has more classes and labels than a warp takes at once; the second more states than a block does;
 * and the third more than shared memory holds. */
#define CTC_OF_EVERY_KIND ((CtcSizes){KINDS_OF_CTC_CLIP, 75, 259, 35})
#define CTC_OF_A_MINUTE ((CtcSizes){1, 3000, 5000, 900})
#define CTC_PAST_SHARED_MEMORY ((CtcSizes){2, 2600, 8, 1290})

typedef struct {
    double results; /* the worst of the totals and the gradient */
    double scoring; /* of the totals without a gradient, against the subject's own with one */
} CtcErrors;

CtcErrors check_ctc(CtcSizes sizes, Device *subject, Device *oracle);

typedef struct {
    double sums;  /* how far they are from exact */
    bool repeats; /* sums that need rounding gave the deterministic */
} AllReduceErrors;

/* With one rank, each kind of exchange must leave so many values as they are. */
bool check_lone_exchanges(Device *device, int64_t count, double *change, Error *error);

/* Collective. Sums gradients through the reducer, by all-reduce or by reduce-scatter and all-gather. */
bool check_all_reduce(Device *device, DataType sent_type, Shards shards, AllReduceErrors *errors,
                      Error *error);
