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

static double seconds_at(FrameClock clock, int64_t frame) {
    return (double)(clock.start + frame * clock.stride) / SAMPLE_RATE;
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
        APPEND(&words, (TimedWord){spell_emissions(vocabulary, items + first, end - first),
                                   seconds_at(clock, items[first].frames.begin),
                                   seconds_at(clock, items[end - 1].frames.end), confidence, joins_previous});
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
