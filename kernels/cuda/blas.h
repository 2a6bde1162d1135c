/* One call of cuBLASLt, and the choice of its algorithm. */
#pragma once

#include "kernels/cuda/gpu.h"

bool blas_open(Gpu *gpu, Error *error);
void blas_close(Gpu *gpu);
size_t blas_version(void);

/* False if the library refuses the product, before it has run anything. */
bool blas_multiply(Gpu *gpu, const GemmOp *op);

/* Tells the device's listener, if it has one, that other algorithms may serve this product. */
void ask_about_product(Gpu *gpu, const GemmOp *op);
