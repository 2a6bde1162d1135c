#include "src/train/shapes.h"

#include "dist/world.h"
#include "src/corpus.h"
#include "src/feeder.h"

Shapes bucket_shapes(const Buckets *buckets, const ModelConfig *config) {
    Shapes shapes = {.count = buckets->count};
    for (int64_t i = 0; i < buckets->count; i++) {
        const Bucket *bucket = &buckets->items[i];
        const int64_t frames = frame_count(config, bucket->samples);
        shapes.items[i] =
            (BatchShape){bucket->batch_rows, bucket->samples, most_masked(mask_rule(config), frames)};
        shapes.feeder_bytes = max64(shapes.feeder_bytes, feeder_block_bytes(shapes.items[i], frames));
    }
    return shapes;
}

Buckets longest_bucket(const DataSettings *data) {
    const BucketLimits limits = bucket_limits(data);
    const int64_t samples = limits.lengths.max_samples, rows = rows_for_length(limits, samples);
    return (Buckets){.items = {{.samples = samples, .batch_rows = rows, .count = rows}}, .count = 1};
}

MemoryNeed memory_need(const ModelConfig *config, DataType compute_type, const Shapes *shapes) {
    Device measuring = {.compute_type = compute_type};
    Model *model = model_create(config, &measuring);
    for (int64_t i = 0; i < shapes->count; i++)
        model_plan(model, shapes->items[i], true);
    MemoryNeed need = {.parameters = 4 * tensor_bytes(model->parameters.master) +
                                     tensor_bytes(model->parameters.rounded),
                       .activations = model->arena.peak,
                       .audio = 2 * shapes->feeder_bytes};
    need.total = need.parameters + need.activations + need.audio;
    model_destroy(model);
    return need;
}

/* Halves the micro-batch, and then the clip, until it fits. */
static bool shrink_to_fit(DataSettings *data, const ModelConfig *config, DataType compute_type,
                          int64_t available) {
    while (data->batch_seconds > data->min_seconds) {
        data->batch_seconds = fmax(floor(data->batch_seconds / 2), data->min_seconds);
        data->max_seconds = fmin(data->max_seconds, data->batch_seconds);
        const Buckets buckets = longest_bucket(data);
        const Shapes shapes = bucket_shapes(&buckets, config);
        if (memory_need(config, compute_type, &shapes).total <= available)
            return true;
    }
    return false;
}

bool check_memory(const Settings *settings, Device *device, const Shapes *shapes, Error *error) {
    /* On a GPU, a tenth is left for the ops' scratch, NCCL's buffers and kernels that load on first use. */
    const int64_t unused = device->runtime.available_memory(device);
    const int64_t available = device->is_host ? unused / world().local_size : unused - unused / 10;
    const MemoryNeed need = memory_need(&settings->model, device->compute_type, shapes);
    if (need.total <= available)
        return true;
    DataSettings smaller = settings->data;
    if (shrink_to_fit(&smaller, &settings->model, device->compute_type, available))
        error_set(error,
                  "data.batch_seconds=%g data.max_seconds=%g would fit, and data.batches_per_update=%.0f "
                  "would keep the "
                  "audio in an update",
                  smaller.batch_seconds, smaller.max_seconds,
                  (double)smaller.batches_per_update * settings->data.batch_seconds / smaller.batch_seconds);
    else
        error_set(error, "no batch is small enough, so use a smaller model or a larger device");
    return FAIL_IN(error,
                   "a rank needs %.0f MiB (%.0f for weights, gradients and Adam, %.0f for activations), but "
                   "has %.0f on %s",
                   (double)need.total / MIB, (double)need.parameters / MIB, (double)need.activations / MIB,
                   (double)available / MIB, device->description);
}
