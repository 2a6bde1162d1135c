#include "src/recognition/emissions.h"

#include "base/alloc.h"
#include "src/spelling/scripts.h"

#include <math.h>
#include <stdlib.h>

char *spell_emissions(const Vocabulary *vocabulary, const Emission *items, int64_t count) {
    int32_t *ids = NEW(int32_t, count);
    for (int64_t i = 0; i < count; i++)
        ids[i] = items[i].token;
    char *text = spell_tokens(vocabulary, ids, count);
    free(ids);
    return text;
}

static bool needs_boundary(const Vocabulary *vocabulary, int32_t before, int32_t token) {
    char *const *texts = vocabulary->tokens.items;
    const bool are_unspaced =
        is_unspaced(last_character(texts[before])) && is_unspaced(first_character(texts[token]));
    return vocabulary->word_boundary >= 0 && !parts_words(vocabulary, before) &&
           !parts_words(vocabulary, token) && !is_piece(texts[token]) &&
           (!are_unspaced || vocabulary->spelling.spacing == SPACING_BETWEEN_WORDS);
}

/* One token may run on from one window into the next. */
static void join_first(Emissions *all, const Vocabulary *vocabulary, Emission first) {
    Emission *last = &all->items[all->count - 1];
    if (last->token == first.token && (all->ends_in_pause ? first.token == vocabulary->word_boundary
                                                          : last->frames.end == first.frames.begin)) {
        last->frames.end = first.frames.end;
        last->probability = fmaxf(last->probability, first.probability);
        return;
    }
    const Emission boundary = {(int32_t)vocabulary->word_boundary, 1, {last->frames.end, last->frames.end}};
    if (all->ends_in_pause && needs_boundary(vocabulary, last->token, first.token))
        APPEND(all, boundary);
    APPEND(all, first);
}

void join_emissions(Emissions *all, const Vocabulary *vocabulary, const Emissions *more, int64_t first_frame,
                    bool follows_pause) {
    all->ends_in_pause |= follows_pause || more->starts_after_pause;
    all->starts_after_pause |= all->count == 0 && all->ends_in_pause;
    for (int64_t i = 0; i < more->count; i++) {
        Emission emission = more->items[i];
        emission.frames = (Range){first_frame + emission.frames.begin, first_frame + emission.frames.end};
        if (i == 0 && all->count > 0)
            join_first(all, vocabulary, emission);
        else
            APPEND(all, emission);
    }
    all->ends_in_pause = more->ends_in_pause || (all->ends_in_pause && more->count == 0);
}

static bool goes_by_character(const Vocabulary *vocabulary, const Emissions *emissions) {
    if (vocabulary->spelling.spacing != SPACING_UNKNOWN)
        return vocabulary->spelling.spacing == SPACING_NONE;
    char *text = spell_emissions(vocabulary, emissions->items, emissions->count);
    ScriptSurvey survey = {0};
    survey_text(&survey, text);
    free(text);
    return !is_segmented(&survey);
}

/* Of two tokens in a row, with no space between them. */
static bool are_two_words(const char *before, const char *token, bool by_character, bool by_token) {
    const int32_t last = last_character(before), next = first_character(token);
    return (by_token || (by_character && (is_unspaced(last) || is_unspaced(next)))) &&
           !belong_together(last, next);
}

TimedWords time_words(const Vocabulary *vocabulary, const Emissions *emissions, FrameClock clock) {
    const bool by_character = goes_by_character(vocabulary, emissions),
               by_token = tokens_are_words(vocabulary);
    char *const *texts = vocabulary->tokens.items;
    const Emission *items = emissions->items;
    TimedWords words = {0};
    bool joins_previous = false;
    for (int64_t first = 0, end = 1; first < emissions->count; first = end++) {
        if (parts_words(vocabulary, items[first].token))
            continue;
        double confidence = items[first].probability;
        bool has_space = true;
        for (; end < emissions->count; confidence = fmin(confidence, items[end++].probability)) {
            const int32_t token = items[end].token;
            has_space =
                vocabulary->kind == TOKENS_PHONES || parts_words(vocabulary, token) || is_piece(texts[token]);
            if (has_space || are_two_words(texts[items[end - 1].token], texts[token], by_character, by_token))
                break;
        }
        const Range frames = {items[first].frames.begin, items[end - 1].frames.end};
        APPEND(&words, (TimedWord){spell_emissions(vocabulary, items + first, end - first),
                                   seconds_at(clock, frames.begin),
                                   seconds_at(clock, frames.end),
                                   confidence,
                                   joins_previous,
                                   frames,
                                   {first, end}});
        joins_previous = !has_space;
    }
    return words;
}

void timed_words_free(TimedWords *words) {
    for (int64_t i = 0; i < words->count; i++)
        free(words->items[i].text);
    free(words->items);
    *words = (TimedWords){0};
}

Range *frames_of_words(const TimedWords *words) {
    Range *frames = NEW(Range, words->count);
    for (int64_t i = 0; i < words->count; i++)
        frames[i] = words->items[i].frames;
    return frames;
}

double mean_confidence(const TimedWords *words, Range run) {
    double sum = 0;
    for (int64_t i = run.begin; i < run.end; i++)
        sum += words->items[i].confidence;
    return sum / (double)max64(run.end - run.begin, 1);
}
