/* Attention is fused by cuDNN, unless that has no engine for it or is known to go wrong. */
#include "kernels/cuda/attention.h"

static GraphShape shape_of(const AttentionOp *op) {
    return (GraphShape){.clips = op->clips,
                        .frames = attention_frames(op),
                        .width = op->output.cols,
                        .parts = op->heads,
                        .dropout = op->dropout.probability};
}

/* ---- Why cuDNN must not be asked, or NULL. docs/gpu.md names the source of each rule. ---- */

static const char *forward_obstacle(const Gpu *gpu, GraphShape shape) {
    const size_t version = cudnnGetVersion();
    const int family = gpu->architecture / 10;
    if (gpu->options.cudnn == USE_CUDNN_CONV)
        return "run.cudnn is conv";
    if (version == 91000 || version == 91001)
        return "cuDNN 9.10.0 and 9.10.1 have known faults in attention; use 9.10.2 or later";
    if (family == 12 && version < 91801)
        return "on this GPU, attention needs cuDNN 9.18.1 or later";
    if (family == 10 && version < 92700 && fmod(16 * shape.dropout, 1) != 0)
        return "on this GPU, cuDNN before 9.27 is biased unless model.attention_dropout is a multiple of "
               "1/16";
    return NULL;
}

static const char *backward_obstacle(const Gpu *gpu, GraphShape shape) {
    const int family = gpu->architecture / 10;
    if (family == 9 && shape.frames % 128 == 64)
        return "on this GPU, cuDNN's backward can overflow when a clip has an odd multiple of 64 frames";
    if (!gpu->options.deterministic)
        return NULL;
    if (family == 12)
        return "on this GPU, cuDNN has no deterministic backward; run.deterministic=false would fuse it";
    if (family == 10 && shape.dropout > 0)
        return "on this GPU, cuDNN has no deterministic backward with dropout; run.deterministic=false "
               "would "
               "fuse it";
    if (family == 10 && cudnnGetVersion() < 91801)
        return "on this GPU, a deterministic backward needs cuDNN 9.18.1 or later";
    return NULL;
}

/* ---- Plans ---- */

/* Without cuDNN at all, find_fused() has the better reason. */
static bool is_open(Gpu *gpu, const char *obstacle) {
    if (!obstacle || !gpu->graphs)
        return true;
    note_unfused(&gpu->device.attention_path, obstacle);
    return false;
}

static const Plan *forward_plan(Gpu *gpu, GraphShape shape) {
    if (!is_open(gpu, forward_obstacle(gpu, shape)))
        return NULL;
    return find_fused(gpu, &gpu->device.attention_path, "attention", attention_forward_graph, shape, NULL);
}

static const Plan *backward_plan(Gpu *gpu, GraphShape shape) {
    if (!is_open(gpu, forward_obstacle(gpu, shape)) || !is_open(gpu, backward_obstacle(gpu, shape)))
        return NULL;
    OpPath *path = &gpu->device.attention_path;
    if (!gpu->options.deterministic)
        return find_fused(gpu, path, "attention", attention_backward_atomic_graph, shape, NULL);
    return find_fused(gpu, path, "attention", attention_backward_graph, shape,
                      attention_backward_engine(gpu->architecture));
}

/* ---- The ops. With dropout, both are fused or neither is, since backward must draw forward's mask. ---- */

static void attend(Gpu *gpu, const AttentionOp *op, const Plan *plan) {
    gpu->scratch.used = 0;
    if (plan)
        fused_attention(gpu, plan, op);
    else
        unfused_attention(gpu, op);
}

static void attend_lone_clip(Gpu *gpu, const AttentionOp *op) {
    GraphShape shape = shape_of(op);
    shape.frames = padded_length(shape.frames);
    attend(gpu, op, forward_plan(gpu, shape));
}

static void plan_shorter_clips(Gpu *gpu, AttentionOp op) {
    for (int64_t frames = attention_frames(&op); frames > 0; frames = next_shorter_clip(frames)) {
        op.qkv.rows = op.output.rows = op.log_sums.cols = op.log_sums.stride = frames;
        attend_lone_clip(gpu, &op);
    }
}

static void attention(Device *device, const AttentionOp *op) {
    Gpu *gpu = begin_op(device);
    const GraphShape shape = shape_of(op);
    if (shape.dropout > 0)
        attend(gpu, op, backward_plan(gpu, shape) ? forward_plan(gpu, shape) : NULL);
    else if (shape.clips > 1)
        attend(gpu, op, forward_plan(gpu, shape));
    else if (device->planning)
        plan_shorter_clips(gpu, *op);
    else
        attend_lone_clip(gpu, op);
}

static void attention_backward(Device *device, const AttentionBackwardOp *op) {
    Gpu *gpu = begin_op(device);
    const GraphShape shape = shape_of(&op->forward);
    const Plan *plan = backward_plan(gpu, shape);
    if (plan && (shape.dropout == 0 || forward_plan(gpu, shape)))
        fused_attention_backward(gpu, plan, op);
    else
        unfused_attention_backward(gpu, op);
}

void install_attention(OpTable *ops) {
    ops->attention = attention;
    ops->attention_backward = attention_backward;
}
