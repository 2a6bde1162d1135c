#include "src/train/origin.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/log.h"
#include "dist/world.h"
#include "model/initial_weights.h"
#include "src/corpus/losses.h"
#include "src/corpus/resumed_data.h"
#include "src/corpus/storage.h"
#include "src/engine/state_transfer.h"
#include "src/monitor/contest.h"
#include "src/settings/changes.h"
#include "src/settings/fitting.h"
#include "src/store/newest_checkpoint.h"
#include "src/store/pretrained.h"
#include "src/store/validation_setup.h"
#include "src/train/initial_model.h"
#include "src/train/run_settings.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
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

static const Settings *settings_before(const Origin *origin) {
    return origin->checkpoint ? &origin->state.settings : NULL;
}

/* As soon as the length of the run is known. */
static void settle(const Origin *origin, Settings *settings) {
    if (is_leader())
        correct_settings(settings, settings_before(origin));
    if (origin->checkpoint)
        note_changes(origin, settings);
    world_broadcast(settings, sizeof *settings);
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
        settle(origin, settings);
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

static bool was_changed_after(const char *path, const char *other) {
    struct stat first, second;
    return stat(path, &first) == 0 && stat(other, &second) == 0 && first.st_mtime >= second.st_mtime;
}

bool origin_doubts_corpus(const Origin *origin, const Settings *settings) {
    bool doubts = false;
    if (origin->is_own && !settings->are_of_run_folder) {
        StringList sources = split_sources(settings->data.train);
        doubts = strcmp(settings->data.train, origin->state.settings.data.train) != 0;
        for (int64_t i = 0; i < sources.count; i++)
            doubts |= was_changed_after(sources.items[i], in_folder(origin->checkpoint, STATE_FILE).chars);
        string_list_free(&sources);
    }
    return world_any(doubts);
}

static PastData past_data(const CheckpointState *state) {
    return (PastData){&state->corpus, &state->settings, state->validation.fingerprint};
}

/* Audio that the initial model has learnt with this objective cannot validate it either. To have heard it in
 * pretraining, without its transcript, is usual. */
static bool inherit_split(const char *folder, const Settings *settings, CheckpointState *state,
                          Heritage *heritage, Error *error) {
    if (!folder_has(folder, STATE_FILE) || !checkpoint_open(folder, VERIFY_STATE, state, error) ||
        objective_of(&state->settings.model) != objective_of(&settings->model))
        return true;
    state->has_split &= folder_has(folder, SPLIT_FILE);
    if (!checkpoint_read_split(folder, state, &heritage->split, error))
        return FAIL_IN(error, "run.init");
    heritage->split.history = SPLIT_IS_INHERITED;
    if (!state->has_split)
        heritage->unrecorded = past_data(state);
    return true;
}

static bool open_dataset(const Origin *origin, const Settings *settings, Dataset *dataset, Error *error) {
    Pretrained model = {0};
    CheckpointState initial;
    Heritage heritage = {{&model.vocabulary, .is_binding = origin->checkpoint != NULL}};
    bool ok = true;
    if (origin->checkpoint)
        ok = (!is_recogniser(&settings->model) || pretrained_open(origin->checkpoint, &model, error)) &&
             checkpoint_read_split(origin->checkpoint, &origin->state, &heritage.split, error);
    else if (is_leader() && settings->run.init[0])
        ok = pretrained_open(settings->run.init, &model, error) &&
             inherit_split(model.folder, settings, &initial, &heritage, error);
    ok = world_agree(ok, error);
    if (ok)
        ok = dataset_open(dataset, settings, heritage, error);
    else
        split_free(&heritage.split);
    pretrained_close(&model);
    return ok;
}

static bool is_same_corpus(const Origin *origin, const Settings *settings, const Dataset *dataset,
                           Error *error) {
    return !origin->is_own || settings->are_of_run_folder ||
           check_same_corpus(dataset, settings, past_data(&origin->state), error);
}

bool origin_open_dataset(const Origin *origin, Settings *settings, Dataset *dataset, Error *error) {
    if (!open_dataset(origin, settings, dataset, error)) {
        if (dataset->shares_no_recording) /* which explains more, as when the alphabet does not suit */
            is_same_corpus(origin, settings, dataset, error);
        return false;
    }
    settings->model.classes = dataset->vocabulary.tokens.count;
    settings->model.blank = dataset->vocabulary.blank;
    if (is_recogniser(&settings->model))
        choose_error_rate(&settings->model, &dataset->valid.clips, &dataset->vocabulary);
    const Labelled labels = {3600 * dataset->stamp.hours, head_must_learn(dataset->head)};
    fit_to_labels(settings, labels);
    dataset_arrange(dataset, settings);
    fit_to_epoch(settings, labels, epoch_figures(dataset).updates);
    if (!origin->is_settled)
        settle(origin, settings);
    return true;
}

bool origin_check_corpus(const Origin *origin, const Settings *settings, const Dataset *dataset,
                         Error *error) {
    return world_agree(is_same_corpus(origin, settings, dataset, error), error);
}

/* A run is not refused for the loss that it has had all along. */
static bool keeps_enough(const Origin *origin, const Settings *settings, const Dataset *dataset,
                         Error *error) {
    const Settings *before = settings_before(origin);
    const bool is_as_before = before && (origin->state.corpus.fingerprint == dataset->stamp.fingerprint ||
                                         (!settings_select_other_audio(before, settings) &&
                                          strcmp(before->data.train, settings->data.train) == 0));
    return is_as_before || check_dropped_share(&dataset->train, &settings->data, error);
}

bool origin_match_corpus(Origin *origin, const Settings *settings, Dataset *dataset, Error *error) {
    const bool ok =
        !is_leader() ||
        (is_same_corpus(origin, settings, dataset, error) && keeps_enough(origin, settings, dataset, error) &&
         (!origin->checkpoint ||
          resume_dataset(dataset, settings, past_data(&origin->state), &origin->progress.position, error)));
    world_broadcast(&dataset->sampler.sync_buckets, sizeof dataset->sampler.sync_buckets);
    return share_progress(origin, ok, error);
}

void origin_match_validation(Origin *origin, const Settings *settings, const Dataset *dataset) {
    const CheckpointState *state = &origin->state;
    const ValidationSetup then = validation_setup(&state->settings, &state->corpus,
                                                  state->validation.fingerprint),
                          now = validation_setup(settings, &dataset->stamp, dataset->validation);
    if (origin->checkpoint && !are_comparable(then, now)) {
        log_note("%s has changed, so the search for `best` starts again; the best checkpoint from before is "
                 "kept, under its number",
                 have_same_clips(then, now) ? "a setting of the loss" : "the validation set");
        origin->validation.most_clips = 0;
        origin->running.overfitting = (Overfitting){0};
        origin->running.contest = (Contest){0};
    }
    origin->validation.fingerprint = dataset->validation;
    world_broadcast(&origin->validation, sizeof origin->validation);
    world_broadcast(&origin->running, sizeof origin->running);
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
