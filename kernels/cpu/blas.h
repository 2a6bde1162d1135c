/* The library's matrix product, called from inside our own threads: that is faster than its threading on
 * every shape of the model, and lets attention keep a block in one core's cache. */
#pragma once

#include "kernels/tensor.h"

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

void blas_start(void);
const char *blas_name(void);

/* c = scale·a·b (+ c), on the calling thread, which is inside a parallel region. */
void blas_multiply(Tensor c, Factor a, Factor b, float scale, bool accumulate);
