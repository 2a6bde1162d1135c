/* What the CUDA back end takes and can do at once. The plan for a GPU that is not here follows the same
 * rules. */
#pragma once

#include "kernels/ops.h"

enum {
    BLAS_WORKSPACE_BYTES = 32 << 20,
    MOST_ALONG_Y_OR_Z = 65535, /* blocks of a grid, and so batches of a product */
    MOST_FUSED_CLIPS = 1024,
};

#define MOST_CUDNN_WORKSPACE (INT64_C(2) << 30)

/* Room for the partial sums of a few layers. */
static inline int64_t partial_sums_bytes(int multiprocessors) {
    return (int64_t)(4 + multiprocessors) << 18;
}

/* For one clip. cuDNN's deterministic backward keeps the scores' gradient in bf16, in whole tiles. The other
 * sums the queries' gradient in fp32. */
static inline int64_t attention_workspace(const AttentionOp *op, bool deterministic) {
    const int64_t frames = op->log_sums.cols;
    return deterministic ? op->heads * round_up(frames, 64) * round_up(frames, 128) * type_size(TYPE_BF16)
                         : frames * op->output.cols * type_size(TYPE_F32);
}

/* Fused attention takes clips in the fewest even groups that keep its workspace within the limit, with a
 * margin for cuDNN's small parts and for padding, and its tensors within 32-bit indices. */
static inline int64_t fused_clips_at_once(const AttentionOp *op, bool deterministic) {
    AttentionOp padded = *op;
    padded.log_sums.cols = round_up(op->log_sums.cols, 128);
    const int64_t by_workspace = MOST_CUDNN_WORKSPACE / 16 * 15 /
                                 attention_workspace(&padded, deterministic && !op->most_clips),
                  by_index = INT32_MAX / (padded.log_sums.cols * op->qkv.cols),
                  most = max64(min64(min64(by_workspace, by_index), MOST_FUSED_CLIPS), 1);
    const int64_t clips = planned_clips(op->clips, op->most_clips);
    return ceil_div(clips, ceil_div(clips, most));
}

/* For one clip: its scores in fp32, and its probabilities. */
static inline int64_t unfused_attention_bytes(const AttentionOp *op) {
    const int64_t frames = op->log_sums.cols;
    return op->heads * frames * round_up(frames, DROPOUT_BLOCK) *
           (type_size(TYPE_F32) + type_size(op->qkv.type));
}

/* Inference takes short clips together, since each alone is too little work for its launches. */
static inline int64_t unfused_clips_at_once(const AttentionOp *op) {
    enum { MOST_BYTES = 128 << 20 };
    return max64(min64(MOST_BYTES / unfused_attention_bytes(op), op->most_clips), 1);
}
