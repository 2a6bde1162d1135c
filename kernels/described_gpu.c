#include "kernels/described_gpu.h"

#include "base/alloc.h"
#include "kernels/arena.h"
#include "kernels/ctc_paths.h"
#include "kernels/gpu_limits.h"
#include "kernels/op_costs.h"

#include <stdlib.h>

enum { MULTIPROCESSORS = 132 }; /* an H100's */

typedef struct {
    Device device;
    GpuOptions options;
    Arena scratch;
    double flops;
} DescribedGpu;

static CudnnUse cudnn_use(const DescribedGpu *gpu) {
    return gpu->device.compute_type == TYPE_BF16 ? gpu->options.cudnn : USE_CUDNN_NONE;
}

static int64_t attention_bytes(const DescribedGpu *gpu, const AttentionOp *op, bool is_backward) {
    const bool deterministic = gpu->options.deterministic, is_fused = cudnn_may_attend(cudnn_use(gpu));
    const int64_t workspace = fused_clips_at_once(op, deterministic) * attention_workspace(op, deterministic);
    const int64_t staged = op->most_clips ? tensor_bytes(op->qkv) + tensor_bytes(op->output) : 0;
    if (!is_backward)
        return is_fused ? staged : unfused_clips_at_once(op) * unfused_attention_bytes(op);
    return is_fused && workspace <= MOST_CUDNN_WORKSPACE ? workspace : 2 * unfused_attention_bytes(op);
}

/* Without cuDNN: the flipped filter, a padded copy of the input, and one of the output in fp32. */
static int64_t group_conv_bytes(const DescribedGpu *gpu, const GroupConvOp *op) {
    if (cudnn_may_convolve(cudnn_use(gpu)))
        return max64((op->most_clips ? 2 : 1) * tensor_bytes(op->input), tensor_bytes(op->weight));
    const int64_t padded = (op->input.rows + op->clips * op->taps) * op->input.cols;
    return tensor_bytes(op->weight) + padded * (type_size(op->input.type) + type_size(TYPE_F32));
}

/* Two floats for each frame and state, in both directions, and one for each frame and label. */
static int64_t ctc_bytes(const CtcOp *op) {
    const int64_t of_paths = tensor_present(op->d_logits) ? 4 * ctc_most_states(op) : 0;
    return op->logits.rows * (of_paths + op->labels.cols) * type_size(TYPE_F32);
}

/* Every backward op's arguments begin with its forward op's. */
static int64_t scratch_bytes(const DescribedGpu *gpu, OpKind kind, const void *op) {
    switch (kind) {
    case OP_attention:
    case OP_attention_backward:
        return attention_bytes(gpu, op, kind == OP_attention_backward);
    case OP_group_conv:
    case OP_group_conv_backward:
        return group_conv_bytes(gpu, op);
    case OP_quantize:
        return 2 * tensor_bytes(((const QuantizeOp *)op)->logits);
    case OP_ctc:
        return ctc_bytes(op);
    default:
        return 0;
    }
}

static void plan(Device *device, OpKind kind, const void *op) {
    DescribedGpu *gpu = (DescribedGpu *)device;
    gpu->scratch.peak = max64(gpu->scratch.peak, BLAS_WORKSPACE_BYTES + partial_sums_bytes(MULTIPROCESSORS) +
                                                     scratch_bytes(gpu, kind, op));
    gpu->flops += op_flops(kind, op);
}

#define DEFINE_PLAN(name, Arguments)                               \
    static void plan_##name(Device *device, const Arguments *op) { \
        plan(device, OP_##name, op);                               \
    }
FOR_EACH_OP(DEFINE_PLAN)

static void close_gpu(Device *device) {
    free(device);
}

Device *open_described_gpu(GpuOptions options) {
#define NAME_PLAN(name, Arguments) plan_##name,
    DescribedGpu *gpu = NEW(DescribedGpu, 1);
    gpu->options = options;
    gpu->device = (Device){.description = "such a GPU",
                           .runtime.close = close_gpu,
                           .plans = {FOR_EACH_OP(NAME_PLAN)},
                           .scratch = &gpu->scratch};
    set_compute_type(&gpu->device, options.precision == PRECISION_FP32 ? TYPE_F32 : TYPE_BF16);
    gpu->device.compiles_shapes = cudnn_may_attend(cudnn_use(gpu));
    return &gpu->device;
}

double take_planned_flops(Device *device) {
    DescribedGpu *gpu = (DescribedGpu *)device;
    const double flops = gpu->flops;
    gpu->flops = 0;
    return flops;
}
