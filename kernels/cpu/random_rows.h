/* A row's random words, drawn many blocks at a time, and dropout from them. */
#pragma once

#include "kernels/cpu/vector.h"
#include "kernels/draws.h"

/* Each round of Philox waits for the one before, so several chains of them run side by side. */
enum { CHAINS = VECTOR_REGISTERS / 8, WORDS_AT_ONCE = CHAINS * 2 * LANES };

/* Floats of scratch that draw_words() needs for `count` words. */
INLINE int64_t words_room(int64_t count) {
    return round_up(count, WORDS_AT_ONCE);
}

/* The four words of LANES / 2 blocks. A word lies in the low half of a wide lane, where the multiplication
 * wants it; the high half is junk. */
typedef struct {
    WideVec c0, c1, c2, c3;
} Counters;

/* The blocks are in the order that store_blocks() undoes. */
INLINE Counters counters_from(RandomStream stream, uint32_t first) {
    const WideVec zero = {0}, occasion = zero + stream.key.occasion;
    WideVec blocks = zero;
    for (uint32_t lane = 0; lane < LANES / 2; lane++)
        blocks[lane] = lane / 2 + lane % 2 * (LANES / 4);
    return (Counters){blocks + first, zero + stream.site, occasion, occasion >> 32};
}

INLINE Counters philox_round(Counters x, WideVec k0, WideVec k1) {
    const WideVec p0 = multiply_low_halves(x.c0, PHILOX_MULTIPLIER_0);
    const WideVec p1 = multiply_low_halves(x.c2, PHILOX_MULTIPLIER_1);
    return (Counters){p1 >> 32 ^ (x.c1 ^ k0), p1, p0 >> 32 ^ (x.c3 ^ k1), p0};
}

INLINE void store_blocks(float *words, Counters x) {
    const WideVec front = (x.c0 & UINT32_MAX) | x.c1 << 32, back = (x.c2 & UINT32_MAX) | x.c3 << 32;
    store_whole(words, (Vec)even_lanes(front, back));
    store_whole(words + LANES, (Vec)odd_lanes(front, back));
}

/* random_block() for WORDS_AT_ONCE / 4 blocks from `first` on. */
INLINE void draw_blocks(float *words, RandomStream stream, uint32_t first) {
    WideVec k0 = (WideVec){0} + stream.key.seed, k1 = k0 >> 32;
    Counters chains[CHAINS];
    UNROLLED
    for (uint32_t i = 0; i < CHAINS; i++)
        chains[i] = counters_from(stream, first + i * LANES / 2);
    UNROLLED
    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        UNROLLED
        for (int i = 0; i < CHAINS; i++)
            chains[i] = philox_round(chains[i], k0, k1);
        k0 += PHILOX_KEY_STEP_0;
        k1 += PHILOX_KEY_STEP_1;
    }
    UNROLLED
    for (int64_t i = 0; i < CHAINS; i++)
        store_blocks(words + 2 * i * LANES, chains[i]);
}

/* At least `count` words of the stream, from block `first` on. */
static inline const uint32_t *draw_words(float *room, RandomStream stream, uint32_t first, int64_t count) {
    for (int64_t done = 0; done < count; done += WORDS_AT_ONCE, first += WORDS_AT_ONCE / 4)
        draw_blocks(room + done, stream, first);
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
    const DropoutPlace first = dropout_place(dropout, row, 0, cols);
    const uint32_t *words = draw_words(room, first.stream, first.block, ceil_div(cols, 2));
    return (DropoutRow){(const char *)words, (int32_t)dropout_threshold(dropout), dropout_scale(dropout)};
}

INLINE Vec drop(DropoutRow row, Span span, Vec x) {
    if (!row.halves)
        return x;
    return choose(widen_halves(row.halves + 2 * span.at) >= row.threshold, x * row.scale, splat(0));
}
