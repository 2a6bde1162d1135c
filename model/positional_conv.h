/* Positions: hidden + GELU(a wide, grouped, weight-normed convolution of hidden). */
#pragma once

#include "model/pass.h"

typedef struct {
    WeightNormOp weight_norm;
    GroupConvOp conv;
    GeluOp gelu;
} PositionalConv;

Tensor positional_conv_forward(const Pass *pass, PositionalConv *position, Tensor hidden);

/* d_hidden is the output's gradient on entry, and the input's on return. */
void positional_conv_backward(const Pass *pass, const PositionalConv *position, Tensor d_hidden);
