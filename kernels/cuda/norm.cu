/* Dropout, residual, layer norm and GELU in one pass, and likewise backward. */
#include "kernels/cuda/norm_row.cuh"

LEAN_KERNEL(MAX_BLOCK) norm_kernel(NormOp op) {
    const int64_t col = own_column(), cols = op.input.cols;
    const Chunk gain = load_chunk(op.gain, 0, col), bias = load_chunk(op.bias, 0, col);
    FOR_ROWS (row, op.input.rows) {
        Chunk x = load_chunk(op.input, row, col);
        if (tensor_present(op.residual)) {
            x = x * dropout_factors(op.dropout, row, col, cols) + load_chunk(op.residual, row, col);
            store_chunk(op.input, row, col, x);
        }
        const float2 moments = moments_of(x, col, cols);
        const Chunk y = standardised(x, moments) * gain + bias;
        store_chunk(op.output, row, col, op.gelu ? gelu_of(y) : y);
        if (threadIdx.x == 0 && row < op.input.rows)
            ((float2 *)op.moments.data)[row] = moments;
    }
}

static void norm(Device *device, const NormOp *op) {
    Gpu *gpu = begin_op(device);
    launch(gpu, norm_kernel, whole_row_grid(gpu, op->input.rows, op->input.cols), *op);
}

KERNEL(MAX_BLOCK) norm_backward_kernel(NormBackwardOp op, Tensor partials) {
    const NormOp &forward = op.forward;
    const int64_t col = own_column(), cols = forward.input.cols;
    const Chunk gain = load_chunk(forward.gain, 0, col), bias = load_chunk(forward.bias, 0, col);
    Chunk d_gain = {}, d_bias = {}, d_input_bias = {};
    FOR_ROWS (row, forward.input.rows) {
        const float2 moments =
            row < forward.input.rows ? ((const float2 *)forward.moments.data)[row] : float2{0, 0};
        const Chunk standard = standardised(load_chunk(forward.input, row, col), moments);
        Chunk d = load_chunk(op.d_output, row, col);
        if (forward.gelu)
            d = d * gelu_slope(standard * gain + bias);
        d_gain = d_gain + d * standard;
        d_bias = d_bias + d;
        d = standardise_backward(d * gain, standard, moments, cols) + load_chunk(op.d_bypass, row, col);
        store_chunk(op.d_sum, row, col, d);
        d = d * dropout_factors(forward.dropout, row, col, cols);
        store_chunk(op.d_branch, row, col, d);
        d_input_bias = d_input_bias + d;
    }
    store_partial_sums(partials, 0, d_gain);
    store_partial_sums(partials, 1, d_bias);
    store_partial_sums(partials, 2, d_input_bias);
}

static void norm_backward(Device *device, const NormBackwardOp *op) {
    Gpu *gpu = begin_op(device);
    const Grid grid = whole_row_grid(gpu, op->d_sum.rows, op->d_sum.cols);
    const Tensor partials = new_partial_sums(gpu, grid, 3, op->d_sum.cols);
    launch(gpu, norm_backward_kernel, grid, *op, partials);
    add_partial_sums(gpu, partials, 3, SumTargets{{op->d_gain, op->d_bias, op->d_input_bias}});
}

void install_norm(OpTable *ops) {
    ops->norm = norm;
    ops->norm_backward = norm_backward;
}
