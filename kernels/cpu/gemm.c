/* Shares a matrix product among the threads. */
#include "kernels/cpu/blas.h"
#include "kernels/cpu/internal.h"
#include "kernels/cpu/vector.h"

/* A block of the factor as it is multiplied, whichever way it is stored. */
static Factor block_of(Tensor stored, bool transpose, Range rows, Range cols) {
    const Range down = transpose ? cols : rows, across = transpose ? rows : cols;
    const Tensor band = tensor_rows(stored, down.begin, down.end - down.begin);
    return (Factor){tensor_cols(band, across.begin, across.end - across.begin), transpose};
}

static Tensor batch_of(Tensor first, int64_t batch, int64_t step) {
    first.data = (float *)first.data + batch * step;
    return first;
}

/* Gives a block of c its starting value, and returns whether it has one. */
static bool start_block(const GemmOp *op, Tensor c, int64_t first_col) {
    if (!tensor_present(op->bias))
        return op->accumulate;
    const float *bias = row_of(op->bias, 0) + first_col;
    for (int64_t row = 0; row < c.rows; row++) {
        float *values = row_of(c, row);
        FOR_VECTORS (v, c.cols)
            store(values, v, op->accumulate ? load(values, v) + load(bias, v) : load(bias, v));
    }
    return true;
}

/* Like share_of(), with cuts at multiples of 16. */
static Range aligned_share(int64_t count, int64_t part, int64_t parts) {
    const Range share = share_of(ceil_div(count, 16), part, parts);
    return (Range){min64(16 * share.begin, count), min64(16 * share.end, count)};
}

/* Every block packs its own rows of a and columns of b, so the squarest blocks pack the least. */
static int64_t blocks_down(Tensor c, int64_t blocks) {
    int64_t best = blocks;
    for (int64_t down = blocks - 1; down >= 1; down--)
        if (blocks % down == 0 &&
            c.rows / down + c.cols * down / blocks < c.rows / best + c.cols * best / blocks)
            best = down;
    return best;
}

static void multiply_by_blocks(const GemmOp *op) {
    const int64_t batches = gemm_batches(op), blocks = max64(ceil_div(omp_get_max_threads(), batches), 1);
    const int64_t down = blocks_down(op->c, blocks), across = blocks / max64(down, 1);
    const Range depth = {0, gemm_depth(op)};
#pragma omp parallel for schedule(static)
    for (int64_t task = 0; task < batches * blocks; task++) {
        const int64_t batch = task / blocks;
        const Range rows = aligned_share(op->c.rows, task % down, down);
        const Range cols = aligned_share(op->c.cols, task % blocks / down, across);
        if (rows.begin == rows.end || cols.begin == cols.end)
            continue;
        const Tensor c = block_of(batch_of(op->c, batch, op->c_step), false, rows, cols).matrix;
        blas_multiply(c, block_of(batch_of(op->a, batch, op->a_step), op->transpose_a, rows, depth),
                      block_of(batch_of(op->b, batch, op->b_step), op->transpose_b, depth, cols),
                      gemm_scale(op), start_block(op, c, cols.begin));
    }
}

/* For a small result of long sums, as a narrow layer's weight gradient is. */
static void multiply_by_depth(Device *device, const GemmOp *op) {
    const Scratch scratch = cpu_scratch(device, tensor_count(op->c), 0);
    const Range rows = {0, op->c.rows}, cols = {0, op->c.cols};
#pragma omp parallel
    {
        const Range depth = share_of(gemm_depth(op), omp_get_thread_num(), scratch.threads);
        blas_multiply(tensor_at(thread_scratch(scratch), TYPE_F32, op->c.rows, op->c.cols),
                      block_of(op->a, op->transpose_a, rows, depth),
                      block_of(op->b, op->transpose_b, depth, cols), gemm_scale(op), false);
    }
    add_thread_sums(scratch, 0, op->c);
}

static void gemm(Device *device, const GemmOp *op) {
    const int64_t threads = omp_get_max_threads();
    const bool deep = gemm_depth(op) >= 2 * threads * max64(op->c.rows, op->c.cols);
    if (deep && threads > 1 && gemm_batches(op) == 1 && op->accumulate && !tensor_present(op->bias))
        multiply_by_depth(device, op);
    else
        multiply_by_blocks(op);
}

void LEVEL_NAME(install_gemm)(OpTable *ops) {
    ops->gemm = gemm;
}
