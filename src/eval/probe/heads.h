/* A linear head on each of a frozen model's wanted states: training them, and testing them. Both are
 * collective, and neither result depends on the number of ranks. */
#pragma once

#include "src/eval/probe/probe_task.h"
#include "src/recognition/error_rates.h"

/* Fails if the training set's features would not fit in memory. */
bool check_room(const ProbeTask *task, const FrozenModel *frozen, Error *error);

typedef struct {
    ErrorCounts counts[MAX_LAYERS + 1]; /* on the test set, for each wanted state */
    int64_t best;                       /* among those, as a part of the training set showed */
} ProbeResult;

/* Trains heads on the model's weights as they are now, and tests them. */
bool probe_weights(ProbeTask *task, const FrozenModel *frozen, ProbeResult *result, Error *error);
