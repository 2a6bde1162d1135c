/* The greedy choice of tokens. A warp has a frame. */
#include "kernels/cuda/grid.cuh"

DEVICE Chunk logits_at(const BestTokensOp &op, int64_t row, int64_t col) {
    return within(load_chunk(op.logits, row, col), col, op.logits.cols, -INFINITY);
}

KERNEL(BLOCK) best_tokens_kernel(BestTokensOp op) {
    const int64_t row = own_warp_row();
    if (row >= op.logits.rows)
        return;
    float own_largest = -INFINITY, own_token = 0, sum = 0;
    FOR_WARP_CHUNKS (col, op.logits.cols) {
        const Chunk logits = logits_at(op, row, col);
        FOR_CHUNK (i)
            if (logits.v[i] > own_largest) {
                own_largest = logits.v[i];
                own_token = (float)(col + i);
            }
    }
    const float largest = warp_max(own_largest);
    const float first = -warp_max(own_largest == largest ? -own_token : -INFINITY);
    FOR_WARP_CHUNKS (col, op.logits.cols)
        sum += sum_of(exp_of(logits_at(op, row, col) - largest));
    sum = warp_sum(sum);
    if (threadIdx.x > 0)
        return;
    store_one(op.best, row * BEST_COLS + BEST_TOKEN, first);
    store_one(op.best, row * BEST_COLS + BEST_PROBABILITY, 1 / sum);
}

static void best_tokens(Device *device, const BestTokensOp *op) {
    launch(begin_op(device), best_tokens_kernel, warp_grid(op->logits.rows), *op);
}

void install_best_tokens(OpTable *ops) {
    ops->best_tokens = best_tokens;
}
