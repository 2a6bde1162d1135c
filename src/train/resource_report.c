#include "src/train/resource_report.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/machine.h"
#include "data/loader.h"
#include "dist/world.h"
#include "kernels/described_gpu.h"
#include "src/engine/memory_plan.h"

#include <inttypes.h>

#define GIB (1024 * MIB)

static double in_mib(int64_t bytes) {
    return (double)bytes / MIB;
}

static Buckets buckets_of(const Settings *settings, const Dataset *dataset) {
    return dataset ? dataset->buckets : longest_bucket(&settings->data);
}

static Shapes shapes_of(const Settings *settings, const Dataset *dataset, const Device *device) {
    const Buckets buckets = buckets_of(settings, dataset);
    return dataset ? dataset_shapes(dataset, settings, device) : bucket_shapes(&buckets, &settings->model);
}

/* ---- Memory ---- */

static void report_need(const MemoryNeed *need, json_t *json) {
    if (need->kept_features > 0)
        log_info("         and up to %.0f MiB for the frozen extractor's output; see run.keep_features",
                 ceil(in_mib(need->kept_features)));
    json_object_update_new(json,
                           json_pack("{s:f, s:f, s:b, s:b, s:I}", "peak_memory_mib", in_mib(need->total),
                                     "kept_features_mib", in_mib(need->kept_features), "shard_optimizer",
                                     need->savings.shards, "recompute", need->savings.recomputes,
                                     "batches_per_pass", (json_int_t)need->batches_per_pass));
}

bool report_memory_here(const Settings *settings, const Dataset *dataset, const Hardware *hardware,
                        int64_t joined_before, json_t *json, Error *error) {
    Shapes shapes = shapes_of(settings, dataset, hardware->device);
    shapes.joined_before = joined_before;
    MemoryNeed need;
    const bool fits = plan_memory_here(settings, hardware->device, &shapes, &need, error);
    if (!fits)
        log_warning("this would not fit here: %s", error->message);
    describe_kernels(hardware->device);
    describe_passes(settings, hardware->device, world().size, need.batches_per_pass);
    log_info(
        "memory   %.0f MiB per rank: %.0f for weights, gradients and moments%s, %.0f for activations%s, %.0f "
        "for the rest",
        in_mib(need.total), in_mib(need.weights + need.gradients + need.moments),
        need.savings.shards ? " (sharded)" : "", in_mib(need.activations + need.scratch),
        need.savings.recomputes ? " with recomputation" : "", in_mib(need.other));
    report_need(&need, json);
    return fits;
}

/* The printed parts are rounded so that they add up to the printed total. */
static void report_parts(const MemoryNeed *need, MemoryBudget budget, json_t *json) {
    const struct {
        const char *key, *label;
        int64_t bytes;
    } parts[] = {{"weights", "weights", need->weights},
                 {"gradients", "gradients", need->gradients},
                 {"moments", "the optimizer's moments", need->moments},
                 {"activations", "activations", need->activations},
                 {"scratch", "scratch of the kernels and libraries", need->scratch},
                 {"audio", "audio", need->other}};
    log_info("memory   %.0f MiB on each GPU, of the %.0f that a run may use:", round(in_mib(need->total)),
             in_mib(budget.available));
    json_t *by_key = json_object();
    for (int64_t i = 0, before = 0; i < COUNT_OF(parts); before += parts[i++].bytes) {
        log_info("         %7.0f %s", round(in_mib(before + parts[i].bytes)) - round(in_mib(before)),
                 parts[i].label);
        json_object_set_new(by_key, parts[i].key, json_real(in_mib(parts[i].bytes)));
    }
    json_object_update_new(json, json_pack("{s:f, s:o, s:f}", "device_memory_mib", in_mib(need->total),
                                           "device_memory_parts_mib", by_key, "device_memory_available_mib",
                                           in_mib(budget.available)));
}

static void report_largest_batch(const Settings *settings, MemoryBudget budget, json_t *json) {
    const Savings allowed = savings_allowed(settings, budget.ranks);
    const int64_t largest = largest_batch_seconds(settings, budget, allowed),
                  at_full_speed =
                      largest_batch_seconds(settings, budget, (Savings){.shards = allowed.shards});
    if (largest == 0)
        log_info("batch    no micro-batch fits");
    else if (!allowed.recomputes)
        log_info("batch    the largest micro-batch that fits is data.batch_seconds=%" PRId64, largest);
    else
        log_info("batch    the largest micro-batch that fits is data.batch_seconds=%" PRId64 ", or %" PRId64
                 " without recomputation",
                 largest, at_full_speed);
    json_object_update_new(json,
                           json_pack("{s:I, s:I}", "largest_batch_seconds", (json_int_t)largest,
                                     "largest_batch_seconds_without_recompute", (json_int_t)at_full_speed));
}

/* The program and its index are as large as in this process. Audio waits in the loader's slots, and in pinned
 * memory for a whole update. */
static void report_host_memory(const Settings *settings, const Shapes *shapes, const MemoryNeed *need,
                               Cards cards, json_t *json) {
    enum { USUAL_LOADER_SLOTS = 16 };
    const DataSettings *data = &settings->data;
    const int64_t slots = data->workers == AUTO ? USUAL_LOADER_SLOTS : 2 * data->workers + 2;
    const int64_t rank =
        resident_memory() +
        (largest_share(settings, cards.count) + need->batches_per_pass + slots) * shapes->feeder.block_bytes;
    log_info("host     %.0f MiB per rank, and %.0f on rank 0, which copies each checkpoint; CUDA's libraries "
             "add to that",
             in_mib(rank), in_mib(rank + need->snapshot));
    json_object_update_new(json, json_pack("{s:f, s:f}", "host_memory_mib", in_mib(rank),
                                           "host_memory_rank_0_mib", in_mib(rank + need->snapshot)));
}

bool report_memory_on_cards(const Settings *settings, const Dataset *dataset, Cards cards, json_t *json,
                            Error *error) {
    Device *gpu = open_described_gpu(gpu_options(&settings->run));
    const MemoryBudget budget = budget_of_card(gpu, cards.count, (int64_t)(cards.gibibytes * GIB));
    const Shapes shapes = shapes_of(settings, dataset, gpu);
    MemoryNeed need;
    const bool fits = plan_memory(settings, budget, &shapes, &need, error);
    log_info("plan     for %" PRId64 " GPU%s of %g GiB, in %s; computed, not measured", cards.count,
             plural(cards.count), cards.gibibytes, precision_name(gpu->precision));
    report_parts(&need, budget, json);
    report_need(&need, json);
    log_info("savings  the optimizer is %ssharded, and the layers are %srecomputed",
             need.savings.shards ? "" : "not ", need.savings.recomputes ? "" : "not ");
    describe_passes(settings, gpu, cards.count, need.batches_per_pass);
    report_largest_batch(settings, budget, json);
    report_host_memory(settings, &shapes, &need, cards, json);
    if (!fits)
        log_warning("this would not fit: %s", error->message);
    device_close(gpu);
    return fits;
}

/* ---- Disk ---- */

static Phrase as_size(double bytes) {
    return bytes < GIB ? phrase("%.1f MiB", bytes / MIB) : phrase("%.1f GiB", bytes / GIB);
}

void report_disk(const Settings *settings, int64_t stored_values, json_t *json) {
    const RunSettings *run = &settings->run;
    const double each = (double)(stored_values * type_size(TYPE_F32));
    const int64_t planned =
        run->save_interval_updates ? ceil_div(settings->optimizer.max_update, run->save_interval_updates) : 1;
    const int64_t most = run->keep_checkpoints ? run->keep_checkpoints + 2 : planned;
    log_info("disk     %s per checkpoint, and %s for %" PRId64 ": %s", as_size(each).chars,
             as_size(each * (double)most).chars, most,
             run->keep_checkpoints
                 ? "the newest, the best, and one that is being written"
                 : "one every run.save_interval_updates; saves by time and at stops add to that");
    json_object_update_new(
        json, json_pack("{s:f, s:f}", "checkpoint_mib", each / MIB, "disk_mib", each * (double)most / MIB));
}

/* ---- Arithmetic ---- */

Work work_of_batch(const Settings *settings, const Dataset *dataset) {
    Device *gpu = open_described_gpu(gpu_options(&settings->run));
    Model *model = model_create(&settings->model, gpu);
    const Buckets buckets = buckets_of(settings, dataset);
    Work mean = {0};
    for (const Bucket *bucket = buckets.items; bucket < buckets.items + buckets.count; bucket++) {
        const double share =
            dataset ? rows_in_epoch(bucket) / (double)bucket->batch_rows / batches_of_all(&buckets) : 1;
        const BatchShape shape = bucket_shapes(&(Buckets){{*bucket}, 1}, &settings->model).items[0];
        model_plan(model, shape, true);
        mean.flops += share * take_planned_flops(gpu);
        model_plan(model, shape, false);
        mean.forward_flops += share * take_planned_flops(gpu);
        mean.audio_seconds += share * (double)(bucket->batch_rows * bucket->samples) / SAMPLE_RATE;
    }
    model_destroy(model);
    device_close(gpu);
    return mean;
}

/* Audio seconds that one thread loads in a second, on the run's first batches. */
static double measure_loader(const Settings *settings, const Dataset *dataset) {
    enum { MOST_BATCHES = 32, MOST_SECONDS = 1 };
    const BatchRecipe recipe = batch_recipe(&dataset->train.clips, settings);
    Loader *loader =
        loader_start(training_source(&recipe, &dataset->sampler, (DataPosition){0}, (Range){0, 1}), 0);
    const double start = clock_seconds();
    int64_t samples = 0;
    for (int i = 0; i < MOST_BATCHES && clock_seconds() - start < MOST_SECONDS; i++) {
        const HostBatch *batch = loader_next(loader);
        if (batch->rows == 0)
            break;
        samples += batch->rows * batch->samples;
    }
    const double seconds = clock_seconds() - start;
    loader_stop(loader);
    return (double)samples / SAMPLE_RATE / seconds;
}

static void report_loader(double speed, Work batch, json_t *json) {
    const double fast_gpu_flops = 500e12; /* half of an H100's peak in bf16, which few runs pass */
    const double fed_flops = speed * batch.flops / batch.audio_seconds;
    const int64_t threads = (int64_t)ceil(fast_gpu_flops / fed_flops);
    log_info("loader   a thread loads %.0f audio s/s here, which feeds %.3g TFLOP/s; a GPU that sustains "
             "%.0f needs "
             "%" PRId64 " thread%s (data.workers)",
             speed, 1e-12 * fed_flops, 1e-12 * fast_gpu_flops, threads, plural(threads));
    json_object_update_new(json, json_pack("{s:f, s:I}", "loader_audio_seconds_per_second", speed,
                                           "loader_threads", (json_int_t)threads));
}

void report_arithmetic(const Settings *settings, const Dataset *dataset, bool times_loader, json_t *json) {
    const Work batch = work_of_batch(settings, dataset);
    const double update = batch.flops * (double)settings->data.batches_per_update,
                 run = update * (double)settings->optimizer.max_update;
    log_info("compute  %.3g FLOP per update and %.3g in the run, without layerdrop and recomputation", update,
             run);
    json_object_update_new(json, json_pack("{s:f, s:f}", "flop_per_update", update, "total_flop", run));
    const double speed = times_loader && dataset ? measure_loader(settings, dataset) : 0;
    if (speed > 0)
        report_loader(speed, batch, json);
}
