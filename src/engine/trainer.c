#include "src/engine/trainer.h"

#include "base/log.h"
#include "dist/world.h"

#include <inttypes.h>
#include <string.h>

enum { MARKS_A_PASS = 3, CLOSING_MARKS = 5 }; /* on an update's timeline */

static int64_t own_batches(const Trainer *trainer) {
    return trainer->share.end - trainer->share.begin;
}

static int64_t pass_count(const Trainer *trainer) {
    return ceil_div(own_batches(trainer), trainer->batches_per_pass);
}

static bool allocate_all(Trainer *trainer, const Shapes *shapes, Error *error) {
    Model *model = trainer->model;
    Device *device = model->device;
    FeederSize feeder = shapes->feeder;
    feeder.batches_per_pass = trainer->batches_per_pass;
    for (int64_t i = 0; i < shapes->count; i++)
        model_plan_joined(model, shapes->items[i], trainer->batches_per_pass);
    trainer->timeline = timeline_create(device, MARKS_A_PASS * pass_count(trainer) + CLOSING_MARKS);
    trainer->host_totals = device->runtime.allocate_pinned(device, sizeof(double[TOTAL_COUNT]));
    if (!trainer->host_totals)
        return FAIL(error, "cannot allocate pinned memory");
    return model_allocate(model, error) && optimizer_allocate(&trainer->optimizer, error) &&
           feeder_create(&trainer->feeder, model, feeder, own_batches(trainer), error) &&
           tensor_create(device, TYPE_F64, 1, TOTAL_COUNT, &trainer->totals, error);
}

static void announce_savings(const MemoryNeed *need, const Settings *settings) {
    const RunSettings *run = &settings->run;
    if (need->savings.shards && settings->optimizer.type == OPTIMIZER_MUON)
        log_note("the optimizer is sharded, as Muon always is: each rank works on its own matrices");
    else if (need->savings.shards)
        log_note("%sthe optimizer is sharded: each rank keeps 1/%d of Adam's moments",
                 run->shard_optimizer == IF_MEMORY_IS_SHORT ? "memory is short, so " : "", world().size);
    if (need->savings.recomputes && run->recompute == IF_MEMORY_IS_SHORT)
        log_note("memory is short, so the layers are computed again in the backward pass: the same results, "
                 "more slowly");
}

bool trainer_create(Trainer *trainer, Model *model, const Settings *settings, const Shapes *shapes,
                    Error *error) {
    *trainer = (Trainer){.model = model,
                         .share = share_of(settings->data.batches_per_update, world().rank, world().size)};
    const Parameters *parameters = &model->parameters;
    MemoryNeed need;
    if (!plan_memory_here(settings, model->device, shapes, &need, error))
        return false;
    announce_savings(&need, settings);
    if (need.batches_per_pass < shapes->joined_before && settings->run.batches_per_pass == AUTO)
        log_note("less memory is free than before, when a pass took %" PRId64
                 " micro-batches; that changes results only by rounding",
                 shapes->joined_before);
    trainer->batches_per_pass = need.batches_per_pass;
    model->recompute = need.savings.recomputes;
    trainer->optimizer = optimizer_declare(settings->optimizer, model,
                                           (Team){world().rank, world().size, need.savings.shards});
    const Shards shards = trainer->optimizer.shards;
    if (!world_agree(allocate_all(trainer, shapes, error), error))
        return false;
    trainer->optimizer.reducer = &trainer->reducer;
    trainer->features = feature_cache_create(model, shapes, need.batches_per_pass, need.kept_features);
    const int64_t summed = is_sharded(shards) ? shards.length : parameters->trainable;
    return reducer_create(&trainer->reducer, model->device, shards,
                          tensor_cols(parameters->gradients, 0, summed), trainer->totals,
                          settings->run.all_reduce_type == SEND_BF16 ? TYPE_BF16 : TYPE_F32,
                          optimizer_exchanges(&trainer->optimizer), error);
}

void trainer_destroy(Trainer *trainer) {
    if (!trainer->model)
        return;
    Device *device = trainer->model->device;
    loader_stop(trainer->loader);
    reducer_destroy(&trainer->reducer);
    feeder_destroy(&trainer->feeder);
    feature_cache_destroy(&trainer->features);
    optimizer_destroy(&trainer->optimizer);
    timeline_destroy(&trainer->timeline);
    tensor_destroy(device, &trainer->totals);
    if (trainer->host_totals)
        device->runtime.release_pinned(device, trainer->host_totals);
    *trainer = (Trainer){0};
}

static void send_next_batch(Trainer *trainer) {
    const HostBatch *batch = loader_next(trainer->loader);
    if (trainer->bad_clips)
        bad_clips_note(trainer->bad_clips, batch);
    trainer->is_starved = batch->rows == 0;
    if (trainer->is_starved)
        return;
    const KeptFeatures *kept =
        feature_cache_claim(&trainer->features, batch, feeder_waiting(&trainer->feeder));
    feeder_send(&trainer->feeder, batch)->kept = kept;
}

/* Puts the batches of that pass of an update on their way, unless they are. False if the loader came up
 * empty. */
static bool send_pass(Trainer *trainer, int64_t number) {
    const int64_t count = batches_in_pass(own_batches(trainer), number, trainer->batches_per_pass);
    while (feeder_waiting(&trainer->feeder) < count && !trainer->is_starved)
        send_next_batch(trainer);
    return !trainer->is_starved;
}

/* The NaN reaches every rank in the sum of the totals, and the optimizer does not step on a norm that is not
 * finite. So the ranks agree with no exchange or wait of its own. */
static void void_update(Trainer *trainer) {
    Device *device = trainer->model->device;
    double *squares = &trainer->host_totals[TOTAL_GRADIENT_SQUARES];
    *squares = NAN;
    device->runtime.upload(device, STREAM_COMPUTE,
                           tensor_cols(trainer->totals, TOTAL_GRADIENT_SQUARES, 1).data, squares,
                           sizeof *squares);
}

static void offer_gradients(void *reducer, int64_t end) {
    reducer_offer(reducer, end);
}

static void enter(Trainer *trainer, Phase phase, Pass *pass) {
    timeline_enter(&trainer->timeline, phase);
    if (trainer->inspector.call)
        trainer->inspector.call(trainer->inspector.context, phase, pass);
}

static bool accumulate_gradients(Trainer *trainer, int64_t updates_done) {
    Pass pass = model_pass(trainer->model, true, updates_done);
    pass.totals = trainer->totals;
    pass.head_only = only_head_learns(&trainer->optimizer.settings, updates_done);
    for (int64_t number = 0; number < pass_count(trainer); number++) {
        timeline_enter(&trainer->timeline, PHASE_DATA_WAIT);
        if (!send_pass(trainer, number))
            return false;
        pass.batches = feeder_receive(&trainer->feeder);
        pass.more_follow = number + 1 < pass_count(trainer);
        if (!pass.more_follow)
            pass.listener = (GradientListener){offer_gradients, &trainer->reducer};
        enter(trainer, PHASE_FORWARD, &pass);
        model_forward(trainer->model, &pass);
        enter(trainer, PHASE_BACKWARD, &pass);
        model_backward(trainer->model, &pass);
        pass.same_weights = true;
    }
    return true;
}

UpdateResult trainer_update(Trainer *trainer, int64_t updates_done) {
    Device *device = trainer->model->device;
    op_zero(device, &(ZeroOp){.output = trainer->totals});
    UpdateResult result = {.starved = !accumulate_gradients(trainer, updates_done)};
    if (result.starved)
        void_update(trainer);
    timeline_enter(&trainer->timeline, PHASE_ALL_REDUCE);
    reducer_finish(&trainer->reducer, learning_length(&trainer->optimizer, updates_done));
    enter(trainer, PHASE_OPTIMIZER, NULL);
    result.culprit = trainer->diagnose ? find_culprit(&trainer->optimizer) : NULL;
    optimizer_step(&trainer->optimizer, trainer->totals, updates_done);
    if (is_sharded(trainer->optimizer.shards))
        timeline_enter(&trainer->timeline, PHASE_ALL_REDUCE);
    optimizer_await_weights(&trainer->optimizer, updates_done);
    device->runtime.download(device, STREAM_COMPUTE, trainer->host_totals, trainer->totals.data,
                             sizeof result.totals);

    /* The next update's first pass travels while the device works on this one. If there is none, it is the
     * next that fails. */
    timeline_enter(&trainer->timeline, PHASE_DATA_WAIT);
    if (!trainer->is_last && own_batches(trainer) > 0)
        send_pass(trainer, 0);
    timeline_end(&trainer->timeline);

    device->runtime.finish(device, STREAM_COMPUTE);
    memcpy(result.totals, trainer->host_totals, sizeof result.totals);
    timeline_collect(&trainer->timeline, result.seconds);
    return result;
}
