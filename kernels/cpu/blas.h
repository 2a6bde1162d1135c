/* The library's matrix product, called from inside our own threads: that is faster than its threading on
 * every shape of the model. */
#pragma once

#include "kernels/cpu/product.h"

void blas_start(void);
const char *blas_name(void);

/* c = scale·a·b (+ c), on the calling thread, which is inside a parallel region. */
void blas_multiply(Tensor c, Factor a, Factor b, float scale, bool accumulate);

/* These need a processor with bf16. AMX is Intel's unit for whole tiles, which our own code does not use. */
bool blas_has_bf16(void);
bool blas_uses_amx(void);

/* c = a·b likewise, from words of bf16: a is [rows, words], and b is panels [words, 64]. All are dense, with
 * whole multiples of 16 words and of 64 columns. */
void blas_multiply_bf16(Tensor c, Tensor a, const float *panels);
