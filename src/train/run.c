#include "src/train/run.h"

#include "base/activity.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/outage.h"
#include "dist/world.h"
#include "src/corpus/dataset_summary.h"
#include "src/corpus/storage.h"
#include "src/monitor/signals.h"
#include "src/selftest/first_use.h"
#include "src/train/loop.h"
#include "src/train/origin_data.h"
#include "src/train/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static bool accept_data(Run *run, Origin *origin, const Settings *settings, Error *error) {
    Dataset *dataset = &run->dataset;
    if (!origin_match_corpus(origin, settings, dataset, error))
        return false;
    warn_of_skipped_files(&dataset->train, run->folder.skipped);
    warn_of_skipped_files(&dataset->valid, run->folder.skipped);
    run->skipped = (SkippedList){{run->folder.skipped}};
    run->bad_clips = bad_clips_create(&dataset->train.clips, &run->skipped);
    run->progress = origin->progress;
    return true;
}

static const Vocabulary *vocabulary_of(const Dataset *dataset) {
    return dataset->vocabulary.tokens.count > 0 ? &dataset->vocabulary : NULL;
}

static bool build_model(Run *run, const Origin *origin, Error *error) {
    const Settings *settings = run->settings;
    Shapes shapes = dataset_shapes(&run->dataset, settings, run->hardware.device);
    run->tuning = origin_tuning(origin, settings, run->hardware.device);
    shapes.joined_before = run->tuning.batches_per_pass;
    activity_enter("setting the model up");
    run->model = model_create(&settings->model, run->hardware.device);
    describe_model(run->model);
    describe_dataset(&run->dataset, settings, world().size, false);
    const Circumstances circumstances = {run->dataset.train.count, world().size,
                                         run->dataset.valid.clips.count > 0, run->hardware.device->is_host};
    json_decref(describe_settings(origin, settings, circumstances));
    describe_hardware(&run->hardware);
    run->validation = (Validation){run->model,
                                   batch_recipe(&run->dataset.valid.clips, settings),
                                   longest_validation_clip(&run->dataset.valid.clips, settings),
                                   run->hardware.workers,
                                   shapes.scored,
                                   .should_stop = is_told_to_stop,
                                   .decoded = {vocabulary_of(&run->dataset)}};
    if (!world_agree(validation_prepare(&run->validation, &run->skipped, error), error) ||
        !trainer_create(&run->trainer, run->model, settings, &shapes, error) ||
        !tune_kernels(&run->trainer, settings, &shapes, &run->tuning, error))
        return false;
    describe_passes(settings, run->hardware.device, world().size, run->trainer.batches_per_pass);
    describe_kernels(run->hardware.device);
    describe_ranks(&run->hardware, &run->trainer.reducer);
    const BatchRecipe recipe = batch_recipe(&run->dataset.train.clips, settings);
    run->trainer.bad_clips = &run->bad_clips;
    run->trainer.loader = loader_start(
        training_source(&recipe, &run->dataset.sampler, run->progress.position, run->trainer.share),
        run->hardware.workers);
    return true;
}

static bool load_weights(Run *run, Origin *origin, Error *error) {
    activity_enter("loading the weights");
    if (!origin_load(origin, run->settings, &run->dataset, &run->trainer, error))
        return false;
    origin_match_validation(origin, run->settings, &run->dataset);
    return world_agree(saver_create(&run->saver, &run->kept, &run->trainer.optimizer,
                                    vocabulary_of(&run->dataset), &run->dataset.split, error),
                       error);
}

static bool open_metrics(Run *run, const Origin *origin, Error *error) {
    return metrics_open(&run->metrics, &run->folder, origin->checkpoint, &origin->state, error);
}

static bool write_first_files(Run *run, const Origin *origin, Error *error) {
    log_info("folder   %s", run->folder.dir);
    return run_folder_begin(&run->folder, run->settings, origin->is_own, error) &&
           tuning_write(run->folder.tuning, &run->tuning, run->settings, run->hardware.device, error) &&
           open_metrics(run, origin, error) &&
           write_skipped_files(&run->dataset, &run->skipped, run->progress.update > 0, error);
}

/* These files do not change until all else has been found in order. */
static bool begin_writing(Run *run, const Origin *origin, Error *error) {
    activity_enter("writing the run folder");
    const bool ok = !is_leader() || write_first_files(run, origin, error);
    return check_storage(error) && world_agree(ok, error);
}

static bool owes_validation(const Origin *origin, const Settings *settings) {
    return origin->validation.is_owed && origin->progress.update <= settings->optimizer.max_update;
}

static bool is_finished(const Origin *origin, const Settings *settings) {
    return settings->optimizer.max_update != AUTO &&
           has_ended(settings, origin->progress.update, &origin->running.contest) &&
           !owes_validation(origin, settings);
}

static bool has_nothing_to_do(const Origin *origin, const Settings *settings) {
    return is_finished(origin, settings) ||
           (settings->optimizer.max_update != AUTO && origin->progress.update >= last_update(settings) &&
            !owes_validation(origin, settings));
}

/* FINISHED goes at once, since start-up is long and may fail. A crash may have come between a checkpoint and
 * its shortcuts. */
static bool take_over_folder(Run *run, Origin *origin, Error *error) {
    activity_enter("looking for a checkpoint");
    if (!world_agree(!is_leader() || run_folder_claim(&run->folder, error), error) ||
        !origin_find(origin, run->settings, &run->folder, error))
        return false;
    if (origin->is_own)
        kept_tidy(&run->kept, origin->progress.update, 0);
    return world_agree(
        !is_leader() || is_finished(origin, run->settings) || mark_unfinished(&run->folder, error), error);
}

static bool tie_up(Run *run, const Origin *origin, Error *error) {
    const bool lacks_metrics = origin->is_own && folder_has(origin->checkpoint, UNWRITTEN_METRICS_FILE);
    return !is_finished(origin, run->settings) ||
           ((!lacks_metrics || open_metrics(run, origin, error)) && mark_finished(&run->folder, error));
}

static ExitStatus nothing_to_do(Run *run, const Origin *origin, Error *error) {
    const Settings *settings = run->settings;
    const int64_t update = origin->progress.update;
    const Phrase reason =
        update >= settings->optimizer.max_update
            ? phrase("optimizer.max_update is %" PRId64, settings->optimizer.max_update)
        : is_finished(origin, settings)
            ? phrase("validation has not improved within run.patience (%" PRId64 ")", settings->run.patience)
            : phrase("run.stop_after is %" PRId64, settings->run.stop_after);
    log_info("nothing to do: the checkpoint has %" PRId64 " updates, and %s%s", update, reason.chars,
             mention_best(&run->kept).chars);
    return world_agree(!is_leader() || tie_up(run, origin, error), error) ? STATUS_OK : STATUS_FAILED;
}

static ExitStatus status_of_refusal(const Error *error) {
    return is_storage_failure(error->cause) ? STATUS_FAILED : STATUS_BAD_INPUT;
}

static ExitStatus set_up_and_train(Run *run, Origin *origin, Settings *settings, Error *error) {
    activity_enter("opening the device");
    if (!open_for_training(&run->hardware, settings, error) || !take_over_folder(run, origin, error))
        return status_of_refusal(error);
    if (has_nothing_to_do(origin, settings) && !origin_doubts_corpus(origin, settings))
        return nothing_to_do(run, origin, error);
    resume_precision(&run->hardware, origin->precision);
    activity_enter("indexing");
    if (!origin_open_dataset(origin, settings, &run->dataset, error))
        return status_of_refusal(error);
    if (has_nothing_to_do(origin, settings))
        return origin_check_corpus(origin, settings, &run->dataset, error) ? nothing_to_do(run, origin, error)
                                                                           : STATUS_BAD_INPUT;
    if (!accept_data(run, origin, settings, error) || !build_model(run, origin, error) ||
        !load_weights(run, origin, error) || !begin_writing(run, origin, error))
        return status_of_refusal(error);
    return training_loop(run, origin, error);
}

/* A wait for storage leaves some of the job's time for the save. */
static void configure_waiting(const Settings *settings, double start_time) {
    const double limit = settings->run.time_limit, most_spare_seconds = 300;
    outage_configure(settings->data.outage_patience, is_told_to_stop);
    if (limit > 0)
        outage_set_deadline(start_time + limit - fmin(limit / 5, most_spare_seconds));
}

ExitStatus train(Settings *settings, Error *error) {
    Run run = {
        .settings = settings, .folder = run_folder_at(settings->run.dir), .start_time = clock_seconds()};
    Origin origin = {0};
    configure_waiting(settings, run.start_time);
    run.kept = (KeptCheckpoints){run.folder.checkpoints};
    const ExitStatus status = set_up_and_train(&run, &origin, settings, error);
    activity_enter("closing down");
    free(origin.checkpoint);
    saver_destroy(&run.saver);
    kept_destroy(&run.kept);
    tuning_free(&run.tuning);
    trainer_destroy(&run.trainer);
    validation_destroy(&run.validation);
    model_destroy(run.model);
    bad_clips_destroy(&run.bad_clips);
    skipped_list_close(&run.skipped);
    dataset_close(&run.dataset);
    hardware_close(&run.hardware);
    metrics_close(&run.metrics);
    run_folder_close(&run.folder);
    return status;
}
