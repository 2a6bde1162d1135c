#include "src/train/dry_run.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/meter.h"
#include "base/outage.h"
#include "dist/world.h"
#include "model/objectives/registry.h"
#include "src/corpus/dataset_summary.h"
#include "src/corpus/pauses.h"
#include "src/corpus/storage.h"
#include "src/selftest/first_use.h"
#include "src/settings/fitting.h"
#include "src/train/corpus_report.h"
#include "src/train/duration.h"
#include "src/train/origin_data.h"
#include "src/train/run_settings.h"
#include "src/train/summary.h"

#include <stdlib.h>

/* Marks the recordings that have a damaged clip, and returns how many clips are silent. */
static int64_t verify_clips(const ClipList *clips, Corpus *owner, const Settings *settings, int64_t workers,
                            PauseSample *pauses) {
    BatchRecipe recipe = batch_recipe(clips, settings);
    recipe.normalize = false;
    const int64_t samples = length_limits(&settings->data).min_samples;
    BadClips bad = bad_clips_create(clips, NULL);
    Meter meter = meter_start("decoding", clips->count, "clips");
    Loader *loader =
        loader_start(scoring_source(&recipe, samples, world().rank, world().size, NULL), workers);
    for (const HostBatch *batch; (batch = loader_next(loader));) {
        bad_clips_note(&bad, batch);
        if (pauses && !clips->are_whole && (batch->rows > 0 || batch->bad.items[0].problem == AUDIO_SILENT))
            sample_if_chosen(pauses, clips, batch->clips[0], batch->whole_clip);
        meter_show(&meter, batch->clips[0]);
    }
    loader_stop(loader);
    meter_stop();

    const int64_t silent = bad_clips_skip_recordings(&bad, owner->recordings);
    bad_clips_destroy(&bad);
    return silent;
}

static bool verify_dataset(Dataset *dataset, const Settings *settings, int64_t workers, PauseSample *pauses,
                           json_t *json, Error *error) {
    Corpus *train = &dataset->train, *valid = settings->data.valid[0] ? &dataset->valid : train;
    const double start = clock_seconds(),
                 audio = 3600 * (hours_of(&train->clips) + hours_of(&dataset->valid.clips));
    const int64_t silent = verify_clips(&train->clips, train, settings, workers, pauses) +
                           verify_clips(&dataset->valid.clips, valid, settings, workers, NULL);
    if (!check_storage(error))
        return false;
    log_info("decoded  every clip, at %.0f audio s/s on %d thread%s; %s silent, which training skips",
             audio / (clock_seconds() - start), (int)workers * world().size, plural(workers * world().size),
             with_commas(silent).chars);
    json_object_set_new(json, "silent_clips", json_integer(silent));
    return corpus_check(train, &settings->data, error);
}

static void report_dataset(const Dataset *dataset, const Settings *settings, int64_t ranks, json_t *json) {
    describe_dataset(dataset, settings, ranks, true);
    const EpochFigures epoch = epoch_figures(dataset);
    const double epochs = (double)settings->optimizer.max_update / epoch.updates;
    const double budget = settings->data.batch_seconds * (double)settings->data.batches_per_update;
    log_info("recipe   this config allows %s of audio per update and gets %.0f%% of it; the paper's %s",
             as_duration(budget).chars, 100 * epoch.seconds_per_update / budget,
             needs_of(&settings->model).targets != TARGETS_NONE ? "fine-tuning allows 26.7 min"
                                                                : "BASE allows 1.6 h, and LARGE 2.7 h");
    log_info("run      %s updates, %.1f epochs", with_commas(settings->optimizer.max_update).chars, epochs);

    const ProblemTally train = tally_files(dataset->train.recordings, dataset->train.count);
    const double held_out = settings->data.valid[0] ? 0 : hours_of(&dataset->valid.clips);
    json_object_update_new(
        json,
        json_pack("{s:I, s:I, s:f, s:f, s:f, s:f, s:f, s:f, s:f}", "files_used",
                  (json_int_t)train.by_problem[AUDIO_OK], "files_skipped", (json_int_t)train.skipped, "hours",
                  dataset->stamp.hours + held_out, "train_hours", dataset->stamp.hours, "valid_hours",
                  hours_of(&dataset->valid.clips), "audio_seconds_per_update", epoch.seconds_per_update,
                  "audio_seconds_allowed", budget, "cropped_share", epoch.cropped_share, "passes", epochs));
}

typedef struct {
    Settings *settings;
    DryRunOptions options;
    Hardware hardware;
    RunFolder folder;
    Origin origin;
    Dataset dataset;
    PauseSample pauses; /* from --verify */
    json_t *figures;

    bool would_start;
    Error refusal; /* the first reason why not */
} DryRun;

static int64_t joined_before(const DryRun *run) {
    Tuning tuning = origin_tuning(&run->origin, run->settings, run->hardware.device);
    const int64_t count = tuning.batches_per_pass;
    tuning_free(&tuning);
    return count;
}

/* Returns whether the run fits in memory. */
static bool report_needs(DryRun *run, const Dataset *dataset, Error *shortage) {
    const Settings *settings = run->settings;
    const Cards cards = run->options.cards;
    Model *model = model_create(&settings->model, run->hardware.device);
    const int64_t parameters = model->parameters.count,
                  stored_values = checkpoint_values(&model->parameters, settings->optimizer.type);
    describe_model(model);
    model_destroy(model);
    json_object_set_new(run->figures, "parameters", json_integer(parameters));
    if (dataset) {
        const Circumstances circumstances = {dataset->train.count, cards.count ? cards.count : world().size,
                                             dataset->valid.clips.count > 0,
                                             !cards.count && run->hardware.device->is_host};
        report_dataset(dataset, settings, circumstances.ranks, run->figures);
        json_object_set_new(run->figures, "chosen", describe_settings(&run->origin, settings, circumstances));
    }
    if (!cards.count)
        describe_hardware(&run->hardware);
    const bool fits = cards.count ? report_memory_on_cards(settings, dataset, cards, run->figures, shortage)
                                  : report_memory_here(settings, dataset, &run->hardware, joined_before(run),
                                                       run->figures, shortage);
    report_disk(settings, stored_values, run->figures);
    report_arithmetic(settings, dataset, cards.count > 0, run->figures);
    if (fits && !cards.count && run->would_start)
        report_duration(settings, dataset, &run->hardware, run->origin.progress.update, run->figures);
    json_object_set_new(run->figures, "fits", json_boolean(fits));
    return fits;
}

/* Cards that are only described are not looked for. */
static bool open_hardware(DryRun *run, Error *error) {
    Settings here = *run->settings;
    if (run->options.cards.count) {
        here.run.device = DEVICE_CPU;
        here.run.precision = PRECISION_AUTO;
    }
    if (!hardware_open(&run->hardware, &here, error))
        return false;
    Error cause;
    const bool is_fit =
        check_first_use(&run->hardware, &here, &cause) && refuse_idle_card(&run->hardware, &cause);
    if (run->would_start && !is_fit) {
        run->would_start = false;
        run->refusal = cause;
    }
    return true;
}

static bool accepts_folder(DryRun *run) {
    return world_agree(!is_leader() || run_folder_could_be_claimed(&run->folder, &run->refusal),
                       &run->refusal) &&
           origin_find(&run->origin, run->settings, &run->folder, &run->refusal);
}

/* The corpus is worth a report even if run.dir holds a run that these settings do not suit. */
static bool open_data(DryRun *run, Error *error) {
    Dataset *dataset = &run->dataset;
    if (!run->would_start)
        origin_forget(&run->origin, run->settings);
    if (!origin_open_dataset(&run->origin, run->settings, dataset, error) ||
        (run->options.verify &&
         !verify_dataset(dataset, run->settings, run->hardware.threads, &run->pauses, run->figures, error)))
        return false;
    warn_of_skipped_files(&dataset->train, NULL);
    warn_of_skipped_files(&dataset->valid, NULL);
    run->would_start =
        run->would_start && origin_match_corpus(&run->origin, run->settings, dataset, &run->refusal);
    return true;
}

/* Cards can be planned for before there is a corpus. */
static void do_without_data(DryRun *run) {
    run->settings->model.classes = USUAL_LABELS.classes;
    fit_without_data(run->settings);
    log_note("data.train is not set, so this plan is for clips of data.max_seconds");
    run->would_start = run->would_start && require_corpus(run->settings, &run->refusal);
}

static void report_run(DryRun *run, const Dataset *dataset) {
    Error shortage;
    const bool fits = report_needs(run, dataset, &shortage);
    if (run->would_start)
        describe_origin(&run->origin, run->settings);
    else
        log_warning("this would be refused: %s", run->refusal.message);
    if (run->would_start && !fits) {
        run->would_start = false;
        run->refusal = shortage;
    }
    if (dataset && !has_whole_clips(dataset))
        report_pauses(&dataset->train.clips, run->pauses, run->figures);
    if (dataset)
        report_corpus(dataset, &run->settings->data, run->figures);
}

static void report_verdict(const DryRun *run, const StringList *warnings) {
    if (run->would_start)
        log_info("verdict  the real command would start");
    else
        log_info("verdict  the real command would be refused%s",
                 run->options.strict ? ""
                                     : "; this dry run ends with status 0, and with --strict it would be 2");
    if (!run->options.json || !is_leader())
        return;
    json_t *list = json_array();
    for (int64_t i = 0; i < warnings->count; i++)
        json_array_append_new(list, json_text(warnings->items[i]));
    json_object_update_new(run->figures,
                           json_pack("{s:b, s:o, s:I, s:o}", "would_start", run->would_start, "refusal",
                                     run->would_start ? json_null() : json_text(run->refusal.message),
                                     "resumes_after", (json_int_t)run->origin.state.progress.update,
                                     "warnings", list));
    json_print_line(json_incref(run->figures));
}

static bool rehearse(DryRun *run, const StringList *warnings, Error *error) {
    const bool has_corpus = run->settings->data.train[0];
    run->would_start = accepts_folder(run);
    if (!open_hardware(run, error) || (has_corpus && !open_data(run, error)))
        return false;
    if (!run->options.cards.count)
        resume_precision(&run->hardware, run->origin.precision);
    if (!has_corpus)
        do_without_data(run);
    report_run(run, has_corpus ? &run->dataset : NULL);
    report_verdict(run, warnings);
    return run->would_start || !run->options.strict ||
           FAIL(error, "the real command would be refused: %s", run->refusal.message);
}

ExitStatus dry_run(Settings *settings, DryRunOptions options, const StringList *warnings, Error *error) {
    DryRun run = {settings, options, .folder = run_folder_at(settings->run.dir), .figures = json_object()};
    outage_configure(settings->data.outage_patience, NULL);
    const bool ok = rehearse(&run, warnings, error);
    json_decref(run.figures);
    free(run.origin.checkpoint);
    run_folder_close(&run.folder);
    dataset_close(&run.dataset);
    hardware_close(&run.hardware);
    return ok ? STATUS_OK : STATUS_BAD_INPUT;
}
