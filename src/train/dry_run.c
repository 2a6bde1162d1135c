#include "src/train/dry_run.h"

#include "base/alloc.h"
#include "base/log.h"
#include "dist/world.h"
#include "src/train/run.h"

#include <inttypes.h>
#include <stdlib.h>

/* Marks the recordings that have a damaged clip, and returns how many clips are silent. */
static int64_t verify_clips(const ClipList *clips, Recordings *recordings, const Settings *settings,
                            int64_t workers) {
    const BatchRecipe recipe = batch_recipe(clips, settings);
    const int64_t samples = length_limits(&settings->data).min_samples;
    BadClips bad = bad_clips_create(clips, NULL);
    Loader *loader = loader_start(scoring_source(&recipe, samples, world().rank, world().size), workers);
    for (const HostBatch *batch; (batch = loader_next(loader));)
        bad_clips_note(&bad, batch);
    loader_stop(loader);

    int64_t count, silent = 0;
    BadClip *all = world_concatenate(bad.fresh, bad.fresh_count, sizeof *all, &count);
    for (int64_t i = 0; i < count; i++) {
        if (all[i].problem == AUDIO_SILENT)
            silent++;
        else
            recordings->lengths[clips->items[all[i].clip].recording] = -(int64_t)all[i].problem;
    }
    free(all);
    bad_clips_destroy(&bad);
    return silent;
}

static void verify_dataset(Dataset *dataset, const Settings *settings, int64_t workers) {
    Recordings *train = &dataset->train.recordings;
    Recordings *valid = settings->data.valid[0] ? &dataset->valid.recordings : train;
    const int64_t silent = verify_clips(&dataset->train.clips, train, settings, workers) +
                           verify_clips(&dataset->valid.clips, valid, settings, workers);
    dataset->stamp.files = tally_files(train).by_problem[AUDIO_OK];
    log_info("decoded  every clip; %s silent, which training passes over", with_commas(silent).chars);
}

static json_t *describe_buckets(const Buckets *buckets) {
    json_t *list = json_array();
    log_info("\n%10s %10s %14s", "seconds", "clips", "a micro-batch");
    for (const Bucket *bucket = buckets->items; bucket < buckets->items + buckets->count; bucket++) {
        const double seconds = (double)bucket->samples / SAMPLE_RATE;
        log_info("%10.2f %10s %14" PRId64, seconds, with_commas(bucket->count).chars, bucket->batch_rows);
        json_array_append_new(list, json_pack("{s:f, s:I, s:I}", "seconds", seconds, "clips",
                                              (json_int_t)bucket->count, "clips_per_batch",
                                              (json_int_t)bucket->batch_rows));
    }
    return list;
}

static json_t *report(const Dataset *dataset, const Settings *settings, const Hardware *hardware) {
    warn_of_skipped_files(&dataset->train.recordings, NULL);
    warn_of_skipped_files(&dataset->valid.recordings, NULL);
    Model *model = model_create(&settings->model, hardware->device);
    const int64_t parameters = model->parameters.count;
    describe_model(model);
    model_destroy(model);
    describe_dataset(dataset);
    describe_hardware(hardware);

    const Shapes shapes = bucket_shapes(&dataset->buckets, &settings->model);
    MemoryNeed need;
    Error error;
    if (!plan_memory(settings, hardware->device, &shapes, &need, &error))
        log_warning("this would not fit here: %s", error.message);
    const PassFigures pass = pass_figures(dataset);
    const double passes = (double)settings->optimizer.max_update / pass.updates;
    log_info("run      %s updates, %.1f passes", with_commas(settings->optimizer.max_update).chars, passes);
    log_info("memory   %.0f MiB a rank: %.0f for weights, gradients and Adam, %.0f for activations%s",
             (double)need.total / MIB, (double)need.parameters / MIB, (double)need.activations / MIB,
             need.recompute ? " with recomputation" : "");

    const FileTally train = tally_files(&dataset->train.recordings);
    const double held_out = settings->data.valid[0] ? 0 : hours_of(&dataset->valid.clips);
    return json_pack("{s:I, s:I, s:f, s:f, s:f, s:I, s:f, s:f, s:f, s:f, s:o}", "files_used",
                     (json_int_t)train.by_problem[AUDIO_OK], "files_skipped", (json_int_t)train.skipped,
                     "hours", dataset->stamp.hours + held_out, "train_hours", dataset->stamp.hours,
                     "valid_hours", hours_of(&dataset->valid.clips), "parameters", (json_int_t)parameters,
                     "audio_seconds_per_update", pass.seconds_per_update, "cropped_share", pass.cropped_share,
                     "passes", passes, "peak_memory_mib", (double)need.total / MIB, "buckets",
                     describe_buckets(&dataset->buckets));
}

ExitStatus dry_run(const Settings *settings, bool verify, bool json, Error *error) {
    Hardware hardware;
    Dataset dataset = {0};
    const bool ok = hardware_open(&hardware, settings, error) && dataset_open(&dataset, settings, error);
    if (ok && verify)
        verify_dataset(&dataset, settings, hardware.threads);
    json_t *figures = ok ? report(&dataset, settings, &hardware) : NULL;
    if (figures && json && is_leader())
        json_print_line(figures);
    else
        json_decref(figures);
    dataset_close(&dataset);
    hardware_close(&hardware);
    return ok ? STATUS_OK : STATUS_BAD_INPUT;
}
