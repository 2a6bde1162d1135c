/* A matrix product in fp32, and its parts. */
#pragma once

#include "kernels/ops.h"

typedef struct {
    Tensor matrix;
    bool transposed;
} Factor;

static inline Factor as_is(Tensor matrix) {
    return (Factor){matrix, false};
}

static inline Factor transposed(Tensor matrix) {
    return (Factor){matrix, true};
}

static inline Tensor block_of(Tensor matrix, Range rows, Range cols) {
    return (Tensor){(float *)matrix.data + rows.begin * matrix.stride + cols.begin, TYPE_F32,
                    rows.end - rows.begin, cols.end - cols.begin, matrix.stride};
}

/* Rows and columns count as the factor is multiplied, whichever way it is stored. */
static inline Factor factor_block(Factor f, Range rows, Range cols) {
    return (Factor){f.transposed ? block_of(f.matrix, cols, rows) : block_of(f.matrix, rows, cols),
                    f.transposed};
}

/* c = scale·a·b (+ bias) (+ c) */
typedef struct {
    Tensor c;
    Factor a, b;
    bool accumulate;
    float scale;       /* 0 stands for 1 */
    const float *bias; /* optional: one for each column */
} Product;

static inline int64_t product_depth(const Product *p) {
    return p->a.transposed ? p->a.matrix.rows : p->a.matrix.cols;
}

static inline float product_scale(const Product *p) {
    return p->scale == 0 ? 1 : p->scale;
}

/* What a run of the depth adds to a block of c. */
static inline Product product_part(Product p, Range rows, Range cols, Range depth) {
    p.c = block_of(p.c, rows, cols);
    p.a = factor_block(p.a, rows, depth);
    p.b = factor_block(p.b, depth, cols);
    p.accumulate |= depth.begin > 0;
    p.bias = p.bias && depth.begin == 0 ? p.bias + cols.begin : NULL;
    return p;
}

/* Like share_of(), with cuts at multiples of `unit`. */
static inline Range aligned_share(int64_t count, int64_t part, int64_t parts, int64_t unit) {
    const Range share = share_of(ceil_div(count, unit), part, parts);
    return (Range){min64(unit * share.begin, count), min64(unit * share.end, count)};
}

/* Up to `most` from `first` on, as far as `end`. */
static inline Range run_from(int64_t first, int64_t most, int64_t end) {
    return (Range){first, min64(first + most, end)};
}
