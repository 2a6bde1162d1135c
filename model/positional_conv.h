/* Positions: hidden + GELU(a wide, grouped, weight-normed convolution of hidden). */
#pragma once

#include "model/pass.h"

typedef struct {
    WeightNormOp weight_norm;
    Tensor d_filter; /* fp32, summed over the passes that have the same weights */
    GeluOp gelu;     /* its residual is the convolution's input */
} PositionalConv;

/* Normalises the filter, unless the pass has the same weights as the last. Call it before anything whose size
 * depends on the batch is taken from the arena, so that every pass finds the filter in the same place. */
void positional_conv_prepare(const Pass *pass, PositionalConv *position);

Tensor positional_conv_forward(const Pass *pass, PositionalConv *position, Tensor hidden);

/* d_hidden is the output's gradient on entry, and the input's on return. */
void positional_conv_backward(const Pass *pass, const PositionalConv *position, Tensor d_hidden);
