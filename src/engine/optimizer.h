/* fairseq's Adam: ε is added before the bias correction, and the weight decay is decoupled.
 *
 * Sharded, a rank has the moments of its own slices alone. It steps those weights, and gathers the others. */
#pragma once

#include "dist/reducer.h"
#include "model/parameters.h"
#include "src/settings/schedule.h"
#include "src/settings/settings.h"

typedef struct {
    OptimizerSettings settings;
    Device *device;
    const Parameters *parameters;
    Shards shards;
    Reducer *reducer; /* needed only if it is sharded */
    Tensor first_moments, second_moments;
} Optimizer;

/* The parameters must have the shards' length. */
bool optimizer_create(Optimizer *optimizer, OptimizerSettings settings, Device *device,
                      const Parameters *parameters, Shards shards, Error *error);
void optimizer_destroy(Optimizer *optimizer);

/* How much of the flat buffers that update changes. Adam counts every update as a step of every tensor, so
 * the encoder starts as if its gradients had been zero. */
int64_t learning_length(const Optimizer *optimizer, int64_t updates_done);

/* Takes the gradients and totals summed over the update, adds the gradients' squares to the totals, and
 * leaves the gradients zero. If they were not finite, nothing else changes. Collective if it is sharded, and
 * then optimizer_await_weights() must follow. */
void optimizer_step(const Optimizer *optimizer, Tensor totals, int64_t updates_done);
void optimizer_await_weights(const Optimizer *optimizer, int64_t updates_done);

/* Collective, before the step. The first tensor, in backward's order, whose gradient is not finite or too
 * large to square; NULL if there is none. It is slow. */
const char *find_culprit(const Optimizer *optimizer);
