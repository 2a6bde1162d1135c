#include "src/train/origin.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/log.h"
#include "dist/world.h"
#include "model/initial_weights.h"
#include "src/corpus/storage.h"
#include "src/engine/state_transfer.h"
#include "src/monitor/contest.h"
#include "src/settings/changes.h"
#include "src/settings/fitting.h"
#include "src/store/newest_checkpoint.h"
#include "src/store/pretrained.h"
#include "src/train/initial_model.h"
#include "src/train/run_settings.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool find_checkpoint(Origin *origin, const RunSettings *run, const RunFolder *folder, Error *error) {
    const bool has_no_folder = access(folder->checkpoints, F_OK) != 0 && errno == ENOENT; /* in a dry run */
    if (!has_no_folder &&
        !find_newest_checkpoint(folder->checkpoints, &origin->checkpoint, &origin->state, error))
        return false;
    origin->is_own = origin->checkpoint != NULL;
    if (!run->resume_from[0])
        return true;
    if (!origin->is_own) {
        if (!find_model_folder(run->resume_from, TO_RESUME, &origin->checkpoint, error) ||
            !checkpoint_open(origin->checkpoint, VERIFY_ALL, &origin->state, error))
            return FAIL_IN(error, "run.resume_from");
    } else if (strcmp(run->resume_from, origin->state.settings.run.resume_from) !=
               0) { /* not just run again */
        return FAIL(error, "run.resume_from needs an empty run.dir, and %s already holds checkpoints",
                    run->dir);
    }
    return true;
}

/* A run keeps the weights that it has, so another model would be ignored. One that has only moved is fine. */
static bool keeps_initial_model(const char *before, const char *now, Error *error) {
    const bool has_moved = before[0] && access(before, F_OK) != 0;
    if (!now[0] || has_moved || is_same_file(before, now))
        return true;
    return FAIL(error,
                "run.init was %s, and cannot change on resume. To start from %s, choose another run.dir",
                before[0] ? before : "empty", now);
}

static bool accept_checkpoint(Origin *origin, Settings *settings, Error *error) {
    if (origin->is_own)
        keep_kept_checkpoints(settings, &origin->state.settings);
    if (giver_of(settings, "model.normalize_epsilon") == NOT_GIVEN)
        settings->model.normalize_epsilon = origin->state.settings.model.normalize_epsilon;
    if (settings->model.error_rate == RANK_AUTO)
        settings->model.error_rate = origin->state.settings.model.error_rate;
    if (!keeps_initial_model(origin->state.settings.run.init, settings->run.init, error) ||
        !settings_allow_resume(&origin->state.settings, settings, error))
        return FAIL_IN(error, "%s", origin->checkpoint);
    origin->progress = origin->state.progress;
    origin->validation = origin->state.validation;
    origin->running = origin->state.running;
    origin->precision = origin->state.precision;
    if (!origin->is_own) /* the best so far is in another folder */
        origin->running.contest = (Contest){0};
    return true;
}

static void note_changes(const Origin *origin, const Settings *settings) {
    const int64_t update = origin->progress.update;
    const OptimizerSettings *before = &origin->state.settings.optimizer, *now = &settings->optimizer;
    note_changed_settings(&origin->state.settings, settings);
    if (now->max_update < update)
        log_warning("optimizer.max_update is %" PRId64 ", but %" PRId64
                    " updates are already done; nothing is changed",
                    now->max_update, update);
    else if (learning_rate(before, update) != learning_rate(now, update) ||
             before->max_update != now->max_update)
        log_note("the schedule changes with it: the learning rate is now %.3g in place of %.3g, and %s "
                 "at update %" PRId64,
                 learning_rate(now, update), learning_rate(before, update),
                 now->schedule == SCHEDULE_LINEAR ? "reaches 0" : "is lowest", now->max_update);
}

void settle_settings(const Origin *origin, Settings *settings) {
    if (is_leader())
        correct_settings(settings, settings_before(origin));
    if (origin->checkpoint)
        note_changes(origin, settings);
    world_broadcast(settings, sizeof *settings);
}

bool share_progress(Origin *origin, bool ok, Error *error) {
    if (!world_agree(ok, error))
        return false;
    world_broadcast(&origin->progress, sizeof origin->progress);
    world_broadcast(&origin->validation, sizeof origin->validation);
    world_broadcast(&origin->running, sizeof origin->running);
    world_broadcast(&origin->precision, sizeof origin->precision);
    return true;
}

/* A run that has stopped early is given other data or another schedule in the hope of more progress. */
static void renew_patience(Origin *origin, const Settings *now) {
    const Settings *before = &origin->state.settings;
    if (is_out_of_patience(&origin->running.contest, now) &&
        (strcmp(now->data.train, before->data.train) != 0 ||
         strcmp(now->data.valid, before->data.valid) != 0 ||
         now->optimizer.max_update != before->optimizer.max_update ||
         now->optimizer.lr != before->optimizer.lr))
        origin->running.contest.stale = 0;
}

bool origin_find(Origin *origin, Settings *settings, const RunFolder *folder, Error *error) {
    bool ok = !is_leader() || find_checkpoint(origin, &settings->run, folder, error);
    if (ok && origin->checkpoint)
        ok = accept_checkpoint(origin, settings, error);
    origin->asked = *settings;
    if (ok && is_leader())
        fit_before_data(settings, settings_before(origin));
    if (ok && origin->checkpoint)
        renew_patience(origin, settings);
    if (!check_storage(error) || !share_progress(origin, ok, error))
        return false;
    world_broadcast(settings, sizeof *settings);
    origin->is_settled = world_any(origin->checkpoint) && settings->optimizer.max_update != AUTO;
    if (origin->is_settled)
        settle_settings(origin, settings);
    return true;
}

void origin_forget(Origin *origin, Settings *settings) {
    free(origin->checkpoint);
    origin->checkpoint = NULL;
    origin->is_own = false;
    origin->asked = *settings;
    fit_before_data(settings, NULL);
    world_broadcast(settings, sizeof *settings);
}

json_t *describe_settings(const Origin *origin, const Settings *settings, Circumstances circumstances) {
    warn_of_idle_settings(&origin->asked, settings, settings_before(origin), circumstances);
    return origin->checkpoint ? json_object() : describe_choices(&origin->asked, settings);
}

void describe_origin(const Origin *origin, const Settings *settings) {
    const OptimizerSettings *optimizer = &settings->optimizer;
    if (origin->checkpoint)
        log_info("resume   after update %" PRId64 ", from %s", origin->progress.update, origin->checkpoint);
    else
        log_info("weights  %s%s", settings->run.init[0] ? "from " : "random", settings->run.init);
    if (only_head_learns(optimizer, optimizer->max_update - 1))
        log_info("stages   only the head learns, in all of this run");
    else if (only_head_learns(optimizer, origin->progress.update))
        log_info("stages   only the head learns until update %" PRId64 ", and then the encoder too",
                 thaw_of(optimizer));
}

static bool read_weights(const Origin *origin, const Settings *settings, const Dataset *dataset,
                         const Parameters *parameters, float *weights, Error *error) {
    describe_origin(origin, settings);
    if (origin->checkpoint)
        return checkpoint_read_weights(origin->checkpoint, parameters, weights, error);
    if (settings->run.init[0])
        return read_initial_model(settings, dataset->head.is_kept, parameters, weights, error);
    parameters_draw(parameters, (uint64_t)settings->run.seed, weights);
    return true;
}

static float *leaders_flat_buffer(const Parameters *parameters) {
    return NEW(float, is_leader() ? parameters->length : 0);
}

static bool load_moments(const Origin *origin, const Optimizer *optimizer, float *first, Error *error) {
    float *second = leaders_flat_buffer(optimizer->parameters);
    const Snapshot snapshot = {.first_moments = first, .second_moments = second};
    const bool ok =
        world_agree(!is_leader() || checkpoint_read_moments(origin->checkpoint, optimizer->parameters,
                                                            optimizer->settings.type, snapshot, error),
                    error);
    if (ok)
        import_moments(optimizer, first, second);
    free(second);
    return ok;
}

bool origin_load(const Origin *origin, const Settings *settings, const Dataset *dataset, Trainer *trainer,
                 Error *error) {
    const Parameters *parameters = &trainer->model->parameters;
    float *flat = leaders_flat_buffer(parameters);
    bool ok =
        world_agree(!is_leader() || read_weights(origin, settings, dataset, parameters, flat, error), error);
    if (ok) {
        import_weights(&trainer->optimizer, flat);
        ok = origin->progress.update == 0 || load_moments(origin, &trainer->optimizer, flat, error);
    }
    free(flat);
    return ok;
}

Tuning origin_tuning(const Origin *origin, const Settings *settings, const Device *device) {
    char *path = origin->checkpoint ? tuning_beside(origin->checkpoint) : NULL;
    const Tuning tuning = tuning_read(path, settings, device);
    free(path);
    return tuning;
}
