#pragma once

#include "kernels/cpu/internal.h"
#include "kernels/cpu/vector.h"

typedef float Quad __attribute__((vector_size(16)));

/* 4 × 4 values. Interleaving the first two rows with the last two, twice, transposes them. */
INLINE void transpose_quads(float *to, int64_t to_stride, const float *from, int64_t from_stride) {
    Quad rows[4];
    for (int i = 0; i < 4; i++)
        memcpy(&rows[i], from + i * from_stride, sizeof(Quad));
    for (int round = 0; round < 2; round++) {
        const Quad a = rows[0], b = rows[1], c = rows[2], d = rows[3];
        rows[0] = (Quad){a[0], c[0], a[1], c[1]};
        rows[1] = (Quad){a[2], c[2], a[3], c[3]};
        rows[2] = (Quad){b[0], d[0], b[1], d[1]};
        rows[3] = (Quad){b[2], d[2], b[3], d[3]};
    }
    for (int i = 0; i < 4; i++)
        memcpy(to + i * to_stride, &rows[i], sizeof(Quad));
}

/* to[col, row] = from[row, col], in squares a cache line wide. Rows of `from` may all fall into one set of
 * the cache, so each of its lines is used up at once. The square below is fetched meanwhile. */
static inline void transpose(Tensor to, Tensor from) {
    enum { SIDE = CACHE_LINE_FLOATS };
    const int64_t rows = from.rows / 4 * 4, cols = from.cols / SIDE * SIDE;
    for (int64_t top = 0; top < rows; top += SIDE)
        for (int64_t col = 0; col < cols; col += SIDE)
            for (int64_t row = top; row < min64(top + SIDE, rows); row += 4) {
                UNROLLED
                for (int64_t i = 0; i < 4; i++) {
                    prefetch_far(row_of(from, row + SIDE + i) + col);
                    transpose_quads(row_of(to, col + 4 * i) + row, to.stride, row_of(from, row) + col + 4 * i,
                                    from.stride);
                }
            }
    for (int64_t row = 0; row < from.rows; row++)
        for (int64_t col = row < rows ? cols : 0; col < from.cols; col++)
            row_of(to, col)[row] = row_of(from, row)[col];
}
