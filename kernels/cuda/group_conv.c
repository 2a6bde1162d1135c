/* The positional convolution: by cuDNN, or else as GEMMs over a padded copy of each group. */
#include "kernels/cuda/fused.h"

static GraphShape shape_of(const GroupConvOp *op) {
    return (GraphShape){op->clips, op->input.rows / op->clips, op->input.cols, op->groups, op->taps};
}

static Tensor flipped_filter(Gpu *gpu, const GroupConvOp *op) {
    const Tensor flipped = scratch_tensor(gpu, op->weight.type, op->weight.rows, op->weight.cols);
    gpu_flip_filter(gpu, flipped, op->weight, op->taps);
    return flipped;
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

/* Windows `taps` rows apart do not overlap, so each of the `taps` phases is one batch of a product. */
static void convolve(Gpu *gpu, GraphShape s, Tensor output, Tensor input, Tensor weight, int64_t rows_before,
                     Tensor bias) {
    const int64_t channels = s.width / s.parts, run = s.taps * channels, runs = window_count(s) / s.taps;
    const Tensor packed = pack(gpu, s, input, rows_before);
    const Packing result = new_packing(gpu, s, output, TYPE_F32);
    for (int64_t group = 0; group < s.parts; group++)
        gpu_gemm(gpu, (GemmOp){.c = tensor_view(result.packed, group * packed.cols, runs, channels, run),
                               .a = tensor_view(packed, group * packed.cols, runs, run, run),
                               .b = tensor_rows(weight, group * channels, channels),
                               .transpose_b = true,
                               .batches = s.taps,
                               .c_step = channels,
                               .a_step = channels});
    gpu_unpack_groups(gpu, result, bias);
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
                     .batches = s.taps,
                     .c_step = channels,
                     .b_step = channels});
}

/* ---- The ops ---- */

/* The plain form if it has an engine, else the flipped one if there is such. Starts the scratch afresh. */
static const Plan *find_plan(Gpu *gpu, Describe *plain, Describe *flipped, GraphShape shape, bool build) {
    static bool announced;
    if (build && !plan_build(gpu->graphs, plain, shape) &&
        !(flipped && plan_build(gpu->graphs, flipped, shape)))
        announce_fallback(&announced, "part of the positional convolution", NULL);
    gpu->scratch.used = 0;
    const Plan *plan = plan_find(gpu->graphs, plain, shape);
    return plan ? plan : plan_find(gpu->graphs, flipped, shape);
}

static void fused_convolve(Gpu *gpu, const Plan *plan, const GroupConvOp *op, Tensor result, Tensor input) {
    const bool flipped =
        plan->describe == conv_forward_flipped_graph || plan->describe == conv_data_gradient_flipped_graph;
    run_fused(gpu, plan,
              (void *[]){input.data, flipped ? flipped_filter(gpu, op).data : op->weight.data, result.data});
}

static void group_conv(Device *device, const GroupConvOp *op) {
    Gpu *gpu = begin_op(device);
    const Plan *plan = find_plan(gpu, conv_forward_graph, conv_forward_flipped_graph, shape_of(op), false);
    if (plan && !device->planning) { /* planning must leave room for shorter clips, which take the GEMMs */
        fused_convolve(gpu, plan, op, op->output, op->input);
        gpu_add_bias(gpu, op->output, op->bias, true);
    } else {
        convolve(gpu, shape_of(op), op->output, op->input, op->weight, op->taps / 2, op->bias);
    }
}

static void group_conv_backward(Device *device, const GroupConvBackwardOp *op) {
    Gpu *gpu = begin_op(device);
    const GroupConvOp *forward = &op->forward;
    const GraphShape s = shape_of(forward);
    const bool build = may_build_plans(gpu);
    const Plan *plan = find_plan(gpu, conv_forward_graph, conv_forward_flipped_graph, s, build);
    if (plan && device->planning)
        fused_convolve(gpu, plan, forward, forward->output, forward->input);

    plan = find_plan(gpu, conv_filter_gradient_graph, NULL, s, build);
    if (plan)
        run_fused(gpu, plan, (void *[]){forward->input.data, op->d_weight.data, op->d_output.data});
    else
        correlate(gpu, s, op);

    plan = find_plan(gpu, conv_data_gradient_graph, conv_data_gradient_flipped_graph, s, build);
    if (plan) {
        const Tensor d_input = scratch_tensor(gpu, op->d_input.type, op->d_input.rows, op->d_input.cols);
        fused_convolve(gpu, plan, forward, d_input, op->d_output);
        gpu_add(gpu, op->d_input, d_input);
    } else {
        convolve(gpu, s, op->d_input, op->d_output, flipped_filter(gpu, forward), s.taps - 1 - s.taps / 2,
                 (Tensor){0});
    }
}

void install_group_conv(OpTable *ops) {
    ops->group_conv = group_conv;
    ops->group_conv_backward = group_conv_backward;
}
