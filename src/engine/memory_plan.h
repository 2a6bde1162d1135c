/* The memory that a rank needs, from a planning run of the model, and how to make do with less. */
#pragma once

#include "src/engine/shapes.h"

/* What a rank has. */
typedef struct {
    Device *device;
    int64_t ranks;
    int64_t available; /* bytes */
} MemoryBudget;

/* For a card that holds so many bytes and nothing else. */
MemoryBudget budget_of_card(Device *device, int64_t ranks, int64_t bytes);

typedef struct {
    bool shards, recomputes;
} Savings;

/* Bytes on the device. */
typedef struct {
    int64_t weights, gradients, moments; /* the first two with their copies in bf16 */
    int64_t activations;
    int64_t scratch; /* of a GPU's ops; for attention it grows with the square of the frames */
    int64_t other;   /* audio; on the CPU also the program, its index, and the copy from which a checkpoint is
                        written */
    int64_t total;
    int64_t snapshot; /* on the leader's host: the copy from which a checkpoint is written */
    Savings savings;
    int64_t batches_per_pass;
    int64_t kept_features; /* beyond the total: what the run takes for a frozen extractor's output */
} MemoryNeed;

/* Where memory is short and the settings allow, shards the optimizer, and if that is not enough recomputes.
 * Kept features get at most half of what is then left. If nothing had to be saved, run.batches_per_pass =
 * auto takes the rest of a GPU. Refuses a run that cannot fit, with the figures and a setting that would;
 * `need` is filled either way. */
bool plan_memory(const Settings *settings, MemoryBudget budget, const Shapes *shapes, MemoryNeed *need,
                 Error *error);

/* Collective. The same for this job, in which all ranks shard if one has to, and join equally many
 * micro-batches. */
bool plan_memory_here(const Settings *settings, Device *device, const Shapes *shapes, MemoryNeed *need,
                      Error *error);

/* Says how a rank goes through its micro-batches, unless it is one at a time on the CPU. */
void describe_passes(const Settings *settings, const Device *device, int64_t ranks, int64_t batches_per_pass);

/* The most data.batch_seconds that fit, in whole seconds, however the clips fill them; 0 if none do. */
int64_t largest_batch_seconds(const Settings *settings, MemoryBudget budget, Savings savings);

/* The settings' choices, with `auto` taken as true or as false. */
Savings savings_allowed(const Settings *settings, int64_t ranks);
Savings savings_demanded(const Settings *settings, int64_t ranks);
