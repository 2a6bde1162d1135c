/* The two implementations of attention, between which attention.c chooses. */
#pragma once

#include "kernels/cuda/fused.h"

static inline int64_t attention_frames(const AttentionOp *op) {
    return op->log_sums.cols;
}

static inline float score_scale(const AttentionOp *op) {
    return sqrtf((float)op->heads / (float)op->output.cols);
}

/* By cuDNN, for some of the op's clips. The plan may be for more clips and more frames. */
void fused_attention(Gpu *gpu, const Plan *plan, const AttentionOp *op, Range clips);
void fused_attention_backward(Gpu *gpu, const Plan *plan, const AttentionBackwardOp *op, Range clips);

/* As batched GEMMs around a softmax kernel. */
void unfused_attention(Gpu *gpu, const AttentionOp *op);
void unfused_attention_backward(Gpu *gpu, const AttentionBackwardOp *op);
