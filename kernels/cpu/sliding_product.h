/* A matrix product whose left factor has any two strides. Its rows may overlap, which no BLAS allows, so a
 * convolution reads its input where it lies. Suits a right factor that is narrow or short. */
#pragma once

#include "kernels/cpu/vector.h"

#include <stdbool.h>

/* c[m, n] (+)= Σ_k a[m·row_step + k·depth_step]·b[k, n]. The rows of b and c are `width` floats, a multiple
 * of LANES. */
typedef struct {
    float *c;
    const float *a, *b;
    int64_t rows, depth, width;
    int64_t row_step, depth_step;
    bool accumulate;
} SlidingProduct;

enum { TILE_ROWS = VECTOR_REGISTERS / 4, TILE_VECTORS = 3, TILE_DEPTH = 128 };

/* One tile of c, held in registers. `vectors` is a constant wherever this is inlined. */
INLINE void sliding_tile(const SlidingProduct *p, int64_t row, int64_t col, Range depth, int vectors) {
    const float *a[TILE_ROWS];
    Vec sums[TILE_ROWS][TILE_VECTORS] = {0};
    for (int i = 0; i < TILE_ROWS; i++)
        a[i] = p->a + min64(row + i, p->rows - 1) * p->row_step;
    for (int64_t k = depth.begin; k < depth.end; k++) {
        Vec b[TILE_VECTORS];
#pragma GCC unroll 3
        for (int64_t j = 0; j < vectors; j++)
            b[j] = load_whole(p->b + k * p->width + col + j * LANES);
#pragma GCC unroll 8
        for (int i = 0; i < TILE_ROWS; i++)
#pragma GCC unroll 3
            for (int j = 0; j < vectors; j++)
                sums[i][j] += a[i][k * p->depth_step] * b[j];
    }
    const bool add = p->accumulate || depth.begin > 0;
#pragma GCC unroll 8
    for (int i = 0; i < TILE_ROWS; i++)
#pragma GCC unroll 3
        for (int64_t j = 0; j < vectors; j++)
            if (row + i < p->rows) {
                float *c = p->c + (row + i) * p->width + col + j * LANES;
                store_whole(c, add ? load_whole(c) + sums[i][j] : sums[i][j]);
            }
}

static inline void sliding_product(SlidingProduct p) {
    for (int64_t k = 0; k < p.depth; k += TILE_DEPTH) {
        const Range depth = {k, min64(k + TILE_DEPTH, p.depth)};
        for (int64_t col = 0, vectors; col < p.width; col += vectors * LANES) {
            const int64_t left = (p.width - col) / LANES;
            vectors = left == 4 ? 2 : min64(left, TILE_VECTORS); /* 2 + 2 is faster than 3 + 1 */
            for (int64_t row = 0; row < p.rows; row += TILE_ROWS) {
                if (vectors == 3)
                    sliding_tile(&p, row, col, depth, 3);
                else if (vectors == 2)
                    sliding_tile(&p, row, col, depth, 2);
                else
                    sliding_tile(&p, row, col, depth, 1);
            }
        }
    }
}
