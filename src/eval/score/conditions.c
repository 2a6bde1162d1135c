#include "src/eval/score/conditions.h"

#include "base/encoding.h"
#include "base/log.h"
#include "data/sources/folder.h"
#include "dist/world.h"
#include "model/files/vocabulary_files.h"
#include "src/corpus/references.h"
#include "src/corpus/resumed_data.h"
#include "src/corpus/token_kind.h"
#include "src/eval/frozen_model.h"
#include "src/store/checkpoint.h"

#include <string.h>

/* The first run of the list that has this objective, or NULL. */
static const Evaluation *find_guide(const Evaluation *evaluations, const Request *request,
                                    const Objective *objective) {
    for (const Evaluation *run = evaluations; run < evaluations + request->path_count; run++)
        if (run->source.trained_here && objective_of(&run->settings.model) == objective)
            return run;
    return NULL;
}

/* The network is still measured, as that of a pretrained model would be. */
static void set_head_aside(Evaluation *evaluation) {
    ignore_head(&evaluation->source.match);
    set_objective(&evaluation->settings.model, PRETRAINING);
}

/* A published model names no audio, and its config has no masks to be scored with. It takes both from a run
 * in the list, which is returned; or else from the default recipe. */
static const Evaluation *borrow_conditions(Evaluation *evaluation, const Evaluation *all,
                                           const Request *request) {
    Settings *own = &evaluation->settings;
    const Evaluation *guide = find_guide(all, request, objective_of(&own->model));
    if (is_recogniser(&own->model) &&
        (evaluation->source.vocabulary.tokens.count == 0 || !(guide || request->data))) {
        set_head_aside(evaluation);
        guide = NULL;
    }
    const Scoring *scoring = scoring_of(&own->model);
    guide = guide ? guide : find_guide(all, request, OBJECTIVES[PRETRAINING]);
    const Settings *from = guide ? &guide->settings : &request->settings;
    own->data = from->data;
    if (scoring->borrow_conditions)
        scoring->borrow_conditions(&own->model, &from->model, guide != NULL);
    if (scoring->borrow_conditions && !guide && has_score(evaluation))
        log_note("%s is scored with %s; if a run were in the list, its settings would be used",
                 evaluation->name, scoring->default_conditions);
    if (evaluation->source.vocabulary.kind == TOKENS_PHONES)
        own->tokens = ASKS_PHONES;
    settings_reset_unused(own);
    return guide;
}

static bool check_given_data(const Settings *settings, const char *sources, Error *error) {
    StringList paths;
    const bool ok = sources_to_score(sources, labels_wanted(settings, LABELS_ANY_TRANSCRIPTS), &paths, error);
    string_list_free(&paths);
    return world_agree(ok, error);
}

static bool set_conditions(Evaluation *evaluation, const Evaluation *all, const Request *request,
                           Error *error) {
    Settings *own = &evaluation->settings;
    const Evaluation *run =
        evaluation->source.trained_here ? evaluation : borrow_conditions(evaluation, all, request);
    if (is_recogniser(&own->model) && evaluation->source.vocabulary.tokens.count == 0)
        return FAIL(error, "%s has lost its " VOCABULARY_FILE, evaluation->source.path);
    DataSettings *data = &own->data;
    evaluation->run = run && !request->data ? &run->source : NULL;
    if (evaluation->run)
        *data = data_of_run(&run->settings);
    data->normalize = evaluation->source.normalize;
    if (request->max_seconds != AUTO) {
        data->batch_seconds = data->max_seconds = request->max_seconds;
        data->min_seconds = fmin(data->min_seconds, data->max_seconds);
    }
    if (request->min_seconds != AUTO)
        data->min_seconds = request->min_seconds;
    if (request->has_channel || request->data) /* the run's choices were made for its own audio */
        data->channel = request->settings.data.channel;
    if (request->data || request->settings.data.encoding[0])
        memcpy(data->encoding, request->settings.data.encoding, sizeof data->encoding);
    if (request->settings.data.tier[0])
        memcpy(data->tier, request->settings.data.tier, sizeof data->tier);
    if (request->data)
        data->min_speech = 0;
    data->max_bad_fraction = 1; /* every bad file is named, and the rest are scored */
    if (request->data && !(check_given_data(own, request->data, error) &&
                           settings_set(own, "data.valid", request->data, error)))
        return FAIL_IN(error, "--data");
    if (!data->valid[0] && !data->train[0])
        return FAIL(error,
                    "%s was not trained here, so it has no validation set; name some audio with --data",
                    evaluation->name);
    return settings_check(own, error) || FAIL_IN(error, "%s", evaluation->name);
}

static bool same_audio(const DataSettings *a, const DataSettings *b) {
    const bool same_hold_out = strcmp(a->train, b->train) == 0 && a->valid_fraction == b->valid_fraction &&
                               a->valid_max_hours == b->valid_max_hours;
    return a->channel == b->channel && a->min_speech == b->min_speech && strcmp(a->valid, b->valid) == 0 &&
           strcmp(a->encoding, b->encoding) == 0 && strcmp(a->tier, b->tier) == 0 &&
           (a->valid[0] || same_hold_out);
}

static bool same_lengths(const DataSettings *a, const DataSettings *b) {
    return a->min_seconds == b->min_seconds && a->max_seconds == b->max_seconds;
}

bool same_clips(const Evaluation *a, const Evaluation *b) {
    return !needs_of(&a->settings.model).whole_clips && !needs_of(&b->settings.model).whole_clips &&
           a->run == b->run && same_audio(&a->settings.data, &b->settings.data) &&
           same_lengths(&a->settings.data, &b->settings.data);
}

static void note_differences(const Evaluation *first, const Evaluation *evaluation) {
    const ModelConfig *a = &first->settings.model, *b = &evaluation->settings.model;
    const DataSettings *ours = &first->settings.data, *theirs = &evaluation->settings.data;
    if (!same_audio(ours, theirs))
        log_note("%s and %s are scored on different clips; --data gives them the same audio", first->name,
                 evaluation->name);
    if (!same_lengths(ours, theirs))
        log_note("%s is scored on clips of %g to %g s, and %s on %g to %g s; --min-seconds and --max-seconds "
                 "set both",
                 first->name, ours->min_seconds, ours->max_seconds, evaluation->name, theirs->min_seconds,
                 theirs->max_seconds);
    const char *difference =
        scoring_of(a) == scoring_of(b) && scoring_of(a)->difference ? scoring_of(a)->difference(a, b) : NULL;
    if (difference)
        log_note("%s and %s %s", first->name, evaluation->name, difference);
}

/* Collective. A run's checkpoint has its settings. Any other model starts from the defaults. */
static bool open_model(Evaluation *evaluation, Error *error) {
    const Pretrained *source = &evaluation->source;
    if (!open_on_all_ranks(evaluation->name, &evaluation->source, error))
        return false;
    CheckpointState state;
    settings_default(&state.settings);
    if (source->trained_here && !checkpoint_state_from(source->state, &state, error))
        return FAIL_IN(error, "%s/" STATE_FILE, source->path);
    evaluation->settings = state.settings;
    evaluation->settings.model = source->config;
    return true;
}

/* Published models come first, while the runs still have the settings that they were trained with. */
bool open_evaluations(Evaluation *evaluations, const Request *request, Error *error) {
    for (int i = 0; i < request->path_count; i++) {
        evaluations[i].name = request->paths[i];
        if (!open_model(&evaluations[i], error))
            return false;
    }
    for (int are_runs = 0; are_runs <= 1; are_runs++)
        for (int i = 0; i < request->path_count; i++)
            if (evaluations[i].source.trained_here == are_runs &&
                !set_conditions(&evaluations[i], evaluations, request, error))
                return false;
    for (int i = 1; i < request->path_count; i++)
        note_differences(&evaluations[0], &evaluations[i]);
    return true;
}

/* What a run skipped in its training audio is not part of its validation set, and is not named again. */
static bool find_clips(ScoredClips *scored, const Settings *settings, LabelKind transcripts, Error *error) {
    Corpus *corpus = &scored->corpus;
    if (settings->data.valid[0]) {
        if (!open_validation(corpus, settings, transcripts, error))
            return false;
        warn_of_skipped_files(corpus, NULL);
        scored->files_skipped = count_skipped(corpus->recordings, corpus->count, settings->data.valid);
        return true;
    }
    return open_training(corpus, settings, error) ||
           FAIL_IN(error, "the run's validation set (--data names other audio)");
}

/* If the checkpoint has no record of them, held-out clips are found anew, and may have moved. */
static bool keep_those_of_run(ScoredClips *scored, const Pretrained *run, const DataSettings *data,
                              Error *error) {
    ClipList *clips = &scored->corpus.clips;
    CheckpointState state;
    SplitRecord split = {0};
    const bool ok = world_agree(checkpoint_state_from(run->state, &state, error) &&
                                    (!is_leader() || checkpoint_read_split(run->path, &state, &split, error)),
                                error);
    if (ok) {
        keep_validated_clips(clips, data, &split);
        const PastData then = {&state.corpus, &state.settings, state.validation.fingerprint};
        scored->is_unclean = state.corpus.is_unclean;
        if (!state.has_split)
            scored->is_unclean |= data->valid[0]
                                      ? named_sides_overlap(then)
                                      : !is_validation_as_before(then, &scored->corpus, clips, data);
    }
    split_free(&split);
    return ok && (clips->count > 0 ||
                  FAIL(error, "the run held out no audio that is still there; name some with --data"));
}

bool open_clips(ScoredClips *scored, Evaluation *evaluation, Error *error) {
    const Settings *settings = &evaluation->settings;
    *scored = (ScoredClips){0};
    if (!use_encoding(settings->data.encoding, error) ||
        !find_clips(scored, settings,
                    evaluation->source.trained_here ? LABELS_TRANSCRIPTS : LABELS_ANY_TRANSCRIPTS, error) ||
        (evaluation->run && !keep_those_of_run(scored, evaluation->run, &settings->data, error)))
        return false;
    if (scored->corpus.labels) {
        Vocabulary *vocabulary = &evaluation->source.vocabulary;
        extend_spelling(vocabulary, settings->data.verbatim, settings->data.keep);
        notice_phones(vocabulary, scored->corpus.recordings, scored->corpus.count);
        evaluation->has_no_loss = label_scored_clips(&scored->corpus, settings, vocabulary) == 0;
        evaluation->settings.model.error_rate = RANK_AUTO; /* so that all models have the same rows */
        choose_error_rate(&evaluation->settings.model, &scored->corpus.clips, vocabulary);
    } else if (is_recogniser(&settings->model)) {
        set_head_aside(evaluation);
    }
    return true;
}

void judge_cleanness(Evaluation *evaluation, const ScoredClips *scored) {
    evaluation->is_unclean = scored->is_unclean && evaluation->source.trained_here;
    if (evaluation->is_unclean)
        log_warning("%s " TRAINED_ON_VALIDATION ", so its score may be too good; --data names other audio",
                    evaluation->name);
}
