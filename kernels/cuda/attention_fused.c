#include "kernels/cuda/attention.h"

#include <float.h>

/* The pointers that a graph of attention runs on, and the floats on the host that some of them point to. */
typedef struct {
    void *pointers[ATTENTION_ARGUMENTS];
    float scale, keep, inverse_keep, masked_score;
} Arguments;

/* Some clips' part of a tensor, and where cuDNN finds it: in place, or in a copy with padding. */
typedef struct {
    Tensor own, staged; /* a row for each clip, or for each of its heads */
} Operand;

typedef struct {
    Gpu *gpu;
    const AttentionOp *op;
    Range clips;
    GraphShape planned;
} Group;

static bool is_aligned(Tensor tensor) {
    return (uintptr_t)tensor.data % CUDNN_ALIGNMENT == 0;
}

/* The scratch that it takes depends on the plan alone, so planning covers every clip that the plan serves. */
static Operand operand_of(Group group, Tensor tensor, int64_t runs_a_clip) {
    const int64_t frames = attention_frames(group.op),
                  runs = (group.clips.end - group.clips.begin) * runs_a_clip;
    const int64_t run = tensor_count(tensor) / (group.op->clips * runs_a_clip), width = run / frames;
    const Tensor own = tensor_view(tensor, group.clips.begin * runs_a_clip * run, runs, run, run);
    const int64_t planned_runs = group.planned.clips * runs_a_clip;
    const bool is_padded = group.planned.frames > frames || planned_runs > runs,
               may_be_unaligned = width == 1;
    if (!is_padded && !may_be_unaligned && !group.op->most_clips)
        return (Operand){own, own};
    const Tensor copy = scratch_tensor(group.gpu, tensor.type, planned_runs, group.planned.frames * width);
    return (Operand){own, is_padded || !is_aligned(own) ? copy : own};
}

static Operand input_of(Group group, Tensor tensor, int64_t runs_a_clip) {
    const Operand input = operand_of(group, tensor, runs_a_clip);
    if (input.staged.data != input.own.data)
        gpu_resize(group.gpu, input.staged, input.own);
    return input;
}

static Tensor lengths_of(Group group) {
    const Tensor all = group.op->lengths;
    return tensor_present(all) ? tensor_cols(all, group.clips.begin, group.clips.end - group.clips.begin)
                               : all;
}

/* cuDNN promises nothing of what it leaves in the padding, so that is cleared. */
static void finish_output(Group group, Operand output) {
    const int64_t frames = attention_frames(group.op);
    if (output.staged.data != output.own.data)
        gpu_resize(group.gpu, output.own, output.staged);
    gpu_clear_padding(group.gpu, output.own, lengths_of(group), frames, output.own.cols / frames);
}

/* Aligned, and of as many clips as the plan has. */
static void *staged_lengths(Group group) {
    const Tensor lengths = lengths_of(group),
                 copy = scratch_tensor(group.gpu, TYPE_I32, 1, group.planned.clips);
    if (is_aligned(lengths) && lengths.cols == copy.cols)
        return lengths.data;
    gpu_extend_lengths(group.gpu, copy, lengths);
    return copy.data;
}

/* `first` is the argument for the queries; keys and values follow it. */
static void point_to_sections(Arguments *arguments, int first, Operand qkv, int64_t width) {
    for (int section = QKV_QUERIES; section <= QKV_VALUES; section++)
        arguments->pointers[first + section] = tensor_cols(qkv.staged, section * width, width).data;
}

/* What forward and backward share. */
static void fill_arguments(Group group, Operand output, Operand log_sums, Arguments *arguments) {
    const AttentionOp *op = group.op;
    const float keep = 1 - op->dropout.probability;
    const float masked_score = cudnnGetVersion() < 91000 ? -FLT_MAX : -INFINITY; /* as in cudnn-frontend */
    *arguments = (Arguments){
        .scale = score_scale(op), .keep = keep, .inverse_keep = 1 / keep, .masked_score = masked_score};
    REQUIRE(!op->most_clips || tensor_present(op->lengths));
    FusedInputs inputs = {0};
    if (op->dropout.probability > 0 || !tensor_present(op->lengths))
        inputs = fused_inputs_for(group.gpu, op->dropout.stream, group.clips, attention_frames(op));
    if (tensor_present(op->lengths))
        inputs.lengths = staged_lengths(group);

    void **pointers = arguments->pointers;
    point_to_sections(arguments, ARG_QUERIES, input_of(group, op->qkv, 1), op->output.cols);
    pointers[ARG_OUTPUT] = output.staged.data;
    pointers[ARG_LOG_SUMS] = log_sums.staged.data;
    pointers[ARG_QUERY_LENGTHS] = pointers[ARG_KEY_LENGTHS] = inputs.lengths;
    pointers[ARG_SEED] = inputs.seed;
    pointers[ARG_OFFSET] = inputs.offset;
    pointers[ARG_SCALE] = &arguments->scale;
    pointers[ARG_KEEP] = &arguments->keep;
    pointers[ARG_INVERSE_KEEP] = &arguments->inverse_keep;
    pointers[ARG_MASKED_SCORE] = &arguments->masked_score;
}

void fused_attention(Gpu *gpu, const Plan *plan, const AttentionOp *op, Range clips) {
    gpu->scratch.used = 0;
    const Group group = {gpu, op, clips, plan->shape};
    const Operand output = operand_of(group, op->output, 1),
                  log_sums = operand_of(group, op->log_sums, op->heads);
    Arguments arguments;
    fill_arguments(group, output, log_sums, &arguments);
    run_fused(gpu, &gpu->device.attention_path, plan, arguments.pointers, new_workspace(gpu, plan));
    finish_output(group, output);
    finish_output(group, log_sums);
}

/* Before cuDNN 9.18, backward on sm_90 can read parts of its working memory that it never wrote
 * (TransformerEngine, issue 2186). */
static bool needs_cleared_workspace(const Gpu *gpu) {
    return gpu->architecture == 90 && cudnnGetVersion() < 91800;
}

void fused_attention_backward(Gpu *gpu, const Plan *plan, const AttentionBackwardOp *op, Range clips) {
    gpu->scratch.used = 0;
    const AttentionOp *forward = &op->forward;
    const Group group = {gpu, forward, clips, plan->shape};
    const Operand output = input_of(group, forward->output, 1),
                  log_sums = input_of(group, forward->log_sums, forward->heads),
                  d_qkv = operand_of(group, op->d_qkv, 1);
    Arguments arguments;
    fill_arguments(group, output, log_sums, &arguments);
    point_to_sections(&arguments, ARG_D_QUERIES, d_qkv, forward->output.cols);
    arguments.pointers[ARG_D_OUTPUT] = input_of(group, op->d_output, 1).staged.data;

    const Tensor row_sums = scratch_tensor(gpu, TYPE_F32, 1, tensor_count(log_sums.staged));
    const Tensor workspace = new_workspace(gpu, plan);
    arguments.pointers[ARG_ROW_SUMS] = row_sums.data;
    if (needs_cleared_workspace(gpu)) {
        gpu_zero(gpu, row_sums);
        gpu_zero(gpu, workspace);
    }
    if (plan->describe == attention_backward_atomic_graph) {
        const Tensor sums = scratch_tensor(gpu, TYPE_F32, output.staged.rows, output.staged.cols);
        arguments.pointers[ARG_QUERY_SUMS] = sums.data;
        gpu_zero(gpu, sums); /* cuDNN before 9.6 does not */
    }
    run_fused(gpu, &gpu->device.attention_path, plan, arguments.pointers, workspace);
    finish_output(group, d_qkv);
}
