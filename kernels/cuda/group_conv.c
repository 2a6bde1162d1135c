/* The positional convolution: by cuDNN, or else as GEMMs over a padded copy of each group. */
#include "kernels/cuda/fused.h"

static GraphShape shape_of(const GroupConvOp *op) {
    return (GraphShape){.clips = op->clips,
                        .frames = op->input.rows / op->clips,
                        .width = op->input.cols,
                        .parts = op->groups,
                        .taps = op->taps};
}

/* ---- As GEMMs ---- */

/* The rows of a packed group at which a window starts: whole runs of `taps`. One more run follows them. */
static int64_t window_count(GraphShape s) {
    return round_up(s.clips * (s.frames + s.taps - 1), s.taps);
}

static Packing new_packing(Gpu *gpu, GraphShape s, Tensor frames, DataType type) {
    const Tensor packed =
        scratch_tensor(gpu, type, s.parts, (window_count(s) + s.taps) * (s.width / s.parts));
    return (Packing){frames, packed, s.clips, s.frames + s.taps - 1};
}

static Tensor pack(Gpu *gpu, GraphShape s, Tensor frames, int64_t rows_before) {
    const Packing packing = new_packing(gpu, s, frames, frames.type);
    gpu_pack_groups(gpu, packing, rows_before);
    return packing.packed;
}

/* Windows `taps` rows apart do not overlap, so each of the `taps` phases is one batch of a product. Without a
 * bias, it adds to the output. */
static void convolve(Gpu *gpu, const GroupConvOp *op, int64_t rows_before) {
    const GraphShape s = shape_of(op);
    const int64_t channels = s.width / s.parts, run = s.taps * channels, runs = window_count(s) / s.taps;
    const Tensor packed = pack(gpu, s, op->input, rows_before);
    const Packing result = new_packing(gpu, s, op->output, TYPE_F32);
    for (int64_t group = 0; group < s.parts; group++)
        gpu_gemm(gpu, (GemmOp){.c = tensor_view(result.packed, group * packed.cols, runs, channels, run),
                               .a = tensor_view(packed, group * packed.cols, runs, run, run),
                               .b = tensor_rows(op->weight, group * channels, channels),
                               .transpose_b = true,
                               .batches = s.taps,
                               .c_step = channels,
                               .a_step = channels,
                               .independent_rows = op->most_clips > 0});
    gpu_unpack_groups(gpu, result, op->bias);
}

/* Each tap is one batch: d_outputᵀ times the input moved on by that many rows. */
static void correlate(Gpu *gpu, GraphShape s, const GroupConvBackwardOp *op) {
    const int64_t channels = s.width / s.parts;
    const Tensor input = pack(gpu, s, op->forward.input, s.taps / 2),
                 d_output = pack(gpu, s, op->d_output, 0);
    for (int64_t group = 0; group < s.parts; group++)
        gpu_gemm(
            gpu,
            (GemmOp){.c = tensor_cols(tensor_rows(op->d_weight, group * channels, channels), 0, channels),
                     .a = tensor_view(d_output, group * input.cols, window_count(s), channels, channels),
                     .b = tensor_view(input, group * input.cols, window_count(s), channels, channels),
                     .transpose_a = true,
                     .accumulate = true,
                     .batches = s.taps,
                     .c_step = channels,
                     .b_step = channels});
}

/* ---- The ops ---- */

/* Also starts the scratch afresh, for the part of the op that follows. */
static const Plan *find_plan(Gpu *gpu, Describe *describe, GraphShape shape) {
    gpu->scratch.used = 0;
    if (!cudnn_may_convolve(gpu->options.cudnn)) {
        note_unfused(&gpu->device.group_conv_path, why_cudnn_is_off(gpu));
        return NULL;
    }
    return find_fused(gpu, &gpu->device.group_conv_path, "part of the positional convolution", describe,
                      shape, NULL);
}

static void run_plan(Gpu *gpu, const Plan *plan, Tensor input, Tensor filter, Tensor output) {
    void *const arguments[CONV_ARGUMENTS] = {
        [ARG_CONV_INPUT] = input.data, [ARG_CONV_FILTER] = filter.data, [ARG_CONV_OUTPUT] = output.data};
    run_fused(gpu, &gpu->device.group_conv_path, plan, arguments, new_workspace(gpu, plan));
}

/* With fewer clips than were planned, it goes through copies. Planning must find room for those. */
static void run_forward(Gpu *gpu, const Plan *plan, const GroupConvOp *op) {
    if (op->clips == plan->shape.clips && !(op->most_clips && gpu->device.planning)) {
        run_plan(gpu, plan, op->input, op->weight, op->output);
        return;
    }
    const int64_t rows = plan->shape.clips * plan->shape.frames;
    const Tensor input = scratch_tensor(gpu, op->input.type, rows, op->input.cols),
                 output = scratch_tensor(gpu, op->output.type, rows, op->output.cols);
    gpu_resize(gpu, input, op->input);
    run_plan(gpu, plan, input, op->weight, output);
    gpu_resize(gpu, op->output, output);
}

static void group_conv(Device *device, const GroupConvOp *op) {
    Gpu *gpu = begin_op(device);
    GraphShape planned = shape_of(op);
    planned.clips = planned_clips(op->clips, op->most_clips);
    const Plan *plan = find_plan(gpu, conv_forward_graph, planned);
    if (!plan) {
        convolve(gpu, op, op->taps / 2);
        return;
    }
    ask_about_plan(gpu, plan, OP_group_conv, op);
    run_forward(gpu, plan, op);
    gpu_add_bias(gpu, op->output, op->bias, true);
}

static void filter_gradient(Gpu *gpu, GraphShape s, const GroupConvBackwardOp *op) {
    const Plan *plan = find_plan(gpu, conv_filter_gradient_graph, s);
    if (!plan) {
        correlate(gpu, s, op);
        return;
    }
    ask_about_plan(gpu, plan, OP_group_conv_backward, op);
    const Tensor d_weight =
        scratch_tensor(gpu, op->forward.weight.type, op->d_weight.rows, op->d_weight.cols);
    run_plan(gpu, plan, op->forward.input, d_weight, op->d_output);
    gpu_add(gpu, op->d_weight, d_weight);
}

static Tensor flipped_filter(Gpu *gpu, const GroupConvOp *op) {
    const Tensor flipped = scratch_tensor(gpu, op->weight.type, op->weight.rows, op->weight.cols);
    gpu_flip_filter(gpu, flipped, op->weight, op->taps);
    return flipped;
}

/* It is also the convolution of the output's gradient with the flipped filter. */
static void input_gradient(Gpu *gpu, GraphShape s, const GroupConvBackwardOp *op) {
    const bool direct =
        cudnn_may_convolve(gpu->options.cudnn) && plan_for(gpu, conv_data_gradient_graph, s, NULL) != NULL;
    const Plan *plan = find_plan(gpu, direct ? conv_data_gradient_graph : conv_flipped_graph, s);
    if (!plan) {
        GroupConvOp reversed = op->forward;
        reversed.output = op->d_input;
        reversed.input = op->d_output;
        reversed.weight = flipped_filter(gpu, &op->forward);
        reversed.bias = (Tensor){0};
        convolve(gpu, &reversed, s.taps - 1 - s.taps / 2);
        return;
    }
    ask_about_plan(gpu, plan, OP_group_conv_backward, op);
    const Tensor d_input = scratch_tensor(gpu, op->d_input.type, op->d_input.rows, op->d_input.cols);
    if (direct)
        run_plan(gpu, plan, d_input, op->forward.weight, op->d_output);
    else
        run_plan(gpu, plan, op->d_output, flipped_filter(gpu, &op->forward), d_input);
    gpu_add(gpu, op->d_input, d_input);
}

static void group_conv_backward(Device *device, const GroupConvBackwardOp *op) {
    Gpu *gpu = begin_op(device);
    filter_gradient(gpu, shape_of(&op->forward), op);
    input_gradient(gpu, shape_of(&op->forward), op);
}

void install_group_conv(OpTable *ops) {
    ops->group_conv = group_conv;
    ops->group_conv_backward = group_conv_backward;
}
