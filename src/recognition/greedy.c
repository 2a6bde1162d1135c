#include "src/recognition/greedy.h"

#include "base/alloc.h"
#include "kernels/ops.h"
#include "src/recognition/choices.h"

#include <math.h>
#include <stdlib.h>

static void decode_frame(Decoding *decoding, const Vocabulary *vocabulary, int32_t best, float probability) {
    const int64_t frame = decoding->frames++;
    if (best == vocabulary->blank)
        return;
    Emissions *emissions = &decoding->emissions;
    if (emissions->count == 0 || emissions->items[emissions->count - 1].token != best ||
        emissions->items[emissions->count - 1].frames.end != frame)
        APPEND(emissions, (Emission){best, .frames = {frame}});
    Emission *newest = &emissions->items[emissions->count - 1];
    newest->frames.end = frame + 1;
    newest->probability = fmaxf(newest->probability, probability);
}

void decode_best_tokens(Decoding *decoding, const Vocabulary *vocabulary, const float *best, int64_t frames) {
    for (const float *end = best + frames * BEST_COLS; best < end; best += BEST_COLS)
        decode_frame(decoding, vocabulary, (int32_t)best[BEST_TOKEN], best[BEST_PROBABILITY]);
}

void decode_logits(Decoding *decoding, const Vocabulary *vocabulary, const float *logits, int64_t frames) {
    const int64_t count = vocabulary->tokens.count;
    for (const float *end = logits + frames * count; logits < end; logits += count) {
        const int32_t best = best_token(logits, count);
        decode_frame(decoding, vocabulary, best, (float)exp(best_log_probability(logits, count, best)));
    }
}

void decode_window(Emissions *emissions, const Vocabulary *vocabulary, const float *best, Range frames,
                   bool follows_pause) {
    Decoding window = {0};
    decode_best_tokens(&window, vocabulary, best, frames.end - frames.begin);
    join_emissions(emissions, vocabulary, &window.emissions, frames.begin, follows_pause);
    clear_decoding(&window);
}

void clear_decoding(Decoding *decoding) {
    free(decoding->emissions.items);
    *decoding = (Decoding){0};
}

char *finish_decoding(Decoding *decoding, const Vocabulary *vocabulary) {
    char *text = spell_emissions(vocabulary, decoding->emissions.items, decoding->emissions.count);
    clear_decoding(decoding);
    return text;
}
