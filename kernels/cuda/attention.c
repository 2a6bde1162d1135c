/* Attention: fused by cuDNN, or else for one clip at a time as batched GEMMs around a softmax kernel. */
#include "kernels/cuda/fused.h"

enum { QUERIES, KEYS, VALUES };

static GraphShape shape_of(const AttentionOp *op) {
    return (GraphShape){.clips = op->clips,
                        .frames = op->log_sums.cols,
                        .width = op->output.cols,
                        .parts = op->heads,
                        .dropout = op->dropout.probability};
}

static float score_scale(const AttentionOp *op) {
    return sqrtf((float)op->heads / (float)op->output.cols);
}

/* ---- Unfused ---- */

/* One clip's matrix for each head: the first, and the step to the next. */
typedef struct {
    Tensor first;
    int64_t step;
} PerHead;

static PerHead heads_of(const AttentionOp *op, Tensor tensor, int64_t section, int64_t clip) {
    const int64_t frames = op->log_sums.cols, size = op->output.cols / op->heads;
    return (PerHead){tensor_cols(tensor_rows(tensor, clip * frames, frames), section * op->output.cols, size),
                     size};
}

static Tensor new_scores(Gpu *gpu, const AttentionOp *op, DataType type) {
    return scratch_tensor(gpu, type, op->heads * op->log_sums.cols, round_up(op->log_sums.cols, 8));
}

static PerHead squares_of(const AttentionOp *op, Tensor scores) {
    const int64_t frames = op->log_sums.cols;
    return (PerHead){tensor_view(scores, 0, frames, frames, scores.stride), frames * scores.stride};
}

static void multiply(Gpu *gpu, const AttentionOp *op, PerHead c, PerHead a, PerHead b, GemmOp how) {
    gpu_gemm(gpu, (GemmOp){c.first, a.first, b.first, how.transpose_a, how.transpose_b, .scale = how.scale,
                           .batches = op->heads, .c_step = c.step, .a_step = a.step, .b_step = b.step});
}

/* Takes the scratch, and computes one clip's scaled scores. */
static SoftmaxJob start_clip(Gpu *gpu, const AttentionOp *op, int64_t clip) {
    const int64_t frames = op->log_sums.cols;
    gpu->scratch.used = 0;
    SoftmaxJob job = {.log_sums = tensor_rows(op->log_sums, clip * op->heads, op->heads).data,
                      .frames = frames,
                      .heads = op->heads,
                      .first_row = clip * op->heads * frames,
                      .dropout = op->dropout};
    job.scores = new_scores(gpu, op, TYPE_F32);
    job.probabilities = new_scores(gpu, op, op->output.type);
    multiply(gpu, op, squares_of(op, job.scores), heads_of(op, op->qkv, QUERIES, clip),
             heads_of(op, op->qkv, KEYS, clip), (GemmOp){.transpose_b = true, .scale = score_scale(op)});
    return job;
}

static void unfused_forward(Gpu *gpu, const AttentionOp *op) {
    for (int64_t clip = 0; clip < op->clips; clip++) {
        const SoftmaxJob job = start_clip(gpu, op, clip);
        gpu_softmax(gpu, job);
        multiply(gpu, op, heads_of(op, op->output, 0, clip), squares_of(op, job.probabilities),
                 heads_of(op, op->qkv, VALUES, clip), (GemmOp){0});
    }
}

static void unfused_backward(Gpu *gpu, const AttentionBackwardOp *backward) {
    const AttentionOp *op = &backward->forward;
    for (int64_t clip = 0; clip < op->clips; clip++) {
        SoftmaxJob job = start_clip(gpu, op, clip);
        job.d_probabilities = new_scores(gpu, op, TYPE_F32);
        job.d_scores = new_scores(gpu, op, op->output.type);
        job.output = tensor_rows(op->output, clip * job.frames, job.frames);
        job.d_output = tensor_rows(backward->d_output, clip * job.frames, job.frames);
        const PerHead d_output = heads_of(op, backward->d_output, 0, clip),
                      d_scores = squares_of(op, job.d_scores);
        multiply(gpu, op, squares_of(op, job.d_probabilities), d_output, heads_of(op, op->qkv, VALUES, clip),
                 (GemmOp){.transpose_b = true});
        gpu_softmax_backward(gpu, job);
        multiply(gpu, op, heads_of(op, backward->d_qkv, VALUES, clip), squares_of(op, job.probabilities),
                 d_output, (GemmOp){.transpose_a = true});
        multiply(gpu, op, heads_of(op, backward->d_qkv, KEYS, clip), d_scores,
                 heads_of(op, op->qkv, QUERIES, clip),
                 (GemmOp){.transpose_a = true, .scale = score_scale(op)});
        multiply(gpu, op, heads_of(op, backward->d_qkv, QUERIES, clip), d_scores,
                 heads_of(op, op->qkv, KEYS, clip), (GemmOp){.scale = score_scale(op)});
    }
}

/* ---- Fused ---- */

typedef struct {
    const Plan *forward, *backward;
} Plans;

/* Why fused backward would be unsafe, or NULL. NVIDIA's cudnn-frontend records both faults: the first in its
 * own checks, and the second (NaN where all of a row's scores are far below zero) in pull request 628. */
static const char *known_fault(const Gpu *gpu, GraphShape shape) {
    if (cudnnGetVersion() < 91501)
        return "before version 9.15.1 it mishandles most lengths";
    if (gpu->architecture == 90 && shape.frames % 128 == 64)
        return "on this card it can overflow when a clip has an odd multiple of 64 frames";
    return NULL;
}

/* Both or neither, since backward must draw forward's dropout mask. */
static Plans find_plans(Gpu *gpu, const AttentionOp *op, bool build) {
    Describe *backward =
        gpu->options.deterministic ? attention_backward_graph : attention_backward_atomic_graph;
    const GraphShape shape = shape_of(op);
    if (build && !known_fault(gpu, shape) && plan_build(gpu->graphs, attention_forward_graph, shape))
        plan_build(gpu->graphs, backward, shape);
    const Plans plans = {plan_find(gpu->graphs, attention_forward_graph, shape),
                         plan_find(gpu->graphs, backward, shape)};
    return plans.backward ? plans : (Plans){0};
}

/* For forward, `op` has no gradients. */
static void fused(Gpu *gpu, const Plan *plan, const AttentionBackwardOp *op) {
    const AttentionOp *forward = &op->forward;
    const int64_t width = forward->output.cols;
    float scale = score_scale(forward), keep = 1 - forward->dropout.probability, inverse_keep = 1 / keep;
    gpu->scratch.used = 0;
    const Tensor seed = scratch_tensor(gpu, TYPE_F64, 2, 2); /* each of the two on a 16-byte boundary */
    void *arguments[ATTENTION_ARGUMENTS] = {[ARG_OUTPUT] = forward->output.data,
                                            [ARG_D_OUTPUT] = op->d_output.data,
                                            [ARG_LOG_SUMS] = forward->log_sums.data,
                                            [ARG_SEED] = seed.data,
                                            [ARG_OFFSET] = tensor_rows(seed, 1, 1).data,
                                            [ARG_SCALE] = &scale,
                                            [ARG_KEEP] = &keep,
                                            [ARG_INVERSE_KEEP] = &inverse_keep};
    for (int section = QUERIES; section <= VALUES; section++) {
        arguments[ARG_QUERIES + section] = tensor_cols(forward->qkv, section * width, width).data;
        if (tensor_present(op->d_qkv))
            arguments[ARG_D_QUERIES + section] = tensor_cols(op->d_qkv, section * width, width).data;
    }
    arguments[ARG_ROW_SUMS] = scratch_tensor(gpu, TYPE_F32, 1, tensor_count(forward->log_sums)).data;
    if (plan->describe == attention_backward_atomic_graph) {
        const Tensor sums = scratch_tensor(gpu, TYPE_F32, forward->output.rows, width);
        arguments[ARG_QUERY_SUMS] = sums.data;
        gpu_zero(gpu, sums); /* cuDNN before 9.6 does not */
    }
    if (forward->dropout.probability > 0)
        gpu_write_seed(gpu, seed.data, forward->dropout.stream);
    run_fused(gpu, plan, arguments);
}

static void attention(Device *device, const AttentionOp *op) {
    Gpu *gpu = begin_op(device);
    const Plans plans = find_plans(gpu, op, false);
    if (plans.forward &&
        !device->planning) /* planning must leave room for shorter clips, which are unfused */
        fused(gpu, plans.forward, &(AttentionBackwardOp){*op});
    else
        unfused_forward(gpu, op);
}

static void attention_backward(Device *device, const AttentionBackwardOp *op) {
    static bool announced;
    Gpu *gpu = begin_op(device);
    const Plans plans = find_plans(gpu, &op->forward, may_build_plans(gpu));
    if (!plans.backward) {
        if (gpu->graphs)
            announce_fallback(&announced, "attention", known_fault(gpu, shape_of(&op->forward)));
        unfused_backward(gpu, op);
        return;
    }
    if (device->planning)
        fused(gpu, plans.forward, op);
    fused(gpu, plans.backward, op);
}

void install_attention(OpTable *ops) {
    ops->attention = attention;
    ops->attention_backward = attention_backward;
}
