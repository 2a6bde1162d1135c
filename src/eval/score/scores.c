#include "src/eval/score/scores.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/meter.h"
#include "dist/world.h"
#include "src/eval/frozen_model.h"
#include "src/eval/score/layer_ranks.h"
#include "src/eval/score/scorecard.h"
#include "src/eval/whole_recordings.h"

#include <stdlib.h>
#include <string.h>

/* ---- The task: which clips, and how they are masked ---- */

/* A published model's config holds masks for fine-tuning, and no audio. It takes both from `guide`. */
static bool set_task(Scorecard *card, const Settings *guide, const Request *request, Error *error) {
    Settings *own = &card->settings;
    *own = card->source.state.settings;
    if (!card->source.trained_here) {
        own->data = guide->data;
        own->model.mask_prob = guide->model.mask_prob;
        own->model.mask_length = guide->model.mask_length;
        own->model.num_negatives = guide->model.num_negatives;
        own->model.cross_sample_negatives = guide->model.cross_sample_negatives;
    }
    DataSettings *data = &own->data;
    if (!request->data && card->source.trained_here)
        *data = data_of_run(own);
    if (request->max_seconds != AUTO) {
        data->batch_seconds = data->max_seconds = request->max_seconds;
        data->min_seconds = fmin(data->min_seconds, data->max_seconds);
    }
    if (request->min_seconds != AUTO)
        data->min_seconds = request->min_seconds;
    data->max_bad_fraction = 1; /* every bad file is named, and the rest are scored */
    if (request->data && !settings_set(own, "data.valid", request->data, error))
        return FAIL_IN(error, "--data");
    if (!data->valid[0] && !data->train[0])
        return FAIL(error,
                    "%s was not trained here, so it has no validation set; name some audio with --data",
                    card->name);
    return settings_check(own, error) || FAIL_IN(error, "%s", card->name);
}

static bool same_clips(const DataSettings *a, const DataSettings *b) {
    const bool same_hold_out = strcmp(a->train, b->train) == 0 && a->valid_fraction == b->valid_fraction &&
                               a->valid_max_hours == b->valid_max_hours;
    return strcmp(a->valid, b->valid) == 0 && (a->valid[0] || same_hold_out) &&
           a->min_seconds == b->min_seconds && a->max_seconds == b->max_seconds;
}

static void note_differences(const Scorecard *first, const Scorecard *card) {
    const ModelConfig *a = &first->settings.model, *b = &card->settings.model;
    if (!same_clips(&first->settings.data, &card->settings.data))
        log_note("%s and %s are scored on different clips; --data, --min-seconds and --max-seconds give them "
                 "the same",
                 first->name, card->name);
    if (a->mask_prob != b->mask_prob || a->mask_length != b->mask_length || chance_bits(a) != chance_bits(b))
        log_note("%s and %s have different masks or negatives, so their losses do not compare", first->name,
                 card->name);
}

/* The guide is the first model that was trained here, or else the default recipe. */
static bool open_cards(Scorecard *cards, const Request *request, Error *error) {
    const Settings *guide = NULL;
    for (int i = 0; i < request->path_count; i++) {
        cards[i].name = request->paths[i];
        if (!world_agree(pretrained_open(cards[i].name, &cards[i].source, error), error))
            return false;
        if (!guide && cards[i].source.trained_here)
            guide = &cards[i].source.state.settings;
    }
    for (int i = 0; i < request->path_count; i++) {
        if (!set_task(&cards[i], guide ? guide : &request->settings, request, error))
            return false;
        note_differences(&cards[0], &cards[i]);
    }
    return true;
}

/* What a run skipped in its training audio is not part of its validation set, and is not named again. */
static bool open_clips(Corpus *corpus, const DataSettings *data, int64_t *files_skipped, Error *error) {
    *files_skipped = 0;
    if (data->valid[0]) {
        if (!corpus_open(corpus, data->valid, data, error))
            return false;
        warn_of_skipped_files(corpus, NULL);
        *files_skipped = count_skipped(corpus->recordings, corpus->count, data->valid);
        return true;
    }
    if (!corpus_open(corpus, data->train, data, error))
        return FAIL_IN(error, "the run's validation set (--data names other audio)");
    const ClipList held_out = corpus_hold_out(corpus, data);
    clip_list_free(&corpus->clips);
    corpus->clips = held_out;
    return held_out.count > 0 || FAIL(error, "the run held out no audio; name some with --data");
}

/* ---- Scoring ---- */

static Meter scoring_meter;

static void show_progress(int64_t done, int64_t count) {
    scoring_meter.total = count;
    meter_show(&scoring_meter, done);
}

static bool measure(Scorecard *card, Scorer *scorer, Error *error) {
    if (card->source.has_objective) {
        scoring_meter = meter_start("scoring", 0, "clips");
        card->clips = scorer_run(scorer, &card->score);
        card->dead_codes = scorer->dead_codes;
        meter_stop();
    }
    const int64_t sampled = measure_ranks(scorer, card->ranks);
    if (!card->source.has_objective)
        card->clips = sampled;
    card->clips_skipped = scorer->bad.tally.skipped;
    char *causes = describe_tally(&scorer->bad.tally);
    if (card->clips_skipped > 0)
        log_note("skipped %s clip%s: %s", with_commas(card->clips_skipped).chars, plural(card->clips_skipped),
                 causes);
    free(causes);
    return sampled > 0 || FAIL(error, "every clip to score is silent or damaged");
}

static bool score_model(Scorecard *card, const ClipList *clips, const Hardware *hardware, Error *error) {
    const Settings *settings = &card->settings;
    Scorer scorer = {
        model_create(&settings->model, hardware->device),
        {clips, mask_rule(&settings->model), card->source.normalize, card->source.normalize_epsilon},
        length_limits(&settings->data).max_samples,
        hardware->workers,
        .on_clip = show_progress};
    plan_hidden_states(scorer.model, scorer.max_samples);
    const bool ok =
        world_agree(scorer_prepare(&scorer, NULL, error) && load_weights(scorer.model, &card->source, error),
                    error) &&
        measure(card, &scorer, error);
    scorer_destroy(&scorer);
    model_destroy(scorer.model);
    return ok;
}

bool print_scores(const Request *request, Error *error) {
    const int count = request->path_count;
    Scorecard *cards = NEW(Scorecard, count);
    Hardware hardware = {0};
    Corpus corpus = {0};
    int64_t files_skipped = 0;
    bool ok = open_cards(cards, request, error) && hardware_open(&hardware, &request->settings, error);
    if (ok)
        describe_device(&hardware);
    for (Scorecard *card = cards; ok && card < cards + count; card++) {
        if (card == cards || !same_clips(&card[-1].settings.data, &card->settings.data)) {
            corpus_close(&corpus);
            ok = open_clips(&corpus, &card->settings.data, &files_skipped, error);
        }
        card->files_skipped = files_skipped;
        ok = ok && score_model(card, &corpus.clips, &hardware, error);
        if (ok && request->json && is_leader())
            print_scorecard_json(card);
    }
    if (ok && !request->json)
        print_scorecards(cards, count);
    corpus_close(&corpus);
    hardware_close(&hardware);
    for (int i = 0; i < count; i++)
        pretrained_close(&cards[i].source);
    free(cards);
    return ok;
}
