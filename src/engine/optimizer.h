/* fairseq's Adam: ε is added before the bias correction, and the weight decay is decoupled. With Muon, Adam
 * takes what lies between the hidden matrices.
 *
 * Sharded, a rank has Adam's moments of its own slices alone. It steps those weights, and gathers the others.
 * Muon divides its matrices among the ranks in any case, and leaves Adam too little to be worth sharding. */
#pragma once

#include "model/model.h"
#include "src/engine/muon.h"
#include "src/settings/schedule.h"
#include "src/settings/settings.h"

/* The ranks that step one model. */
typedef struct {
    int64_t rank, ranks;
    bool shards;
} Team;

typedef struct {
    OptimizerSettings settings;
    Device *device;
    const Parameters *parameters;
    Shards shards;
    Reducer *reducer; /* needed only with several ranks */
    struct {
        Slice *items;
        int64_t count, capacity;
    } slices; /* for which this rank has Adam's moments; sharded, one for each chunk */
    Tensor first_moments, second_moments;
    Muon muon; /* without matrices, unless that is the type */
} Optimizer;

/* Before the model is allocated: pads its parameters, and plans the step. Until optimizer_allocate(), the
 * tensors serve for planning only. */
Optimizer optimizer_declare(OptimizerSettings settings, Model *model, Team team);
bool optimizer_allocate(Optimizer *optimizer, Error *error);
void optimizer_destroy(Optimizer *optimizer);

int64_t optimizer_bytes(const Optimizer *optimizer);

/* How many exchanges a step starts, at most. */
int64_t optimizer_exchanges(const Optimizer *optimizer);

/* How much of the flat buffers that update changes. Adam counts every update as a step of every tensor, so
 * the encoder starts as if its gradients had been zero. */
int64_t learning_length(const Optimizer *optimizer, int64_t updates_done);

/* Takes the gradients and totals summed over the update, adds the gradients' squares to the totals, and
 * leaves the gradients zero. If they were not finite, nothing else changes. It is collective, and
 * optimizer_await_weights() must follow if it is sharded. */
void optimizer_step(const Optimizer *optimizer, Tensor totals, int64_t updates_done);
void optimizer_await_weights(const Optimizer *optimizer, int64_t updates_done);

/* Collective, before the step. The first tensor, in backward's order, whose gradient is not finite or too
 * large to square; NULL if there is none. It is slow. */
const char *find_culprit(const Optimizer *optimizer);
