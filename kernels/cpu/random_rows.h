/* A row's random words, drawn many blocks at a time, and dropout from them. */
#pragma once

#include "kernels/cpu/vector.h"
#include "kernels/draws.h"

/* Floats of scratch that draw_words() needs for `count` words. */
INLINE int64_t words_room(int64_t count) {
    return round_up(count, 4 * (int64_t)LANES);
}

/* At least `count` words of the stream, from block `first` on. The compiler vectorises the inner loop. */
static inline const uint32_t *draw_words(float *room, RandomStream stream, uint32_t first, int64_t count) {
    for (int64_t done = 0; done < count; done += 4 * (int64_t)LANES, first += LANES) {
        uint32_t words[LANES][4];
        for (uint32_t lane = 0; lane < LANES; lane++) {
            const RandomBlock block = random_block(stream, first + lane);
            for (int i = 0; i < 4; i++)
                words[lane][i] = block.word[i];
        }
        memcpy(room + done, words, sizeof words);
    }
    return (const uint32_t *)room;
}

typedef struct {
    const char *halves; /* 16 bits a column; NULL keeps everything */
    int32_t threshold;
    float scale;
} DropoutRow;

INLINE int64_t dropout_room(int64_t cols) {
    return words_room(ceil_div(cols, 2));
}

INLINE DropoutRow draw_dropout(float *room, Dropout dropout, int64_t row, int64_t cols) {
    if (dropout.probability == 0)
        return (DropoutRow){0};
    const uint32_t *words = draw_words(room, dropout.stream, dropout_block(row, 0, cols), ceil_div(cols, 2));
    return (DropoutRow){(const char *)words, (int32_t)dropout_threshold(dropout), dropout_scale(dropout)};
}

INLINE Vec drop(DropoutRow row, Span span, Vec x) {
    if (!row.halves)
        return x;
    uint16_t __attribute__((vector_size(2 * LANES))) halves;
    memcpy(&halves, row.halves + 2 * span.at, sizeof halves);
    return choose(__builtin_convertvector(halves, IntVec) >= row.threshold, x * row.scale, splat(0));
}
