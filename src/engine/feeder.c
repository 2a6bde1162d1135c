#include "src/engine/feeder.h"

#include "base/alloc.h"
#include "model/objectives/registry.h"

#include <stdlib.h>
#include <string.h>

/* A staged block ends with the origins of its rows. */
FeederSize feeder_size(FeederSize size, BatchShape shape, const ModelConfig *config) {
    Layout layout = {0};
    const int64_t rows = lay_out_batch(&layout, shape, config).row_of_frame.cols;
    layout_append(&layout, TYPE_I32, rows, 2);
    return (FeederSize){max64(size.block_bytes, layout.bytes), max64(size.rows, rows),
                        max64(size.batches_per_pass, 1)};
}

int64_t feeder_bytes(FeederSize size) {
    return 2 * size.batches_per_pass * (size.block_bytes + size.rows * (int64_t)sizeof(RowOrigin));
}

static bool create_slot(Device *device, FeederSize size, FeederSlot *slot, Error *error) {
    *slot = (FeederSlot){.batches = {NEW(Batch, size.batches_per_pass)},
                         .arrived = device->runtime.create_event(device),
                         .used = device->runtime.create_event(device)};
    const bool ok =
        tensor_create(device, TYPE_I32, size.batches_per_pass, size.block_bytes / type_size(TYPE_I32),
                      &slot->memory, error) &&
        tensor_create(device, TYPE_I32, size.batches_per_pass * size.rows, 2, &slot->row_origins, error);
    device->runtime.record(device, STREAM_COMPUTE, slot->used);
    return ok || FAIL_IN(error, "a batch of audio");
}

bool feeder_create(Feeder *feeder, const Model *model, FeederSize size, int64_t between_waits, Error *error) {
    Device *device = model->device;
    *feeder = (Feeder){.device = device,
                       .config = &model->config,
                       .size = size,
                       .block_count = device->is_host ? 1 : between_waits + size.batches_per_pass};
    const int64_t bytes = feeder->block_count * size.block_bytes;
    feeder->staging = device->runtime.allocate_pinned(device, bytes);
    if (!feeder->staging)
        return FAIL(error, "cannot allocate %.0f MiB of pinned memory for audio", (double)bytes / MIB);
    memset(feeder->staging, 0, (size_t)bytes);
    return create_slot(device, size, &feeder->slots[0], error) &&
           create_slot(device, size, &feeder->slots[1], error);
}

void feeder_destroy(Feeder *feeder) {
    Device *device = feeder->device;
    if (!device)
        return;
    device->runtime.finish(device, STREAM_COPY);
    for (int i = 0; i < 2 && feeder->slots[i].arrived; i++) {
        free(feeder->slots[i].batches.items);
        tensor_destroy(device, &feeder->slots[i].memory);
        tensor_destroy(device, &feeder->slots[i].row_origins);
        device->runtime.destroy_event(device, feeder->slots[i].arrived);
        device->runtime.destroy_event(device, feeder->slots[i].used);
    }
    if (feeder->staging)
        device->runtime.release_pinned(device, feeder->staging);
    *feeder = (Feeder){0};
}

static void fill(Tensor staged, const void *values) {
    memcpy(staged.data, values, (size_t)tensor_bytes(staged));
}

static void stage_padded(const Batch *staged, const HostBatch *host, const ModelConfig *config) {
    REQUIRE(host->channels == config->encoder_embed_dim);
    int32_t *frame_counts = staged->frame_counts.data;
    float *factors = staged->channel_factors.data;
    for (int64_t clip = 0; clip < host->rows; clip++)
        frame_counts[clip] = (int32_t)frame_count(config, host->lengths[clip]);
    for (int64_t i = 0; i < host->rows * host->channels; i++)
        factors[i] = host->channel_mask[i] ? 0 : 1;
    fill(staged->sample_counts, host->lengths);
    fill(staged->labels, host->labels);
    fill(staged->label_counts, host->label_counts);
}

static void send_origins(const Feeder *feeder, const FeederSlot *slot, Tensor staged, RandomKey key) {
    const RandomKey sibling = sibling_key(slot->batches.items->key, micro_batch_of(key));
    REQUIRE(sibling.seed == key.seed && sibling.occasion == key.occasion);
    RowOrigin *origins = staged.data;
    for (int32_t row = 0; row < staged.rows; row++)
        origins[row] = (RowOrigin){micro_batch_of(key), row};
    feeder->device->runtime.upload(feeder->device, STREAM_COPY,
                                   tensor_rows(slot->row_origins, slot->rows, staged.rows).data, origins,
                                   tensor_bytes(staged));
}

Batch *feeder_send(Feeder *feeder, const HostBatch *host) {
    const FeederSize size = feeder->size;
    const Needs needs = needs_of(feeder->config);
    const BatchShape shape = {host->rows,
                              host->samples,
                              needs.reads_only_masked ? host->masked : 0,
                              host->most_labels,
                              needs.whole_clips || host->most_rows > 0,
                              host->most_rows};
    Layout layout = {feeder->staging + feeder->batches_sent++ % feeder->block_count * size.block_bytes};
    const Batch staged = lay_out_batch(&layout, shape, feeder->config);
    const int64_t bytes = layout.bytes;
    const Tensor origins = layout_append(&layout, TYPE_I32, staged.row_of_frame.cols, 2);
    REQUIRE(feeder_waiting(feeder) < size.batches_per_pass && layout.block &&
            layout.bytes <= size.block_bytes);
    fill(staged.wave, host->wave);
    if (has_lone_clips(&staged))
        index_lone_masks(host->mask, host->frames, staged.masked, staged.frame_of_row.data,
                         staged.row_of_frame.data);
    else
        index_mask(host->mask, host->frames, staged.masked, staged.frame_of_row.data,
                   staged.row_of_frame.data);
    if (shape.is_padded)
        stage_padded(&staged, host, feeder->config);

    FeederSlot *slot = &feeder->slots[feeder->passes_received % 2];
    char *memory = tensor_rows(slot->memory, slot->batches.count, 1).data;
    Batch *batch = &slot->batches.items[slot->batches.count++];
    *batch = lay_out_batch(&(Layout){memory}, shape, feeder->config);
    batch->key = host->key;
    Device *device = feeder->device;
    device->runtime.stream_wait(device, STREAM_COPY, slot->used);
    device->runtime.upload(device, STREAM_COPY, memory, layout.block, bytes);
    if (size.batches_per_pass > 1)
        send_origins(feeder, slot, origins, host->key);
    slot->rows += origins.rows;
    device->runtime.record(device, STREAM_COPY, slot->arrived);
    return batch;
}

Batches feeder_receive(Feeder *feeder) {
    REQUIRE(feeder_waiting(feeder) > 0);
    Device *device = feeder->device;
    const FeederSlot *slot = &feeder->slots[feeder->passes_received++ % 2];
    FeederSlot *previous = &feeder->slots[feeder->passes_received % 2];
    previous->batches.count = previous->rows = 0;
    device->runtime.record(device, STREAM_COMPUTE, previous->used);
    device->runtime.stream_wait(device, STREAM_COMPUTE, slot->arrived);
    Batches batches = slot->batches;
    if (batches.count > 1)
        batches.row_origins = tensor_rows(slot->row_origins, 0, slot->rows);
    return batches;
}
