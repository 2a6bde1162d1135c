#include "src/train/origin.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/log.h"
#include "dist/world.h"
#include "model/initial_weights.h"
#include "src/corpus/references.h"
#include "src/corpus/resumed_data.h"
#include "src/corpus/storage.h"
#include "src/engine/state_transfer.h"
#include "src/settings/changes.h"
#include "src/store/newest_checkpoint.h"
#include "src/store/pretrained.h"
#include "src/store/validation_setup.h"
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
        if (!find_model_folder(run->resume_from, &origin->checkpoint, error) ||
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
    const int64_t update = origin->state.progress.update;
    if (origin->is_own)
        keep_kept_checkpoints(settings, &origin->state.settings);
    if (giver_of(settings, "model.normalize_epsilon") == NOT_GIVEN)
        settings->model.normalize_epsilon = origin->state.settings.model.normalize_epsilon;
    if (settings->model.error_rate == RANK_AUTO)
        settings->model.error_rate = origin->state.settings.model.error_rate;
    if (!keeps_initial_model(origin->state.settings.run.init, settings->run.init, error) ||
        !settings_allow_resume(&origin->state.settings, settings, error))
        return FAIL_IN(error, "%s", origin->checkpoint);
    const OptimizerSettings *before = &origin->state.settings.optimizer, *now = &settings->optimizer;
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
    origin->progress = origin->state.progress;
    origin->validation = origin->state.validation;
    origin->running = origin->state.running;
    origin->precision = origin->state.precision;
    return true;
}

/* Tells the other ranks what the leader has found. */
static bool share_progress(Origin *origin, bool ok, Error *error) {
    if (!world_agree(ok, error))
        return false;
    world_broadcast(&origin->progress, sizeof origin->progress);
    world_broadcast(&origin->validation, sizeof origin->validation);
    world_broadcast(&origin->running, sizeof origin->running);
    world_broadcast(&origin->precision, sizeof origin->precision);
    return true;
}

bool origin_find(Origin *origin, Settings *settings, const RunFolder *folder, Error *error) {
    bool ok = !is_leader() || find_checkpoint(origin, &settings->run, folder, error);
    if (ok && origin->checkpoint)
        ok = accept_checkpoint(origin, settings, error);
    world_broadcast(&settings->model.normalize_epsilon, sizeof settings->model.normalize_epsilon);
    world_broadcast(&settings->model.error_rate, sizeof settings->model.error_rate);
    return check_storage(error) && share_progress(origin, ok, error);
}

bool origin_open_dataset(const Origin *origin, Settings *settings, Dataset *dataset, Error *error) {
    const char *path = origin->checkpoint ? origin->checkpoint : settings->run.init;
    const bool may_have_head = is_leader() && *path && is_recogniser(&settings->model);
    Pretrained model = {0};
    const KnownHead head = {&model.vocabulary, .is_binding = origin->checkpoint != NULL};
    const bool ok = world_agree(!may_have_head || pretrained_open(path, &model, error), error) &&
                    dataset_open(dataset, settings, head, error);
    pretrained_close(&model);
    settings->model.classes = dataset->vocabulary.tokens.count;
    settings->model.blank = dataset->vocabulary.blank;
    if (ok && is_recogniser(&settings->model))
        choose_error_rate(&settings->model, &dataset->valid.clips, &dataset->vocabulary);
    return ok;
}

bool origin_match_corpus(Origin *origin, const Settings *settings, Dataset *dataset, Error *error) {
    const CheckpointState *state = &origin->state;
    const bool ok = !origin->checkpoint ||
                    resume_dataset(dataset, settings,
                                   (Split){&state->corpus, &state->settings, state->validation.fingerprint},
                                   &origin->progress.position, error);
    world_broadcast(&dataset->sampler.sync_buckets, sizeof dataset->sampler.sync_buckets);
    return share_progress(origin, ok, error);
}

void origin_match_validation(Origin *origin, const Settings *settings, const Dataset *dataset) {
    const uint64_t fingerprint = clips_fingerprint(&dataset->valid.clips);
    const CheckpointState *state = &origin->state;
    const ValidationSetup then = validation_setup(&state->settings, &state->corpus,
                                                  state->validation.fingerprint),
                          now = validation_setup(settings, &dataset->stamp, fingerprint);
    if (origin->checkpoint && !are_comparable(then, now)) {
        log_note("%s has changed, so the search for `best` starts again; the best checkpoint from before is "
                 "kept, under "
                 "its number",
                 have_same_clips(then, now) ? "a setting of the loss" : "the validation set");
        origin->validation.most_clips = 0;
        origin->running.overfitting = (Overfitting){0};
    }
    origin->validation.fingerprint = fingerprint;
    world_broadcast(&origin->validation, sizeof origin->validation);
}

void describe_origin(const Origin *origin, const Settings *settings) {
    const OptimizerSettings *optimizer = &settings->optimizer;
    if (origin->checkpoint)
        log_info("resume   after update %" PRId64 ", from %s", origin->progress.update, origin->checkpoint);
    else
        log_info("weights  %s%s", settings->run.init[0] ? "from " : "random", settings->run.init);
    if (optimizer->schedule == SCHEDULE_LINEAR && optimizer->warmup_updates >= optimizer->max_update)
        log_note("the run ends within optimizer.warmup_updates (%" PRId64
                 "), so the learning rate never falls",
                 optimizer->warmup_updates);
}

static bool read_weights(const Origin *origin, const Settings *settings, const Dataset *dataset,
                         const Parameters *parameters, float *weights, Error *error) {
    describe_origin(origin, settings);
    if (origin->checkpoint)
        return checkpoint_read_weights(origin->checkpoint, parameters, weights, error);
    if (settings->run.init[0])
        return read_initial_model(settings, dataset->keeps_head, parameters, weights, error);
    parameters_draw(parameters, (uint64_t)settings->run.seed, weights);
    return true;
}

static float *leaders_flat_buffer(const Parameters *parameters) {
    return NEW(float, is_leader() ? parameters->length : 0);
}

static bool load_moments(const Origin *origin, const Optimizer *optimizer, float *first, Error *error) {
    float *second = leaders_flat_buffer(optimizer->parameters);
    const Snapshot snapshot = {.first_moments = first, .second_moments = second};
    const bool ok = world_agree(
        !is_leader() || checkpoint_read_moments(origin->checkpoint, optimizer->parameters, snapshot, error),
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
