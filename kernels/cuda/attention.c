/* Attention is fused by cuDNN, unless that has no engine for it or is known to go wrong. */
#include "kernels/cuda/attention.h"

/* On sm_90, cuDNN's backward can overflow on an odd multiple of 64 frames, so those are padded to a whole
 * tile (cudnn-frontend, pull request 628). */
static GraphShape shape_of(const Gpu *gpu, const AttentionOp *op) {
    const int64_t frames = attention_frames(op);
    const bool may_overflow = gpu->architecture / 10 == 9 && frames % 128 == 64 && !op->most_clips;
    return (GraphShape){.frames = may_overflow ? frames + 64 : frames,
                        .width = op->output.cols,
                        .parts = op->heads,
                        .dropout = op->dropout.probability};
}

/* ---- Why cuDNN must not be asked, or NULL. The rules on 9.10 and on a deterministic backward with dropout
 * are cudnn-frontend's, that on 1/16 is PyTorch's check_cudnn_dropout, and the others are
 * TransformerEngine's. ---- */

static const char *forward_obstacle(const Gpu *gpu, GraphShape shape) {
    const size_t version = cudnnGetVersion();
    const int family = gpu->architecture / 10;
    if (!cudnn_may_attend(gpu->options.cudnn))
        return why_cudnn_is_off(gpu);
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

/* The clips go in groups of one size, but for the last, which in inference is padded to that size. Without
 * both plans, none is fused. */
typedef struct {
    int64_t clips, at_once;
    const Plan *usual, *last;
} GroupPlans;

typedef const Plan *FindPlan(Gpu *gpu, GraphShape shape);

static GroupPlans group_plans(Gpu *gpu, const AttentionOp *op, GraphShape shape, FindPlan *find_plan) {
    GroupPlans plans = {op->clips, fused_clips_at_once(op, gpu->options.deterministic)};
    shape.clips = plans.at_once;
    plans.usual = find_plan(gpu, shape);
    if (!op->most_clips)
        shape.clips = (op->clips - 1) % plans.at_once + 1;
    plans.last = plans.usual ? find_plan(gpu, shape) : NULL;
    return plans;
}

static Range group_from(GroupPlans plans, int64_t first) {
    return (Range){first, min64(first + plans.at_once, plans.clips)};
}

static const Plan *plan_from(GroupPlans plans, int64_t first) {
    return first + plans.at_once < plans.clips ? plans.usual : plans.last;
}

/* ---- The ops. With dropout, both are fused or neither is, since backward must draw forward's mask. ---- */

static GroupPlans forward_plans(Gpu *gpu, const AttentionOp *op) {
    const GraphShape shape = shape_of(gpu, op);
    if (shape.dropout > 0 && !group_plans(gpu, op, shape, backward_plan).last)
        return (GroupPlans){0};
    return group_plans(gpu, op, shape, forward_plan);
}

static void attention(Device *device, const AttentionOp *op) {
    Gpu *gpu = begin_op(device);
    const GroupPlans plans = forward_plans(gpu, op);
    if (!plans.last) {
        unfused_attention(gpu, op);
        return;
    }
    ask_about_plan(gpu, plans.usual, OP_attention, op);
    for (int64_t first = 0; first < op->clips; first += plans.at_once)
        fused_attention(gpu, plan_from(plans, first), op, group_from(plans, first));
}

static void attention_backward(Device *device, const AttentionBackwardOp *op) {
    Gpu *gpu = begin_op(device);
    const AttentionOp *forward = &op->forward;
    const GroupPlans plans = group_plans(gpu, forward, shape_of(gpu, forward), backward_plan);
    if (!plans.last || (forward->dropout.probability > 0 && !forward_plans(gpu, forward).last)) {
        unfused_attention_backward(gpu, op);
        return;
    }
    ask_about_plan(gpu, plans.usual, OP_attention_backward, op);
    for (int64_t first = 0; first < forward->clips; first += plans.at_once)
        fused_attention_backward(gpu, plan_from(plans, first), op, group_from(plans, first));
}

void install_attention(OpTable *ops) {
    ops->attention = attention;
    ops->attention_backward = attention_backward;
}
