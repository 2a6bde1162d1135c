#include "kernels/cuda/grid.cuh"

KERNEL(BLOCK) squares_kernel(Tensor gradients, Tensor partials) {
    float sum = 0;
    FOR_INDICES (chunk, ceil_div(gradients.cols, CHUNK)) {
        const Chunk g = load_chunk(gradients, 0, chunk * CHUNK);
        sum += sum_of(g * g);
    }
    sum = row_sum(sum);
    if (threadIdx.x == 0)
        store_one(partials, blockIdx.x, sum);
}

/* The grid fixes the order of the sum, so it must not depend on the card: ranks on unlike cards would clip by
 * different factors, and their weights would drift apart. */
static void gradient_squares(Device *device, const GradientSquaresOp *op) {
    Gpu *gpu = begin_op(device);
    enum { MOST_BLOCKS = 1024 };
    const Grid grid =
        block_grid(min64(ceil_div(op->gradients.cols, (int64_t)BLOCK * CHUNK), MOST_BLOCKS), BLOCK);
    const Tensor partials = scratch_tensor(gpu, TYPE_F32, 1, grid.blocks.x);
    finish_sums(gpu);
    launch(gpu, squares_kernel, grid, op->gradients, partials);
    add_to_totals(gpu, op->totals, TOTAL_GRADIENT_SQUARES, partials);
}

/* Clipping, both moments, decay, the step, the rounded copy and clearing the gradients, in one pass. */
KERNEL(BLOCK) adam_kernel(AdamOp op) {
    const float scale = gradient_scale((const double *)op.totals.data, op.clip_norm);
    FOR_INDICES (chunk, ceil_div(op.weights.cols, CHUNK)) {
        const int64_t col = chunk * CHUNK;
        const Chunk g = load_chunk(op.gradients, 0, col) * scale;
        const Chunk mean = load_chunk(op.first_moments, 0, col) * op.beta1 + g * (1 - op.beta1);
        const Chunk square = load_chunk(op.second_moments, 0, col) * op.beta2 + g * g * (1 - op.beta2);
        Chunk weights = load_chunk(op.weights, 0, col) * op.decay;
        store_chunk(op.gradients, 0, col, splat(0));
        if (isnan(scale))
            continue;
        FOR_CHUNK (i)
            weights.v[i] -= op.step * mean.v[i] / (sqrtf(square.v[i]) + op.epsilon);
        store_chunk(op.first_moments, 0, col, mean);
        store_chunk(op.second_moments, 0, col, square);
        store_chunk(op.weights, 0, col, weights);
        store_chunk(op.rounded_weights, 0, col, weights);
    }
}

static void adam(Device *device, const AdamOp *op) {
    Gpu *gpu = begin_op(device);
    finish_sums(gpu);
    launch(gpu, adam_kernel, flat_grid(gpu, ceil_div(op->weights.cols, CHUNK)), *op);
}

void install_optimizer(OpTable *ops) {
    ops->gradient_squares = gradient_squares;
    ops->adam = adam;
}
