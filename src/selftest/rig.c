#include "src/selftest/rig.h"

#include "src/engine/shapes.h"

enum { SCORED_CLIPS = 3 };

Rig rig_create(const Settings *settings, Device *device, const BatchShape *shapes, int64_t shape_count) {
    Rig rig = {.device = device, .model = model_create(&settings->model, device)};
    FeederSize size = {.batches_per_pass = max64(settings->run.batches_per_pass, 1)};
    for (int64_t i = 0; i < shape_count; i++) {
        model_plan_joined(rig.model, shapes[i], size.batches_per_pass);
        size = feeder_size(size, shapes[i], &settings->model);
    }
    rig.scored = lone_clip_shape(&settings->model, shapes[0].samples);
    rig.scored.clips = rig.scored.most_clips = SCORED_CLIPS;
    rig.scored.is_padded = true;
    size = plan_scoring_shape(rig.model, rig.scored, size);
    rig.optimizer = optimizer_declare(settings->optimizer, rig.model, (Team){.ranks = 1});
    Error error;
    if (!model_allocate(rig.model, &error) || !optimizer_allocate(&rig.optimizer, &error) ||
        !feeder_create(&rig.feeder, rig.model, size, 1, &error) ||
        !tensor_create(device, TYPE_F64, 1, TOTAL_COUNT, &rig.totals, &error))
        fatal("%s", error.message);
    return rig;
}

void rig_destroy(Rig *rig) {
    tensor_destroy(rig->device, &rig->totals);
    feeder_destroy(&rig->feeder);
    optimizer_destroy(&rig->optimizer);
    model_destroy(rig->model);
}

void rig_send(Rig *rig, const HostBatch *batch) {
    rig->device->runtime.finish(rig->device, STREAM_COMPUTE);
    feeder_send(&rig->feeder, batch);
}

Pass rig_pass(Rig *rig, const HostBatch *batch, bool training, int64_t updates_done) {
    rig_send(rig, batch);
    Pass pass = model_pass(rig->model, training, updates_done);
    pass.batches = feeder_receive(&rig->feeder);
    pass.totals = rig->totals;
    return pass;
}

void rig_totals(const Rig *rig, double totals[TOTAL_COUNT]) {
    tensor_read(rig->device, totals, rig->totals);
}

Tensor rig_tensor(const Rig *rig, DataType type, int64_t rows, int64_t cols, const void *values) {
    Tensor tensor;
    Error error;
    if (!tensor_create(rig->device, type, rows, cols, &tensor, &error))
        fatal("%s", error.message);
    if (values)
        tensor_write(rig->device, tensor, values);
    return tensor;
}
