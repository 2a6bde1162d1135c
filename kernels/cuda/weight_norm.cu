/* The positional convolution's weight norm. Block j has tap j. */
#include "kernels/cuda/grid.cuh"

/* The place of the tap's i-th element in a [D, taps·inputs] filter; −1 after the last. */
DEVICE int64_t tap_element(const Tensor &filter, unsigned i) {
    const unsigned inputs = (unsigned)filter.cols / gridDim.x, row = i / inputs;
    return row < filter.rows ? row * filter.cols + (int64_t)blockIdx.x * inputs + i % inputs : -1;
}

#define FOR_TAP(index, filter) \
    for (int64_t i_ = threadIdx.x, index; ((index) = tap_element(filter, (unsigned)i_)) >= 0; i_ += MAX_BLOCK)

DEVICE float tap_product(const Tensor &a, const Tensor &b) {
    float sum = 0;
    FOR_TAP (index, a)
        sum += load_one(a, index) * load_one(b, index);
    return row_sum(sum);
}

KERNEL(MAX_BLOCK) weight_norm_kernel(WeightNormOp op) {
    const float norm = sqrtf(tap_product(op.direction, op.direction)),
                scale = load_one(op.gain, blockIdx.x) / norm;
    if (threadIdx.x == 0)
        store_one(op.norms, blockIdx.x, norm);
    FOR_TAP (index, op.weight)
        store_one(op.weight, index, scale * load_one(op.direction, index));
}

static void weight_norm(Device *device, const WeightNormOp *op) {
    launch(begin_op(device), weight_norm_kernel, block_grid(op->gain.cols, MAX_BLOCK), *op);
}

/* dg = ⟨dW, v⟩/‖v‖ and dv = (g/‖v‖)·(dW − dg·v/‖v‖) */
KERNEL(MAX_BLOCK) weight_norm_backward_kernel(WeightNormBackwardOp op) {
    const Tensor &direction = op.forward.direction;
    const float norm = load_one(op.forward.norms, blockIdx.x),
                scale = load_one(op.forward.gain, blockIdx.x) / norm;
    const float d_gain = tap_product(op.d_weight, direction) / norm, along = d_gain / norm;
    if (threadIdx.x == 0)
        ((float *)op.d_gain.data)[blockIdx.x] += d_gain;
    FOR_TAP (index, direction)
        ((float *)op.d_direction.data)[index] +=
            scale * (load_one(op.d_weight, index) - along * load_one(direction, index));
}

static void weight_norm_backward(Device *device, const WeightNormBackwardOp *op) {
    launch(begin_op(device), weight_norm_backward_kernel, block_grid(op->d_gain.cols, MAX_BLOCK), *op);
}

void install_weight_norm(OpTable *ops) {
    ops->weight_norm = weight_norm;
    ops->weight_norm_backward = weight_norm_backward;
}
