/* Carries batches to the device: through pinned memory, on the copy stream, into one of two slots, so that
 * one pass travels while the other is computed. */
#pragma once

#include "data/batch.h"
#include "model/model.h"

typedef struct {
    Tensor memory, row_origins;
    Batches batches;
    int64_t rows; /* of its batches so far */
    Event *arrived, *used;
} FeederSlot;

typedef struct {
    int64_t block_bytes, rows; /* of the largest batch */
    int64_t batches_per_pass;
} FeederSize;

typedef struct {
    Device *device;
    const ModelConfig *config;
    char *staging; /* a ring of blocks */
    FeederSize size;
    int64_t block_count;
    FeederSlot slots[2];
    int64_t batches_sent, passes_received;
} Feeder;

/* `size`, made large enough for this shape too. Start from {0}. */
FeederSize feeder_size(FeederSize size, BatchShape shape, const ModelConfig *config);

/* Of the device's memory. */
int64_t feeder_bytes(FeederSize size);

/* The caller waits for the device, so that it is never more than `between_waits` received batches behind. */
bool feeder_create(Feeder *feeder, const Model *model, FeederSize size, int64_t between_waits, Error *error);
void feeder_destroy(Feeder *feeder);

/* Adds a batch to the next pass. Returns it, for what the caller has to add. */
Batch *feeder_send(Feeder *feeder, const HostBatch *host);

/* How many the next pass has so far. */
static inline int64_t feeder_waiting(const Feeder *feeder) {
    return feeder->slots[feeder->passes_received % 2].batches.count;
}

/* For ops queued from now until the next call. */
Batches feeder_receive(Feeder *feeder);
