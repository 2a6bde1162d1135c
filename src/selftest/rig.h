/* The production model, feeder and optimizer on one device, stepped by hand. Failures are fatal. */
#pragma once

#include "model/objectives/registry.h"
#include "src/engine/feeder.h"
#include "src/engine/optimizer.h"

typedef struct {
    Device *device;
    Model *model;
    Optimizer optimizer;
    Feeder feeder;
    Tensor totals;
    BatchShape scored;
} Rig;

/* It can train on the shapes, up to run.batches_per_pass at once, and score a padded batch of the first one's
 * length. */
Rig rig_create(const Settings *settings, Device *device, const BatchShape *shapes, int64_t shape_count);
void rig_destroy(Rig *rig);

/* Sends a batch to the device, for the next pass. */
void rig_send(Rig *rig, const HostBatch *batch);

/* The same for the last batch of a pass, which it returns, not yet run. */
Pass rig_pass(Rig *rig, const HostBatch *batch, bool training, int64_t updates_done);

/* Reads the totals. */
void rig_totals(const Rig *rig, double totals[TOTAL_COUNT]);

/* A tensor with these values, or zeros for NULL, which the caller destroys. */
Tensor rig_tensor(const Rig *rig, DataType type, int64_t rows, int64_t cols, const void *values);
