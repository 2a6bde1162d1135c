#include "src/recognition/emissions.h"

#include "base/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

char *spell_emissions(const Vocabulary *vocabulary, const Emission *items, int64_t count) {
    int32_t *ids = NEW(int32_t, count);
    for (int64_t i = 0; i < count; i++)
        ids[i] = items[i].token;
    char *text = spell_tokens(vocabulary, ids, count);
    free(ids);
    return text;
}

/* Some vocabularies have a plain space, and do not call it their word boundary. */
bool parts_words(const Vocabulary *vocabulary, int64_t token) {
    return token == vocabulary->word_boundary || strcmp(vocabulary->tokens.items[token], " ") == 0;
}

bool tokens_are_words(const Vocabulary *vocabulary) {
    return vocabulary->of_phonemes || (vocabulary->word_boundary < 0 && find_token(vocabulary, " ") < 0);
}

static double seconds_at(FrameClock clock, int64_t frame) {
    return (double)(clock.start + frame * clock.stride) / SAMPLE_RATE;
}

TimedWords time_words(const Vocabulary *vocabulary, const Emissions *emissions, FrameClock clock) {
    const int64_t longest = tokens_are_words(vocabulary) ? 1 : emissions->count;
    TimedWords words = {0};
    for (int64_t first = 0, length; first < emissions->count; first += max64(length, 1)) {
        const Emission *tokens = &emissions->items[first];
        const int64_t most = min64(longest, emissions->count - first);
        double confidence = 1;
        for (length = 0; length < most && !parts_words(vocabulary, tokens[length].token); length++)
            confidence = fmin(confidence, tokens[length].probability);
        if (length == 0)
            continue;
        APPEND(&words, (TimedWord){.text = spell_emissions(vocabulary, tokens, length),
                                   .start = seconds_at(clock, tokens[0].frames.begin),
                                   .end = seconds_at(clock, tokens[length - 1].frames.end),
                                   .confidence = confidence});
    }
    return words;
}

void timed_words_free(TimedWords *words) {
    for (int64_t i = 0; i < words->count; i++)
        free(words->items[i].text);
    free(words->items);
    *words = (TimedWords){0};
}
