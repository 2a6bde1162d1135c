#include "kernels/cuda/attention.h"

/* One clip's matrix for each head: the first, and the step to the next. */
typedef struct {
    Tensor first;
    int64_t step;
} PerHead;

static PerHead heads_of(const AttentionOp *op, Tensor tensor, int64_t section, int64_t clip) {
    const int64_t frames = attention_frames(op), size = op->output.cols / op->heads;
    return (PerHead){tensor_cols(tensor_rows(tensor, clip * frames, frames), section * op->output.cols, size),
                     size};
}

/* [heads·T, T], in rows of whole chunks. */
static Tensor new_scores(Gpu *gpu, const AttentionOp *op, DataType type) {
    const int64_t frames = attention_frames(op);
    return scratch_tensor(gpu, type, op->heads * frames, round_up(frames, DROPOUT_BLOCK));
}

static PerHead squares_of(const AttentionOp *op, Tensor scores) {
    const int64_t frames = attention_frames(op);
    return (PerHead){tensor_view(scores, 0, frames, frames, scores.stride), frames * scores.stride};
}

/* c = a·b for every head. `how` gives the transpositions and the scale. */
static void multiply(Gpu *gpu, const AttentionOp *op, PerHead c, PerHead a, PerHead b, GemmOp how) {
    gpu_gemm(gpu, (GemmOp){.c = c.first,
                           .a = a.first,
                           .b = b.first,
                           .transpose_a = how.transpose_a,
                           .transpose_b = how.transpose_b,
                           .scale = how.scale,
                           .batches = op->heads,
                           .c_step = c.step,
                           .a_step = a.step,
                           .b_step = b.step});
}

/* Takes the scratch anew, and computes one clip's scaled scores. */
static SoftmaxJob start_clip(Gpu *gpu, const AttentionOp *op, int64_t clip) {
    gpu->scratch.used = 0;
    SoftmaxJob job = {.log_sums = tensor_rows(op->log_sums, clip * op->heads, op->heads).data,
                      .length = tensor_present(op->lengths) ? tensor_cols(op->lengths, clip, 1).data : NULL,
                      .frames = attention_frames(op),
                      .heads = op->heads,
                      .first_row = clip * op->heads * attention_frames(op),
                      .dropout = op->dropout};
    job.scores = new_scores(gpu, op, TYPE_F32);
    job.probabilities = new_scores(gpu, op, op->output.type);
    multiply(gpu, op, squares_of(op, job.scores), heads_of(op, op->qkv, QKV_QUERIES, clip),
             heads_of(op, op->qkv, QKV_KEYS, clip), (GemmOp){.transpose_b = true, .scale = score_scale(op)});
    return job;
}

void unfused_attention(Gpu *gpu, const AttentionOp *op) {
    for (int64_t clip = 0; clip < op->clips; clip++) {
        const SoftmaxJob job = start_clip(gpu, op, clip);
        gpu_softmax(gpu, job);
        multiply(gpu, op, heads_of(op, op->output, 0, clip), squares_of(op, job.probabilities),
                 heads_of(op, op->qkv, QKV_VALUES, clip), (GemmOp){.scale = 1});
    }
}

/* dP = dO·Vᵀ, from which the kernel makes dS;  dV = drop(P)ᵀ·dO;  dK = dSᵀ·Q/√d;  dQ = dS·K/√d */
void unfused_attention_backward(Gpu *gpu, const AttentionBackwardOp *op) {
    const AttentionOp *forward = &op->forward;
    for (int64_t clip = 0; clip < forward->clips; clip++) {
        SoftmaxJob job = start_clip(gpu, forward, clip);
        job.d_probabilities = new_scores(gpu, forward, TYPE_F32);
        job.d_scores = new_scores(gpu, forward, forward->output.type);
        job.output = tensor_rows(forward->output, clip * job.frames, job.frames);
        job.d_output = tensor_rows(op->d_output, clip * job.frames, job.frames);
        const PerHead d_output = heads_of(forward, op->d_output, 0, clip);
        const PerHead d_scores = squares_of(forward, job.d_scores);
        multiply(gpu, forward, squares_of(forward, job.d_probabilities), d_output,
                 heads_of(forward, forward->qkv, QKV_VALUES, clip), (GemmOp){.transpose_b = true});
        gpu_softmax_backward(gpu, job);
        multiply(gpu, forward, heads_of(forward, op->d_qkv, QKV_VALUES, clip),
                 squares_of(forward, job.probabilities), d_output, (GemmOp){.transpose_a = true});
        multiply(gpu, forward, heads_of(forward, op->d_qkv, QKV_KEYS, clip), d_scores,
                 heads_of(forward, forward->qkv, QKV_QUERIES, clip),
                 (GemmOp){.transpose_a = true, .scale = score_scale(forward)});
        multiply(gpu, forward, heads_of(forward, op->d_qkv, QKV_QUERIES, clip), d_scores,
                 heads_of(forward, forward->qkv, QKV_KEYS, clip), (GemmOp){.scale = score_scale(forward)});
    }
}
