#include "kernels/cuda/attention.h"

/* A matrix of T rows for each head of some clips, all within one tensor. */
typedef struct {
    Tensor all;
    int64_t first, cols;
    int64_t head_step, clip_step;
} PerHead;

static PerHead heads_of(const AttentionOp *op, Tensor tensor, int64_t section, Range clips) {
    const int64_t size = op->output.cols / op->heads, clip_step = attention_frames(op) * tensor.stride;
    return (PerHead){tensor, clips.begin * clip_step + section * op->output.cols, size, size, clip_step};
}

/* [clips·heads·T, T], in rows of whole chunks. */
static Tensor new_scores(Gpu *gpu, const AttentionOp *op, Range clips, DataType type) {
    const int64_t frames = attention_frames(op);
    return scratch_tensor(gpu, type, (clips.end - clips.begin) * op->heads * frames,
                          round_up(frames, DROPOUT_BLOCK));
}

static PerHead squares_of(const AttentionOp *op, Tensor scores) {
    const int64_t frames = attention_frames(op), head_step = frames * scores.stride;
    return (PerHead){scores, 0, frames, head_step, op->heads * head_step};
}

/* Of the first clip. */
static Tensor of_head(const AttentionOp *op, PerHead matrices, int64_t head) {
    return tensor_view(matrices.all, matrices.first + head * matrices.head_step, attention_frames(op),
                       matrices.cols, matrices.all.stride);
}

/* c = a·b for every head. `how` gives the transpositions and the scale. A product's batches have one step: in
 * training they are a clip's heads, and in inference a head's clips. */
static void multiply(Gpu *gpu, const AttentionOp *op, Range clips, PerHead c, PerHead a, PerHead b,
                     GemmOp how) {
    const bool by_clip = op->most_clips > 0;
    how.independent_rows = by_clip;
    how.batches = by_clip ? clips.end - clips.begin : op->heads;
    how.c_step = by_clip ? c.clip_step : c.head_step;
    how.a_step = by_clip ? a.clip_step : a.head_step;
    how.b_step = by_clip ? b.clip_step : b.head_step;
    for (int64_t head = 0; head < (by_clip ? op->heads : 1); head++) {
        how.c = of_head(op, c, head);
        how.a = of_head(op, a, head);
        how.b = of_head(op, b, head);
        gpu_gemm(gpu, how);
    }
}

/* Takes the scratch anew, and computes the clips' scaled scores. */
static SoftmaxJob start_clips(Gpu *gpu, const AttentionOp *op, Range clips) {
    gpu->scratch.used = 0;
    SoftmaxJob job = {.log_sums = tensor_rows(op->log_sums, clips.begin * op->heads, op->heads).data,
                      .lengths =
                          tensor_present(op->lengths) ? tensor_cols(op->lengths, clips.begin, 1).data : NULL,
                      .frames = attention_frames(op),
                      .heads = op->heads,
                      .first_row = clips.begin * op->heads * attention_frames(op),
                      .dropout = op->dropout};
    job.scores = new_scores(gpu, op, clips, TYPE_F32);
    job.probabilities = new_scores(gpu, op, clips, op->output.type);
    multiply(gpu, op, clips, squares_of(op, job.scores), heads_of(op, op->qkv, QKV_QUERIES, clips),
             heads_of(op, op->qkv, QKV_KEYS, clips), (GemmOp){.transpose_b = true, .scale = score_scale(op)});
    return job;
}

void unfused_attention(Gpu *gpu, const AttentionOp *op) {
    const int64_t at_once = unfused_clips_at_once(op);
    for (int64_t first = 0; first < op->clips; first += at_once) {
        const Range clips = {first, min64(first + at_once, op->clips)};
        const SoftmaxJob job = start_clips(gpu, op, clips);
        gpu_softmax(gpu, job);
        multiply(gpu, op, clips, heads_of(op, op->output, 0, clips), squares_of(op, job.probabilities),
                 heads_of(op, op->qkv, QKV_VALUES, clips), (GemmOp){.scale = 1});
    }
}

/* dP = dO·Vᵀ, from which the kernel makes dS;  dV = drop(P)ᵀ·dO;  dK = dSᵀ·Q/√d;  dQ = dS·K/√d */
void unfused_attention_backward(Gpu *gpu, const AttentionBackwardOp *op) {
    const AttentionOp *forward = &op->forward;
    for (Range clip = {0, 1}; clip.begin < forward->clips; clip.begin = clip.end++) {
        SoftmaxJob job = start_clips(gpu, forward, clip);
        job.d_probabilities = new_scores(gpu, forward, clip, TYPE_F32);
        job.d_scores = new_scores(gpu, forward, clip, forward->output.type);
        job.output = tensor_rows(forward->output, clip.begin * job.frames, job.frames);
        job.d_output = tensor_rows(op->d_output, clip.begin * job.frames, job.frames);
        const PerHead d_output = heads_of(forward, op->d_output, 0, clip);
        const PerHead d_scores = squares_of(forward, job.d_scores);
        multiply(gpu, forward, clip, squares_of(forward, job.d_probabilities), d_output,
                 heads_of(forward, forward->qkv, QKV_VALUES, clip), (GemmOp){.transpose_b = true});
        gpu_softmax_backward(gpu, job);
        multiply(gpu, forward, clip, heads_of(forward, op->d_qkv, QKV_VALUES, clip),
                 squares_of(forward, job.probabilities), d_output, (GemmOp){.transpose_a = true});
        multiply(gpu, forward, clip, heads_of(forward, op->d_qkv, QKV_KEYS, clip), d_scores,
                 heads_of(forward, forward->qkv, QKV_QUERIES, clip),
                 (GemmOp){.transpose_a = true, .scale = score_scale(forward)});
        multiply(gpu, forward, clip, heads_of(forward, op->d_qkv, QKV_QUERIES, clip), d_scores,
                 heads_of(forward, forward->qkv, QKV_KEYS, clip), (GemmOp){.scale = score_scale(forward)});
    }
}
