/* The self-test's checks beyond single ops. Each returns relative errors. */
#pragma once

#include "src/selftest/cases.h"

typedef struct {
    double loss, gradient;
    bool repeats; /* a second run gave the same bits */
} UpdateErrors;

/* Two micro-batches on each device, from the same weights. In bf16 the subject is given the oracle's codes,
 * since rounding may tip a close choice. */
UpdateErrors compare_updates(const Case *test, const Settings *settings, Device *subject, Device *oracle);

/* cuDNN draws its own dropout mask, so no other device can check attention with dropout. Values that are an
 * identity matrix make the output the dropped probabilities themselves, which shows the mask. Returns the
 * worst of the errors of output and gradients under that mask, and the share of probabilities dropped. */
double check_attention_dropout(Device *device, double probability, double *dropped_share);

/* Collective. How far the reducer's sums are from exact; infinite if it cannot start. */
double check_all_reduce(Device *device, Error *error);
