/* Which random word each dropout decision, Gumbel value and negative takes. Every back end follows these
 * definitions, so that all of them draw the same numbers. */
#pragma once

#include "base/random.h"
#include "kernels/tensor.h"

#include <math.h>
#include <stdbool.h>

/* Dropout. Each row starts a new block, and a block's eight 16-bit halves decide eight columns: one
 * 16-byte access of bf16. The probability is thus rounded to a multiple of 2⁻¹⁶. Masks are never stored;
 * backward draws them again. A zeroed Dropout does nothing. */
typedef struct {
    float probability;
    RandomStream stream;
    Tensor row_origins; /* optional int32 [rows, 2]: a RowOrigin each, for rows of several micro-batches */
} Dropout;

/* A row draws the same numbers whichever micro-batches share its tensor. */
typedef struct __attribute__((aligned(8))) {
    int32_t micro_batch, row;
} RowOrigin;

enum { DROPOUT_BLOCK = 8 };

/* An element is kept if its half-word is at least this. */
PORTABLE uint32_t dropout_threshold(Dropout dropout) {
    return (uint32_t)roundf(dropout.probability * 65536.0f);
}

PORTABLE float dropout_scale(Dropout dropout) {
    return 1.0f / (1.0f - dropout.probability);
}

typedef struct {
    RandomStream stream;
    uint32_t block;
} DropoutPlace;

/* Where the decisions for the eight columns around `col` are. Blocks count in 32 bits, and so does all of
 * this. */
PORTABLE DropoutPlace dropout_place(Dropout dropout, int64_t row, int64_t col, int64_t cols) {
    RowOrigin origin = {micro_batch_of(dropout.stream.key), (int32_t)row};
    if ((uint32_t)row < (uint32_t)dropout.row_origins.rows)
        origin = ((const RowOrigin *)dropout.row_origins.data)[row];
    const DropoutPlace place = {{sibling_key(dropout.stream.key, origin.micro_batch), dropout.stream.site},
                                (uint32_t)origin.row * (uint32_t)ceil_div(cols, DROPOUT_BLOCK) +
                                    (uint32_t)(col / DROPOUT_BLOCK)};
    return place;
}

/* The masked frames of a micro-batch, gathered into rows. Every clip has the same `count` of them. Clips
 * lie `pitch` rows apart, a rounded-up count that keeps GEMM shapes few and aligned. The rows between are
 * filler: they hold finite values, count in no statistic and get a gradient of zero. */
typedef struct {
    int64_t clips, count, pitch;
} MaskedFrames;

PORTABLE int64_t masked_total(MaskedFrames masked) {
    return masked.clips * masked.count;
}

PORTABLE int64_t masked_rows(MaskedFrames masked) {
    return masked.clips * masked.pitch;
}

/* Between a masked frame's number, 0 … masked_total() − 1, and its row. */
PORTABLE int64_t masked_row(MaskedFrames masked, int64_t frame) {
    return frame / masked.count * masked.pitch + frame % masked.count;
}

PORTABLE int64_t masked_frame(MaskedFrames masked, int64_t row) { /* −1 for filler */
    return row % masked.pitch < masked.count ? row / masked.pitch * masked.count + row % masked.pitch : -1;
}

/* Gumbel noise is −log(−log(unit_from_word(w))). Entry v of codebook g takes word v from this block on. */
PORTABLE uint32_t gumbel_block(int64_t frame, int64_t group, int64_t groups, int64_t entries) {
    return (uint32_t)((frame * groups + group) * ceil_div(entries, 4));
}

/* Negatives are masked frames, drawn with replacement, never the frame itself. */
typedef struct {
    int64_t same_clip, any_clip; /* how many of each kind a frame gets, in this order */
    RandomStream stream;
} Negatives;

PORTABLE int64_t negatives_count(Negatives negatives) {
    return negatives.same_clip + negatives.any_clip;
}

/* Negative j of a frame takes word j from this block on. */
PORTABLE uint32_t negatives_block(Negatives negatives, int64_t frame) {
    return (uint32_t)(frame * ceil_div(negatives_count(negatives), 4));
}

PORTABLE int64_t negative_from_word(Negatives negatives, MaskedFrames masked, int64_t frame, int64_t j,
                                    uint32_t word) {
    const bool same_clip = j < negatives.same_clip;
    const int64_t first = same_clip ? frame - frame % masked.count : 0;
    const int64_t drawn =
        first + below_from_word(word, (same_clip ? masked.count : masked_total(masked)) - 1);
    return drawn + (drawn >= frame);
}
