#include "src/train/origin_data.h"

#include "base/files.h"
#include "base/log.h"
#include "dist/world.h"
#include "src/corpus/losses.h"
#include "src/corpus/resumed_data.h"
#include "src/settings/changes.h"
#include "src/settings/fitting.h"
#include "src/store/pretrained.h"
#include "src/store/validation_setup.h"

#include <string.h>
#include <sys/stat.h>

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
        settle_settings(origin, settings);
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
