/* The context network: projection, masking, positions, and the transformer layers. */
#pragma once

#include "model/positional_conv.h"
#include "model/transformer.h"

/* A layer's work on neighbouring segments that layerdrop lets through it. */
typedef struct {
    Segment first, last;
    Layer layer;
} LayerRun;

/* Start from {0}; free `runs` when done. */
typedef struct {
    Tensor features;
    Tensor masked; /* the projected features, after the masks */
    PositionalConv position;
    NormOp norm;                      /* before the layers with post-norm, after them with pre-norm */
    Tensor embedded;                  /* what the first layer takes */
    Tensor layer_outputs[MAX_LAYERS]; /* absent for a layer that every segment skipped */
    LayerRun *runs;                   /* in the order of forward */
    int64_t run_count, run_capacity;
    Tensor output;
} Encoder;

/* From normalised features [B·T, C] to [B·T, D]. A batch without row_of_frame is not masked. With rows of
 * masked frames, the output is right only at those. */
Tensor encoder_forward(const Pass *pass, Encoder *encoder, Tensor features);

/* Uses d_hidden, the output's gradient, up. d_features may be the features, which are read before it is
 * written. */
void encoder_backward(const Pass *pass, const Encoder *encoder, Tensor d_hidden, Tensor d_features);
