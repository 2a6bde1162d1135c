#include "src/train/bench.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "dist/world.h"
#include "kernels/profile.h"
#include "model/initial_weights.h"
#include "model/objectives/registry.h"
#include "src/corpus/corpus.h"
#include "src/engine/tuning.h"
#include "src/selftest/first_use.h"
#include "src/settings/fitting.h"
#include "src/train/summary.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MIN_TIMED = 3, MAX_TIMED = 200, TIMED_SECONDS = 10 };

static int slowest_first(const void *a, const void *b) {
    return compare_doubles(&((const OpRecord *)b)->seconds, &((const OpRecord *)a)->seconds);
}

static void profile_update(Trainer *trainer, Profile *profile, int64_t updates_done, Ceilings ceilings,
                           OpRecord records[OP_COUNT]) {
    profile_start(profile);
    trainer_update(trainer, updates_done);
    profile_stop(profile, ceilings, records);
}

/* The median. The leader's clock decides for all. */
static double time_updates(Trainer *trainer, int64_t *count) {
    double seconds[MAX_TIMED], elapsed = 0;
    for (*count = 0; *count < MAX_TIMED && (*count < MIN_TIMED || elapsed < TIMED_SECONDS); ++*count) {
        const double start = clock_seconds();
        trainer_update(trainer, 1 + *count);
        seconds[*count] = clock_seconds() - start;
        elapsed += seconds[*count];
        world_broadcast(&elapsed, sizeof elapsed);
    }
    qsort(seconds, (size_t)*count, sizeof *seconds, compare_doubles);
    return (seconds[(*count - 1) / 2] + seconds[*count / 2]) / 2;
}

static void print_op(const OpRecord *op, double all_seconds, Ceilings ceilings) {
    log_info("%-28s %7" PRId64 " %10.3f %6.1f%% %10.1f %10.1f %7.0f%% %7.0f%% %10.3f", op->name, op->calls,
             1e3 * op->seconds, 100 * op->seconds / all_seconds, 1e-9 * op->flops, 1e-6 * op->bytes,
             100 * op->flops / op->seconds / ceilings.flops, 100 * op->bytes / op->seconds / ceilings.bytes,
             1e3 * op->floor_seconds);
}

static void print_heading(const char *first) {
    log_info("\n%-28s %7s %10s %7s %10s %10s %8s %8s %10s", first, "calls", "ms", "share", "GFLOP", "MB",
             "of FLOPs", "of bytes", "floor ms");
}

static void print_products(const Profile *profile, double all_seconds, Ceilings ceilings) {
    int64_t count;
    ProductRecord *products = profile_products(profile, ceilings, &count);
    qsort(products, (size_t)count, sizeof *products, slowest_first); /* each starts with its record */
    print_heading("gemm: rows x cols x depth");
    for (ProductRecord *product = products; product < products + count; product++) {
        product->record.name = product->shape;
        print_op(&product->record, all_seconds, ceilings);
    }
    free(products);
}

/* Returns how long this rank's arithmetic would take at the ceiling. */
static double print_ops(Trainer *trainer, Profile *profile, int64_t updates_done) {
    Device *device = trainer->model->device;
    Ceilings ceilings = {NAN, NAN};
    Error error;
    if (!measure_ceilings(device, &ceilings, &error))
        log_warning("no floors: %s", error.message);
    OpRecord records[OP_COUNT];
    profile_update(trainer, profile, updates_done, ceilings, records);
    qsort(records, OP_COUNT, sizeof *records, slowest_first);
    OpRecord all = {"all"};
    for (const OpRecord *op = records; op < records + OP_COUNT; op++)
        all = (OpRecord){all.name,
                         all.calls + op->calls,
                         all.seconds + op->seconds,
                         all.flops + op->flops,
                         all.bytes + op->bytes,
                         all.floor_seconds + op->floor_seconds};
    log_info("peak     %.0f GFLOP/s %s, %.0f GB/s in a copy; an op's floor is its time at those speeds",
             1e-9 * ceilings.flops,
             device->runtime.peak_flops ? "in a loop of multiply-adds" : "in a large matrix multiplication",
             1e-9 * ceilings.bytes);
    print_heading("op");
    for (const OpRecord *op = records; op < records + OP_COUNT; op++)
        if (op->calls)
            print_op(op, all.seconds, ceilings);
    print_op(&all, all.seconds, ceilings);
    print_products(profile, all.seconds, ceilings);
    log_info("%s", "");
    return all.flops / ceilings.flops;
}

void prepare_for_noise(Trainer *trainer, const Settings *settings, BatchShape shape, int64_t workers) {
    const Parameters *parameters = &trainer->model->parameters;
    float *flat = NEW(float, parameters->length);
    parameters_draw(parameters, (uint64_t)settings->run.seed, flat);
    parameters_upload(parameters, trainer->model->device, flat);
    free(flat);
    const NoiseLabels labels = shape.labels > 0 ? USUAL_LABELS : (NoiseLabels){0};
    trainer->loader = loader_start(noise_source(mask_rule(&settings->model), shape.clips, shape.samples,
                                                shape.is_padded ? &labels : NULL),
                                   workers);
}

static void run_bench(Trainer *trainer, const Settings *settings, const Hardware *hardware,
                      BatchShape shape) {
    describe_passes(settings, hardware->device, world().size, trainer->batches_per_pass);
    describe_kernels(hardware->device);
    prepare_for_noise(trainer, settings, shape, hardware->workers);

    /* One update warms up the device, and the profile too. */
    Profile *profile = profile_create(hardware->device);
    OpRecord unused[OP_COUNT];
    profile_update(trainer, profile, 0, (Ceilings){NAN, NAN}, unused);

    int64_t timed;
    const double seconds = time_updates(trainer, &timed);
    const double audio =
        (double)(settings->data.batches_per_update * shape.clips * shape.samples) / SAMPLE_RATE;
    const int64_t peak = hardware->device->runtime.peak_memory(hardware->device);
    const double least_seconds = print_ops(trainer, profile, 1 + timed);
    profile_destroy(profile);
    if (is_leader())
        json_print_line(json_pack(
            "{s:s, s:s, s:i, s:I, s:I, s:I, s:f, s:f, s:f, s:o}", "device", hardware->device->description,
            "precision", precision_name(hardware->device->precision), "ranks", world().size, "threads",
            (json_int_t)hardware->threads, "batches_per_pass", (json_int_t)trainer->batches_per_pass,
            "updates_timed", (json_int_t)timed, "seconds_per_update", seconds, "audio_seconds_per_second",
            audio / seconds, "peak_memory_mib", (double)peak / MIB, "share_of_peak_flops",
            json_number_or_null(least_seconds / seconds)));
}

static ExitStatus bench_updates(const Settings *settings, Error *error) {
    Hardware hardware;
    if (!open_for_training(&hardware, settings, error))
        return STATUS_BAD_INPUT;
    const Buckets buckets = longest_bucket(&settings->data);
    const Shapes shapes = bucket_shapes(&buckets, &settings->model);
    Model *model = model_create(&settings->model, hardware.device);
    describe_model(model);
    describe_hardware(&hardware);
    log_info("update   %" PRId64 " x %" PRId64 " clips of %g s", settings->data.batches_per_update,
             shapes.items[0].clips, settings->data.max_seconds);
    Trainer trainer;
    Tuning tuning = {0};
    const bool ok = trainer_create(&trainer, model, settings, &shapes, error) &&
                    tune_kernels(&trainer, settings, &shapes, &tuning, error);
    tuning_free(&tuning);
    if (ok)
        run_bench(&trainer, settings, &hardware, shapes.items[0]);
    trainer_destroy(&trainer);
    model_destroy(model);
    hardware_close(&hardware);
    return ok ? STATUS_OK : STATUS_BAD_INPUT;
}

/* In fine-tuning it times the updates after the freeze. Its bucket holds no clips, so no features are kept.
 */
ExitStatus bench(const Settings *settings, Error *error) {
    Settings thawed = *settings;
    fit_without_data(&thawed);
    thawed.optimizer.freeze_finetune_updates = thawed.optimizer.head_updates = 0;
    thawed.model.classes = USUAL_LABELS.classes;
    return bench_updates(&thawed, error);
}
