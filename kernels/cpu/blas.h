/* The library's matrix product, called from inside our own threads: that is faster than its threading on
 * every shape of the model. */
#pragma once

#include "kernels/cpu/product.h"

void blas_start(void);
const char *blas_name(void);

/* c = scale·a·b (+ c), on the calling thread, which is inside a parallel region. */
void blas_multiply(Tensor c, Factor a, Factor b, float scale, bool accumulate);
