/* The innermost step of a matrix multiplication: a tile of the result that stays in registers. */
#pragma once

#include "kernels/cpu/product.h"
#include "kernels/cpu/transpose.h"
#include "kernels/cpu/words.h"

enum { TILE_ROWS = 6, TILE_VECTORS = VECTOR_REGISTERS / 8, TILE_COLS = TILE_VECTORS * LANES };

typedef Vec Sums[TILE_ROWS][TILE_VECTORS];

/* A band: TILE_ROWS rows of the left factor. */
typedef struct {
    const float *rows[TILE_ROWS];
    int64_t depth_step; /* in words; best known when compiling */
} TileRows;

/* Where there are only `count` rows, the last stands in for the others. */
INLINE TileRows tile_rows(const float *first, int64_t count, int64_t row_step, int64_t depth_step) {
    TileRows band = {.depth_step = depth_step};
    UNROLLED
    for (int64_t i = 0; i < TILE_ROWS; i++)
        band.rows[i] = first + min64(i, count - 1) * row_step;
    return band;
}

INLINE void clear_tile(Sums sums) {
    UNROLLED
    for (int i = 0; i < TILE_ROWS; i++) {
        UNROLLED
        for (int j = 0; j < TILE_VECTORS; j++)
            sums[i][j] = splat(0);
    }
}

INLINE void load_whole_tile(Sums sums, const float *from, int64_t stride) {
    UNROLLED
    for (int64_t i = 0; i < TILE_ROWS; i++) {
        UNROLLED
        for (int64_t j = 0; j < TILE_VECTORS; j++)
            sums[i][j] = load_whole(from + i * stride + j * LANES);
    }
}

INLINE void store_whole_tile(float *to, int64_t stride, Sums sums) {
    UNROLLED
    for (int64_t i = 0; i < TILE_ROWS; i++) {
        UNROLLED
        for (int64_t j = 0; j < TILE_VECTORS; j++)
            store_whole(to + i * stride + j * LANES, sums[i][j]);
    }
}

INLINE void add_outer_product(Precision precision, Sums sums, const TileRows *a, const float *panel,
                              int64_t k, int64_t vectors) {
    UNROLLED
    for (int i = 0; i < TILE_ROWS; i++) {
        const Vec factor = splat_word(a->rows[i] + k * a->depth_step);
        UNROLLED
        for (int64_t j = 0; j < vectors; j++)
            sums[i][j] =
                add_products(precision, sums[i][j], factor, load_whole(panel + k * TILE_COLS + j * LANES));
    }
}

/* sums += a·panel over a run of the depth, for a panel [depth, TILE_COLS] of words. Only the first `vectors`
 * of each row are computed. That and the precision are constants wherever this is inlined. */
INLINE void add_tile_product(Precision precision, Sums sums, const TileRows *a, const float *panel,
                             Range depth, int64_t vectors) {
    enum { UNROLLING = 8 };
    int64_t k = depth.begin;
    for (; k + UNROLLING <= depth.end; k += UNROLLING) {
        UNROLLED
        for (int64_t step = 0; step < UNROLLING; step++)
            add_outer_product(precision, sums, a, panel, k + step, vectors);
    }
    for (; k < depth.end; k++)
        add_outer_product(precision, sums, a, panel, k, vectors);
}

/* Where a band of tiles goes: c = scale·sums (+ bias) (+ c). It may have fewer than TILE_ROWS rows. */
typedef struct {
    Tensor c;
    const float *bias;
    float scale;
    bool accumulate;
} BandResult;

static inline BandResult band_result(const Product *p, int64_t row) {
    return (BandResult){
        block_of(p->c, (Range){row, min64(row + TILE_ROWS, p->c.rows)}, (Range){0, p->c.cols}), p->bias,
        product_scale(p), p->accumulate};
}

INLINE void store_part_of_tile(const BandResult *band, int64_t col, Sums sums, int64_t vectors, int64_t rows,
                               int64_t cols) {
    const Tensor c = band->c;
    const Vec scale = splat(band->scale);
    const bool accumulate = band->accumulate;
    UNROLLED
    for (int64_t j = 0; j < vectors; j++) {
        const Span v = {col + j * LANES, min64(LANES, cols - j * LANES)};
        if (v.count <= 0)
            break;
        const Vec bias = band->bias ? load(band->bias, v) : splat(0);
        UNROLLED
        for (int i = 0; i < TILE_ROWS; i++)
            if (i < rows) {
                const Vec sum = scale * sums[i][j] + bias;
                store(row_of(c, i), v, accumulate ? load(row_of(c, i), v) + sum : sum);
            }
    }
}

INLINE void store_tile(const BandResult *band, int64_t col, Sums sums, int64_t vectors) {
    if (band->c.rows == TILE_ROWS && band->c.cols - col >= vectors * LANES)
        store_part_of_tile(band, col, sums, vectors, TILE_ROWS, vectors * LANES);
    else
        store_part_of_tile(band, col, sums, vectors, band->c.rows, band->c.cols - col);
}

/* The right factor, into panels [depth, TILE_COLS], one after another. The last is filled up with zeros. */
static inline void pack_panels(float *panels, Factor b) {
    enum { ROWS_AHEAD = 16 };
    const int64_t depth = b.transposed ? b.matrix.cols : b.matrix.rows,
                  cols = b.transposed ? b.matrix.rows : b.matrix.cols;
    if (cols % TILE_COLS)
        clear_floats(panels + cols / TILE_COLS * TILE_COLS * depth, depth * TILE_COLS);
    if (b.transposed) {
        for (int64_t col = 0; col < cols; col += TILE_COLS)
            transpose(tensor_at(panels + col * depth, TYPE_F32, depth, TILE_COLS),
                      block_of(b.matrix, (Range){col, min64(col + TILE_COLS, cols)}, (Range){0, depth}));
        return;
    }
    for (int64_t k = 0; k < depth; k++)
        FOR_VECTORS (v, cols) {
            const int64_t first = v.at & -TILE_COLS; /* column of the panel */
            prefetch_near(row_of(b.matrix, k + ROWS_AHEAD) + v.at);
            store_whole(panels + first * depth + k * TILE_COLS + v.at - first, load(row_of(b.matrix, k), v));
        }
}
