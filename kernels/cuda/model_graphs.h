/* The graphs that the model has cuDNN run, all in bf16. */
#pragma once

#include "kernels/cuda/graph.h"

/* Attention. cuDNN's ready-made operation has no dropout, so it is spelled out in the form that cuDNN
 * recognises and fuses into one kernel. It draws its own dropout mask from the seed. */
enum {
    ARG_QUERIES, /* this and the next two lie in one [B·T, 3·D] tensor, as do their gradients */
    ARG_KEYS,
    ARG_VALUES,
    ARG_D_QUERIES,
    ARG_D_KEYS,
    ARG_D_VALUES,
    ARG_OUTPUT,
    ARG_D_OUTPUT,
    ARG_LOG_SUMS,
    ARG_ROW_SUMS,   /* scratch: fp32 [B·heads, T] */
    ARG_QUERY_SUMS, /* scratch: fp32 [B·T, D] */
    ARG_SEED,       /* int64, as is the next */
    ARG_OFFSET,
    ARG_SCALE,        /* floats on the host: 1/√d, */
    ARG_KEEP,         /* 1 − dropout, */
    ARG_INVERSE_KEEP, /* and its inverse */
    ATTENTION_ARGUMENTS
};

Describe attention_forward_graph;
Describe attention_backward_graph;        /* sums the queries' gradient in a fixed order */
Describe attention_backward_atomic_graph; /* needs less memory, and is not deterministic */

/* The positional convolution. Forward and the data gradient are each the other with the filter flipped, which
 * gives each a second form. The H100 needs it: at 128 taps it has tensor cores only for the gradient with
 * groups of 48 channels (BASE), and only for forward with groups of 64 (LARGE). */
enum { ARG_INPUT, ARG_FILTER, ARG_RESULT }; /* the filter's gradient reads the output's as the last */

Describe conv_forward_graph, conv_forward_flipped_graph;
Describe conv_data_gradient_graph, conv_data_gradient_flipped_graph;
Describe conv_filter_gradient_graph;
