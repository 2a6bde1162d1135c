/* The feature extractor: blocks of convolution, norm and GELU that turn samples into frames.
 *
 * The batch goes through as one long sequence. Clips start a fixed pitch apart, which each block divides by
 * its stride. The few rows between two clips hold junk that no frame reads, and get a gradient of zero.
 * The same holds for the frames of a clip's padding: they are finite, and no frame of the clip reads them.
 *
 * The blocks' outputs are the model's largest activations. On the CPU and with Pass.recompute, only the
 * convolutions' results are kept, and backward applies the norm and the GELU again.
 *
 * A frozen extractor takes labelled clips one at a time, and may find their output kept (see Pass.kept). */
#pragma once

#include "model/strided_conv.h"

typedef struct {
    StridedConv conv;
    NormOp norm; /* either this, which includes the GELU, */
    GeluOp gelu; /* or this alone */
    Tensor output;
    int64_t pitch;
} Block;

typedef struct {
    WaveConvOp first;
    Block blocks[MAX_CONV_BLOCKS]; /* of block 0, only output and pitch */
    FeaturesOp features;
} Extractor;

/* A term of the loss: total += weight·mean(features²). */
typedef struct {
    double weight;
    Tensor total; /* fp64 [1, 1]; absent where the loss has no such term */
} FeaturePenalty;

/* From the batch's wave to [B·T, C]. */
Tensor extractor_forward(const Pass *pass, Extractor *extractor, FeaturePenalty penalty);

/* Computes a block's output again, from what a forward pass has kept for backward. */
void restore_block_output(const Pass *pass, const Extractor *extractor, int64_t index, Tensor output);

/* Uses up the outputs of all blocks. */
void extractor_backward(const Pass *pass, const Extractor *extractor, Tensor d_features);
