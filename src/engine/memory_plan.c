#include "src/engine/memory_plan.h"

#include "base/log.h"
#include "base/machine.h"
#include "dist/world.h"
#include "src/engine/optimizer.h"

#include <inttypes.h>
#include <omp.h>

/* On the CPU, a loss over alignments keeps two floats for each frame and state of the clips that its threads
 * have. */
static int64_t path_bytes(const Shapes *shapes, const ModelConfig *config) {
    int64_t clips = 0, cells = 0;
    for (const BatchShape *shape = shapes->items; shape < shapes->items + shapes->count; shape++) {
        clips = max64(clips, shape->clips);
        cells = max64(cells, frame_count(config, shape->samples) * 2 * shape->labels);
    }
    return min64(clips, omp_get_max_threads()) * cells * 2 * type_size(TYPE_F32);
}

/* What the CPU needs beside tensors. The first two were measured. */
static int64_t host_overhead(const Shapes *shapes, const ModelConfig *config, int64_t snapshot_bytes) {
    enum { LIBRARY_CODE = 12 << 20, PACKING_OF_A_THREAD = 3 << 20, LOADED_BATCHES = 5 };
    return resident_memory() + LIBRARY_CODE + (int64_t)PACKING_OF_A_THREAD * omp_get_max_threads() +
           LOADED_BATCHES * shapes->feeder.block_bytes + path_bytes(shapes, config) +
           (is_leader() ? snapshot_bytes : 0);
}

/* Plans training on every shape, and validation. Returns the scratch that the ops want
 * for that, and leaves the device's own account of it as it was. */
static int64_t plan_shapes(Model *model, const Shapes *shapes, int64_t batches_per_pass) {
    Arena none = {0}, *scratch = model->device->scratch ? model->device->scratch : &none;
    const int64_t planned_before = scratch->peak;
    scratch->peak = 0;
    for (const BatchShape *shape = shapes->items; shape < shapes->items + shapes->count; shape++)
        model_plan_joined(model, *shape, batches_per_pass);
    plan_scoring(model, &shapes->scored);
    const int64_t wanted = scratch->peak;
    scratch->peak = planned_before;
    return wanted;
}

static MemoryNeed joined_need(const Settings *settings, MemoryBudget budget, const Shapes *shapes,
                              Savings savings, int64_t most_joined) {
    FeederSize feeder = shapes->feeder;
    feeder.batches_per_pass = batches_in_pass(largest_share(settings, budget.ranks), 0, most_joined);
    Model *model = model_create(&settings->model, budget.device);
    const Parameters *parameters = &model->parameters;
    model->recompute = savings.recomputes;
    Optimizer optimizer =
        optimizer_declare(settings->optimizer, model, (Team){0, budget.ranks, savings.shards});
    const int64_t flat = tensor_bytes(parameters->master), snapshot = 3 * flat;
    const bool sends_bf16 = budget.ranks > 1 && settings->run.all_reduce_type == SEND_BF16;
    MemoryNeed need = {.weights = flat + tensor_bytes(parameters->rounded),
                       .gradients = flat + (sends_bf16 ? flat / 2 : 0),
                       .moments = optimizer_bytes(&optimizer),
                       .scratch = plan_shapes(model, shapes, feeder.batches_per_pass),
                       .other =
                           feeder_bytes(feeder) +
                           (budget.device->is_host ? host_overhead(shapes, &model->config, snapshot) : 0),
                       .snapshot = snapshot,
                       .savings = savings,
                       .batches_per_pass = feeder.batches_per_pass};
    need.activations = model->arena.peak;
    need.total = need.weights + need.gradients + need.moments + need.activations + need.scratch + need.other;
    optimizer_destroy(&optimizer);
    model_destroy(model);
    return need;
}

/* With `auto` taken as one micro-batch in a pass. */
static MemoryNeed memory_need(const Settings *settings, MemoryBudget budget, const Shapes *shapes,
                              Savings savings) {
    return joined_need(settings, budget, shapes, savings, max64(settings->run.batches_per_pass, 1));
}

/* A micro-batch takes the most memory with the longest clips, or else with the longest that fill it. */
static bool batch_fits(const Settings *settings, MemoryBudget budget, Savings savings, double seconds) {
    DataSettings data = settings->data;
    data.batch_seconds = seconds;
    data.max_seconds = fmin(data.max_seconds, seconds);
    Buckets buckets = longest_bucket(&data);
    const int64_t rows = buckets.items[0].batch_rows + 1, samples = seconds_to_samples(seconds) / rows;
    if (samples >= samples_for_frames(&settings->model, MIN_MASKABLE_FRAMES) &&
        samples < buckets.items[0].samples)
        buckets.items[buckets.count++] = (Bucket){samples, rows_for_length(bucket_limits(&data), samples)};
    const Shapes shapes = bucket_shapes(&buckets, &settings->model);
    return memory_need(settings, budget, &shapes, savings).total <= budget.available;
}

static int64_t least_batch_seconds(const DataSettings *data) {
    return max64((int64_t)ceil(data->min_seconds), 1);
}

int64_t largest_batch_seconds(const Settings *settings, MemoryBudget budget, Savings savings) {
    Settings unlimited = *settings;
    unlimited.data.max_clips = 0;
    int64_t fits = least_batch_seconds(&settings->data), too_large = MOST_BATCH_SECONDS + 1;
    if (!batch_fits(&unlimited, budget, savings, (double)fits))
        return 0;
    while (too_large - fits > 1) {
        const int64_t middle = (fits + too_large) / 2;
        *(batch_fits(&unlimited, budget, savings, (double)middle) ? &fits : &too_large) = middle;
    }
    return fits;
}

/* By halving, since cuDNN takes seconds over each new shape. */
static void suggest_smaller_batch(const Settings *settings, MemoryBudget budget, Savings savings,
                                  Error *error) {
    const DataSettings *data = &settings->data;
    const double least = (double)least_batch_seconds(data);
    double seconds = data->batch_seconds;
    while (seconds > least) {
        seconds = fmax(floor(seconds / 2), least);
        if (!batch_fits(settings, budget, savings, seconds))
            continue;
        error_set(error,
                  "data.batch_seconds=%g data.max_seconds=%g would fit, and data.batches_per_update=%.0f "
                  "would keep the audio in an update",
                  seconds, fmin(data->max_seconds, seconds),
                  (double)data->batches_per_update * data->batch_seconds / seconds);
        return;
    }
    error_set(error,
              "no micro-batch is small enough, so use a smaller model, a larger device, or more ranks with "
              "run.shard_optimizer");
}

static int64_t keepable_bytes(const Settings *settings, const Device *device, const Shapes *shapes) {
    const ModelConfig *config = &settings->model;
    const bool keeps =
        settings->run.keep_features && needs_of(config).whole_clips && config->feature_grad_mult == 0;
    return keeps ? shapes->frames * config->conv_dim * type_size(device->compute_type) : 0;
}

/* With Muon, a rank has no use for the momenta of others. */
Savings savings_demanded(const Settings *settings, int64_t ranks) {
    const bool shards =
        settings->run.shard_optimizer == SAVE_ALWAYS || settings->optimizer.type == OPTIMIZER_MUON;
    return (Savings){ranks > 1 && shards, settings->run.recompute == SAVE_ALWAYS};
}

Savings savings_allowed(const Settings *settings, int64_t ranks) {
    const bool shards =
        settings->run.shard_optimizer != SAVE_NEVER || settings->optimizer.type == OPTIMIZER_MUON;
    return (Savings){ranks > 1 && shards, settings->run.recompute != SAVE_NEVER};
}

/* Sharding comes first, since it costs no arithmetic. */
static MemoryNeed first_need_that_fits(const Settings *settings, MemoryBudget budget, const Shapes *shapes,
                                       Savings savings) {
    const Savings allowed = savings_allowed(settings, budget.ranks);
    MemoryNeed need = memory_need(settings, budget, shapes, savings);
    if (need.total > budget.available && allowed.shards != savings.shards)
        need = memory_need(settings, budget, shapes, (Savings){allowed.shards, savings.recomputes});
    if (need.total > budget.available && allowed.recomputes != savings.recomputes)
        need = memory_need(settings, budget, shapes, allowed);
    return need;
}

static bool accept_need(const Settings *settings, MemoryBudget budget, const Shapes *shapes, MemoryNeed *need,
                        Error *error) {
    if (need->total <= budget.available) {
        need->kept_features =
            min64(keepable_bytes(settings, budget.device, shapes), (budget.available - need->total) / 2);
        return true;
    }
    if (joined_need(settings, budget, shapes, need->savings, 1).total <= budget.available)
        error_set(error, "run.batches_per_pass=auto would fit");
    else
        suggest_smaller_batch(settings, budget, need->savings, error);
    return FAIL_IN(
        error,
        "a rank needs %.0f MiB (%.0f for weights, gradients and moments, %.0f for activations), but "
        "has %.0f on %s",
        (double)need->total / MIB, (double)(need->weights + need->gradients + need->moments) / MIB,
        (double)(need->activations + need->scratch) / MIB, (double)budget.available / MIB,
        budget.device->description);
}

static bool may_join(const Settings *settings, MemoryBudget budget, Savings savings) {
    const Savings demanded = savings_demanded(settings, budget.ranks);
    return settings->run.batches_per_pass == AUTO && !budget.device->is_host &&
           savings.shards == demanded.shards && savings.recomputes == demanded.recomputes;
}

/* From the need of one micro-batch in a pass, to that of as many as fit, up to `most`. Kept features save
 * more time, so they go first, unless the run must repeat what it did before. */
static MemoryNeed join_batches(const Settings *settings, MemoryBudget budget, const Shapes *shapes,
                               MemoryNeed alone, int64_t most) {
    const int64_t room = budget.available - (shapes->joined_before ? 0 : alone.kept_features);
    int64_t count = may_join(settings, budget, alone.savings)
                        ? min64(most, 1 + (room - alone.total) / alone.activations)
                        : 1;
    while (count > 1) {
        MemoryNeed joined = joined_need(settings, budget, shapes, alone.savings, count);
        joined.kept_features = min64(alone.kept_features, budget.available - joined.total);
        if (joined.total <= room)
            return joined;
        count = joined.batches_per_pass - 1;
    }
    return alone;
}

bool plan_memory(const Settings *settings, MemoryBudget budget, const Shapes *shapes, MemoryNeed *need,
                 Error *error) {
    *need = first_need_that_fits(settings, budget, shapes, savings_demanded(settings, budget.ranks));
    if (!accept_need(settings, budget, shapes, need, error))
        return false;
    *need = join_batches(settings, budget, shapes, *need, INT64_MAX);
    return true;
}

/* A twentieth is left for NCCL's buffers and kernels that load on first use. */
static int64_t usable_on_gpu(int64_t unused) {
    return unused - unused / 20;
}

MemoryBudget budget_of_card(Device *device, int64_t ranks, int64_t bytes) {
    enum { DRIVER_AND_CONTEXT = 512 << 20 }; /* an allowance, not a measurement */
    return (MemoryBudget){device, ranks, usable_on_gpu(max64(bytes - DRIVER_AND_CONTEXT, 0))};
}

bool plan_memory_here(const Settings *settings, Device *device, const Shapes *shapes, MemoryNeed *need,
                      Error *error) {
    const int64_t unused = device->runtime.available_memory(device);
    const MemoryBudget budget = {device, world().size,
                                 device->is_host ? unused / world().local_size + resident_memory()
                                                 : usable_on_gpu(unused) / max64(device->sharing_ranks, 1)};
    const Savings demanded = savings_demanded(settings, budget.ranks);
    *need = first_need_that_fits(settings, budget, shapes, demanded);
    world_meet();
    if (world_any(need->savings.shards) && !need->savings.shards)
        *need = first_need_that_fits(settings, budget, shapes, (Savings){true, demanded.recomputes});
    if (!world_agree(accept_need(settings, budget, shapes, need, error), error))
        return false;
    const MemoryNeed alone = *need;
    *need = join_batches(settings, budget, shapes, alone,
                         shapes->joined_before ? shapes->joined_before : INT64_MAX);
    world_meet();
    const int64_t agreed = world_least(need->batches_per_pass);
    if (agreed < need->batches_per_pass)
        *need = join_batches(settings, budget, shapes, alone, agreed);
    return true;
}

void describe_passes(const Settings *settings, const Device *device, int64_t ranks,
                     int64_t batches_per_pass) {
    const int64_t share = largest_share(settings, ranks);
    if (!device->is_host || batches_per_pass > 1)
        log_info("passes   %" PRId64 " of a rank's %" PRId64 " micro-batch%s in each (run.batches_per_pass)",
                 batches_per_pass, share, share == 1 ? "" : "es");
}
