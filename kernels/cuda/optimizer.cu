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

/* The grid fixes the order of a sum, so it must not depend on the card: ranks on unlike cards would clip by
 * different factors, and their weights would drift apart. */
static Grid summing_grid(Tensor flat) {
    enum { MOST_BLOCKS = 1024 };
    return block_grid(min64(ceil_div(flat.cols, (int64_t)BLOCK * CHUNK), MOST_BLOCKS), BLOCK);
}

static void gradient_squares(Device *device, const GradientSquaresOp *op) {
    Gpu *gpu = begin_op(device);
    const Grid grid = summing_grid(op->gradients);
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

/* Leaves u in the gradients, and each block's Σ u² in the partial sums. */
KERNEL(BLOCK) nesterov_kernel(NesterovOp op, Tensor partials) {
    const float scale = gradient_scale((const double *)op.totals.data, op.clip_norm);
    float sum = 0;
    FOR_INDICES (chunk, ceil_div(op.gradients.cols, CHUNK)) {
        const int64_t col = chunk * CHUNK;
        const Chunk fresh = load_chunk(op.gradients, 0, col) * ((1 - op.beta) * scale);
        const Chunk momentum = load_chunk(op.momenta, 0, col) * op.beta + fresh;
        const Chunk u = isnan(scale) ? splat(0) : momentum * op.beta + fresh;
        if (!isnan(scale))
            store_chunk(op.momenta, 0, col, momentum);
        store_chunk(op.gradients, 0, col, u);
        sum += sum_of(u * u);
    }
    sum = row_sum(sum);
    if (threadIdx.x == 0)
        store_one(partials, blockIdx.x, sum);
}

/* Every block adds up the partial sums for itself. */
KERNEL(BLOCK) unit_direction_kernel(NesterovOp op, Tensor partials) {
    float sum = 0;
    for (int64_t i = threadIdx.x; i < partials.cols; i += BLOCK)
        sum += load_one(partials, i);
    const float inverse = 1 / fmaxf(sqrtf(row_sum(sum)), DIRECTION_EPSILON);
    FOR_INDICES (chunk, ceil_div(op.gradients.cols, CHUNK))
        store_chunk(op.direction, 0, chunk * CHUNK, load_chunk(op.gradients, 0, chunk * CHUNK) * inverse);
}

static void nesterov(Device *device, const NesterovOp *op) {
    Gpu *gpu = begin_op(device);
    const Grid grid = summing_grid(op->gradients);
    const Tensor partials = scratch_tensor(gpu, TYPE_F32, 1, grid.blocks.x);
    finish_sums(gpu);
    launch(gpu, nesterov_kernel, grid, *op, partials);
    launch(gpu, unit_direction_kernel, grid, *op, partials);
}

KERNEL(BLOCK) descend_kernel(DescendOp op) {
    const bool is_skipped = !isfinite(gradient_norm((const double *)op.totals.data));
    FOR_INDICES (chunk, ceil_div(op.weights.cols, CHUNK)) {
        const int64_t col = chunk * CHUNK;
        const Chunk weights =
            load_chunk(op.weights, 0, col) * op.decay - load_chunk(op.direction, 0, col) * op.step;
        store_chunk(op.gradients, 0, col, splat(0));
        if (is_skipped)
            continue;
        store_chunk(op.weights, 0, col, weights);
        store_chunk(op.rounded_weights, 0, col, weights);
    }
}

static void descend(Device *device, const DescendOp *op) {
    Gpu *gpu = begin_op(device);
    finish_sums(gpu);
    launch(gpu, descend_kernel, flat_grid(gpu, ceil_div(op->weights.cols, CHUNK)), *op);
}

void install_optimizer(OpTable *ops) {
    ops->gradient_squares = gradient_squares;
    ops->adam = adam;
    ops->nesterov = nesterov;
    ops->descend = descend;
}
