#include "src/eval/tune.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/log.h"
#include "dist/world.h"
#include "src/corpus/references.h"
#include "src/engine/sweep.h"
#include "src/recognition/comparison.h"
#include "src/search/weight_search.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    Choices choices;
    bool follows_pause;
} Stretch;

typedef struct {
    Stretch *items;
    int64_t count, capacity;
    const char *reference;
} HeardClip;

/* This rank's share of the set. */
typedef struct {
    const SearchSettings *settings;
    Comparison comparison;
    HeardClip *items;
    int64_t count, capacity;
    int64_t heard; /* of those; the others have no audio, and count as deleted */
    int64_t trials;
} Tuning;

static void clear_clip(HeardClip *clip) {
    for (int64_t i = 0; i < clip->count; i++)
        free(clip->items[i].choices.items);
    free(clip->items);
    *clip = (HeardClip){0};
}

static bool hear_source(Tuning *tuning, const FrozenModel *frozen, Recordings *recordings, Error *error) {
    Sweep sweep = sweep_start(&frozen->inference, recordings, "computing logits");
    HeardClip clip = {0};
    bool starts_stretch = true;
    int64_t failed = -1;
    for (Piece piece; sweep_next(&sweep, &piece);) {
        if (piece.values && starts_stretch)
            APPEND(&clip, (Stretch){.follows_pause = piece.follows_pause});
        if (piece.values)
            add_choices(&clip.items[clip.count - 1].choices, &frozen->source.vocabulary, piece.values,
                        piece_rows(&piece), LEAST_LOG_PROBABILITY);
        starts_stretch = !piece.values || piece.ends_stretch;
        failed = piece.problem ? piece.recording : failed;
        if (piece.values || piece.frames.end < piece.total)
            continue;
        clip.reference = written_transcript(recordings, piece.recording);
        if (clip.reference && failed != piece.recording) {
            APPEND(tuning, clip);
            tuning->heard++;
            clip = (HeardClip){0};
        }
        clear_clip(&clip);
    }
    clear_clip(&clip);
    if (!sweep_finish(&sweep, recordings, error))
        return false;
    for (int64_t i = 0; is_leader() && i < recordings->count; i++)
        if (is_unheard(recordings, i))
            APPEND(tuning, (HeardClip){.reference = written_transcript(recordings, i)});
    return true;
}

static ErrorCounts errors_in_clip(const HeardClip *clip, const SearchSettings *settings,
                                  const Comparison *comparison) {
    Emissions emissions = {0};
    for (const Stretch *stretch = clip->items; stretch < clip->items + clip->count; stretch++) {
        const Emissions more = search_clip(settings, &stretch->choices).emissions;
        const int64_t end = emissions.count > 0 ? emissions.items[emissions.count - 1].frames.end : 0;
        join_emissions(&emissions, settings->vocabulary, &more, end, stretch->follows_pause);
        free(more.items);
        activity_pulse();
    }
    char *text = spell_emissions(settings->vocabulary, emissions.items, emissions.count);
    const ErrorCounts errors = errors_between(comparison, clip->reference, text);
    free(text);
    free(emissions.items);
    return errors;
}

/* Collective. */
static ErrorCounts errors_with(void *context, LmWeights weights) {
    Tuning *tuning = context;
    SearchSettings settings = *tuning->settings;
    settings.scoring.alpha = weights.alpha;
    settings.scoring.beta = weights.beta;
    log_live_line(phrase("tuning: trial %s", with_commas(++tuning->trials).chars).chars);
    ErrorCounts sum = {0};
#pragma omp parallel for schedule(dynamic)
    for (int64_t i = 0; i < tuning->count; i++) {
        const ErrorCounts errors = errors_in_clip(&tuning->items[i], &settings, &tuning->comparison);
#pragma omp critical
        add_error_counts(&sum, errors);
    }
    world_sum_integers((int64_t *)&sum, ERROR_COUNT_FIELDS);
    log_live_line("");
    return sum;
}

static void print_weights(const Request *request, WeightSearch found, ErrorRate rate) {
    const LmWeights best = found.best.weights, start = found.start.weights;
    const Phrase options =
        phrase("--alpha %s --beta %s", as_exact_real(best.alpha).chars, as_exact_real(best.beta).chars);
    log_info("tuned    %s: %s %.2f%% on %s, against %.2f%% with alpha %g and beta %g", options.chars,
             rate_name(rate), 100 * error_rate(found.best.errors, rate), request->tune,
             100 * error_rate(found.start.errors, rate), start.alpha, start.beta);
    if (!is_leader())
        return;
    if (request->json) {
        json_print_line(json_pack(
            "{s:o, s:f, s:f, s:f, s:f, s:f, s:f}", "tune", json_text(request->tune), "alpha", best.alpha,
            "beta", best.beta, "tuned_wer", error_rate(found.best.errors, RATE_WER), "untuned_wer",
            error_rate(found.start.errors, RATE_WER), "tuned_cer", error_rate(found.best.errors, RATE_CER),
            "untuned_cer", error_rate(found.start.errors, RATE_CER)));
    } else if (!request->data) {
        puts(options.chars);
        flush_output();
    }
}

bool tune_weights(const Request *request, const FrozenModel *frozen, const Corpus *development,
                  SearchSettings *settings, Error *error) {
    const ScriptSurvey survey = survey_sources(development->recordings, development->count);
    Tuning tuning = {settings, comparison_of(settings->vocabulary, &survey)};
    bool ok = true;
    for (int64_t i = 0; ok && i < development->count; i++)
        ok = hear_source(&tuning, frozen, &development->recordings[i], error);
    int64_t clips = tuning.heard;
    world_sum_integers(&clips, 1);
    if (ok && clips == 0)
        ok =
            FAIL(error, "%s has no clip with both audio that can be decoded and a transcript", request->tune);
    if (ok) {
        count_skipped(development->recordings, development->count, request->tune);
        const WeightSearch found = search_weights(
            (LmWeights){settings->scoring.alpha, settings->scoring.beta}, isnan(request->alpha),
            isnan(request->beta), tuning.comparison.main_rate, errors_with, &tuning);
        settings->scoring.alpha = found.best.weights.alpha;
        settings->scoring.beta = found.best.weights.beta;
        print_weights(request, found, tuning.comparison.main_rate);
    }
    for (int64_t i = 0; i < tuning.count; i++)
        clear_clip(&tuning.items[i]);
    free(tuning.items);
    comparison_free(&tuning.comparison);
    return ok;
}
