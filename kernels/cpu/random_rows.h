/* A row's random words, drawn many blocks at a time, and dropout from them. */
#pragma once

#include "kernels/cpu/vector.h"
#include "kernels/draws.h"

/* Floats of scratch that draw_words() needs for `count` words. */
INLINE int64_t words_room(int64_t count) {
    return round_up(count, 2 * (int64_t)LANES);
}

/* random_block() for LANES / 2 blocks from `first` on. A word lies in the low half of a wide lane, where the
 * multiplication wants it; the high half is junk. */
INLINE void draw_blocks(float *words, RandomStream stream, uint32_t first) {
    const WideVec zero = {0};
    WideVec c0 = zero, c1 = zero + stream.site;
    WideVec c2 = zero + stream.key.occasion, c3 = c2 >> 32;
    WideVec k0 = zero + stream.key.seed, k1 = k0 >> 32;
    for (uint32_t lane = 0; lane < LANES / 2; lane++)
        c0[lane] = lane / 2 + lane % 2 * (LANES / 4);
    c0 += first;
    UNROLLED
    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        const WideVec p0 = multiply_low_halves(c0, PHILOX_MULTIPLIER_0);
        const WideVec p1 = multiply_low_halves(c2, PHILOX_MULTIPLIER_1);
        c0 = p1 >> 32 ^ (c1 ^ k0);
        c1 = p1;
        c2 = p0 >> 32 ^ (c3 ^ k1);
        c3 = p0;
        k0 += PHILOX_KEY_STEP_0;
        k1 += PHILOX_KEY_STEP_1;
    }
    const WideVec front = (c0 & UINT32_MAX) | c1 << 32, back = (c2 & UINT32_MAX) | c3 << 32;
    WideVec even = front, odd = back;
    for (int lane = 0; lane < LANES / 2; lane += 2) {
        even[lane + 1] = back[lane];
        odd[lane] = front[lane + 1];
    }
    store_whole(words, (Vec)even);
    store_whole(words + LANES, (Vec)odd);
}

/* At least `count` words of the stream, from block `first` on. */
static inline const uint32_t *draw_words(float *room, RandomStream stream, uint32_t first, int64_t count) {
    for (int64_t done = 0; done < count; done += 2 * (int64_t)LANES, first += LANES / 2)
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
