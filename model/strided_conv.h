/* A strided convolution as a few GEMMs over views of its input, with no copy of it (no im2col).
 *
 * Channels are last, so output row r is the weight times the kernel·C values that start at input row
 * r·stride. Those runs overlap, and a GEMM's rows may not. */
#pragma once

#include "model/pass.h"

typedef struct {
    const Affine *weights;
    int64_t kernel, stride;
    Tensor output, input;
    bool independent_rows; /* see GemmOp */
} StridedConv;

void strided_conv_forward(const Pass *pass, const StridedConv *conv);

/* Adds the weight's gradient, and replaces the input with its gradient. */
void strided_conv_backward(const Pass *pass, const StridedConv *conv, Tensor d_output);
