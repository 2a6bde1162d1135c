#include "kernels/cpu/bf16_factors.h"

/* What must be transposed goes through a patch of words that stays in the first cache. */
enum { PATCH_SIDE = CACHE_LINE_FLOATS, PATCH_LENGTH = 16 * CACHE_LINE_FLOATS };

void round_along(Tensor words, Tensor values) {
    const int64_t whole = values.cols / BF16_GROUP * BF16_GROUP;
    for (int64_t row = 0; row < values.rows; row++) {
        const float *from = row_of(values, row), *next = row_of(values, row + 2);
        float *to = row_of(words, row);
        for (int64_t k = 0; k < whole; k += BF16_GROUP) {
            for (int64_t line = 0; line < BF16_GROUP; line += CACHE_LINE_FLOATS)
                prefetch_far(next + k + line);
            store_whole(to + k / 2, bf16_words(load_whole(from + k), load_whole(from + k + LANES)));
        }
        if (whole < values.cols)
            store_whole(to + whole / 2, bf16_words(load_padded(from, whole, values.cols),
                                                   load_padded(from, whole + LANES, values.cols)));
    }
}

/* Rows of words are `stride` apart, and each TILE_COLS columns start `step` after those before. */
static void round_down_in_runs(float *words, int64_t stride, int64_t step, Tensor values) {
    enum { ROWS_AHEAD = 4 };
    for (int64_t word = 0; word < depth_in_words(PRECISION_BF16, values.rows); word++) {
        const int64_t k = word / LANES * BF16_GROUP + word % LANES;
        const int64_t ahead = (word + ROWS_AHEAD) / LANES * BF16_GROUP + (word + ROWS_AHEAD) % LANES;
        const float *first = row_of(values, k), *second = row_of(values, k + LANES);
        FOR_VECTORS (v, values.cols) {
            prefetch_far(row_of(values, ahead) + v.at);
            prefetch_far(row_of(values, ahead + LANES) + v.at);
            store_whole(words + word * stride + v.at / TILE_COLS * step + v.at % TILE_COLS,
                        bf16_words(k < values.rows ? load(first, v) : splat(0),
                                   k + LANES < values.rows ? load(second, v) : splat(0)));
        }
    }
}

void round_down(Tensor words, Tensor values) {
    round_down_in_runs(words.data, words.stride, TILE_COLS, values);
}

static int64_t depth_in_values(int64_t words) {
    return 2 * words;
}

static Range words_of(Range depth) {
    return (Range){depth.begin / 2, depth_in_words(PRECISION_BF16, depth.end)};
}

void round_rows(Tensor words, Factor a) {
    if (!a.transposed) {
        round_along(words, a.matrix);
        return;
    }
    _Alignas(Vec) float room[PATCH_SIDE * PATCH_LENGTH];
    const int64_t patch_depth = depth_in_values(PATCH_SIDE);
    for (int64_t row = 0; row < a.matrix.cols; row += PATCH_LENGTH)
        for (int64_t k = 0; k < a.matrix.rows; k += patch_depth) {
            const Range rows = run_from(row, PATCH_LENGTH, a.matrix.cols),
                        depth = run_from(k, patch_depth, a.matrix.rows);
            const Tensor to = block_of(words, rows, words_of(depth));
            const Tensor patch = {room, TYPE_F32, to.cols, to.rows, round_up(to.rows, LANES)};
            round_down(patch, block_of(a.matrix, depth, rows));
            transpose(to, patch);
        }
}

/* From [cols, depth], for some of a panel's columns. */
static void round_transposed(Tensor panel, Tensor values) {
    _Alignas(Vec) float room[PATCH_SIDE * PATCH_LENGTH];
    const int64_t patch_depth = depth_in_values(PATCH_LENGTH);
    for (int64_t col = 0; col < values.rows; col += PATCH_SIDE)
        for (int64_t k = 0; k < values.cols; k += patch_depth) {
            const Range cols = run_from(col, PATCH_SIDE, values.rows),
                        depth = run_from(k, patch_depth, values.cols);
            const Tensor to = block_of(panel, words_of(depth), cols),
                         patch = tensor_at(room, TYPE_F32, to.cols, to.rows);
            round_along(patch, block_of(values, cols, depth));
            transpose(to, patch);
        }
}

void round_panels(float *panels, Factor b) {
    const int64_t depth = b.transposed ? b.matrix.cols : b.matrix.rows,
                  cols = b.transposed ? b.matrix.rows : b.matrix.cols,
                  words = depth_in_words(PRECISION_BF16, depth);
    if (cols % TILE_COLS)
        clear_floats(panels + cols / TILE_COLS * TILE_COLS * words, words * TILE_COLS);
    if (!b.transposed) {
        round_down_in_runs(panels, TILE_COLS, words * TILE_COLS, b.matrix);
        return;
    }
    for (int64_t col = 0; col < cols; col += TILE_COLS)
        round_transposed(tensor_at(panels + col * words, TYPE_F32, words, TILE_COLS),
                         block_of(b.matrix, run_from(col, TILE_COLS, cols), (Range){0, depth}));
}
