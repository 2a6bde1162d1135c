/* The feature extractor: blocks of convolution, norm and GELU that turn samples into frames.
 *
 * A pass goes through as one long sequence. A batch's clips start a fixed pitch apart, which each block
 * divides by its stride. The few rows between two clips hold junk that no frame reads, and get a gradient of
 * zero. The same holds for the frames of a clip's padding: they are finite, and no frame of the clip reads
 * them.
 *
 * The blocks' outputs are the model's largest activations. On the CPU and with Pass.recompute, only the
 * convolutions' results are kept, and backward applies the norm and the GELU again.
 *
 * If no backward follows, the batches go one at a time, to save memory. Padded clips go a few at a time, in
 * inference and if the extractor is frozen. It may then find their output kept (see Batch.kept). */
#pragma once

#include "model/strided_conv.h"

typedef struct {
    StridedConv conv;
    NormOp norm; /* either this, which includes the GELU, */
    GeluOp gelu; /* or this alone */
    Tensor output;
} Block;

/* The two ops that take one segment at a time. */
typedef struct {
    WaveConvOp first;
    FeaturesOp features;
} ExtractorEnds;

/* Start from {0}; free `ends` when done. */
typedef struct {
    Block blocks[MAX_CONV_BLOCKS]; /* of block 0, only the output */
    ExtractorEnds *ends;           /* of each segment */
    int64_t end_capacity;
} Extractor;

/* A term of the loss: total += weight·mean(features²). */
typedef struct {
    double weight;
    Tensor total; /* fp64 [1, 1]; absent where the loss has no such term */
} FeaturePenalty;

/* For a pass of one batch. */
typedef FeaturePenalty PenaltyOf(const Pass *pass);

/* From the batches' waves to [B·T, C]. The penalty is optional. */
Tensor extractor_forward(const Pass *pass, Extractor *extractor, PenaltyOf *penalty_of);

/* For features [T, C] that were extracted without it. */
void add_feature_penalty(const Pass *pass, Tensor features, PenaltyOf *penalty_of);

/* Rows from one clip to the next in a block's output. */
int64_t block_pitch(const ModelConfig *config, int64_t samples, int64_t index);

/* Computes a block's output again, from what a forward pass has kept for backward. */
void restore_block_output(const Pass *pass, const Extractor *extractor, int64_t index, Tensor output);

/* Uses up the outputs of all blocks. */
void extractor_backward(const Pass *pass, const Extractor *extractor, Tensor d_features);
