#include "src/eval/score/scores.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/meter.h"
#include "dist/world.h"
#include "src/eval/frozen_model.h"
#include "src/eval/score/layer_ranks.h"
#include "src/eval/score/task.h"

#include <stdlib.h>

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
