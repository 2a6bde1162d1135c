/* Shares a matrix multiplication among the threads. Their parts go to our own code where that has been
 * measured to be faster, and to the library elsewhere. */
#include "kernels/cpu/blas.h"
#include "kernels/cpu/staged_product.h"

/* Whether a strip's left factor outgrows a core's own cache. */
static bool is_large(const GemmOp *op) {
    enum { CACHED_FLOATS = 256 * 1024, LEAST_DEPTH = 256 };
    return gemm_depth(op) >= LEAST_DEPTH && op->c.rows * min64(gemm_depth(op), STRIP_DEPTH) > CACHED_FLOATS;
}

/* On AVX-512 the library wins the small multiplications of a backward pass. In a forward pass b is
 * transposed, and our code gives a row the same result however many other rows there are. */
static bool prefers_own(const GemmOp *op) {
    return LANES == 8 || (LANES == 16 && (op->transpose_b || (is_large(op) && !op->transpose_a)));
}

static Tensor batch_of(Tensor first, int64_t batch, int64_t step) {
    first.data = (float *)first.data + batch * step;
    return first;
}

static Product product_of(const GemmOp *op, int64_t batch) {
    return (Product){.c = batch_of(op->c, batch, op->c_step),
                     .a = {batch_of(op->a, batch, op->a_step), op->transpose_a},
                     .b = {batch_of(op->b, batch, op->b_step), op->transpose_b},
                     .accumulate = op->accumulate,
                     .scale = op->scale,
                     .bias = op->bias.data};
}

/* Gives c its starting value, and returns whether it has one. */
static bool add_bias(const Product *p) {
    for (int64_t row = 0; p->bias && row < p->c.rows; row++) {
        float *values = row_of(p->c, row);
        FOR_VECTORS (v, p->c.cols)
            store(values, v, p->accumulate ? load(values, v) + load(p->bias, v) : load(p->bias, v));
    }
    return p->accumulate || p->bias;
}

static void multiply(const GemmOp *op, float *room, Product p) {
    if (p.c.rows == 0 || p.c.cols == 0)
        return;
    if (prefers_own(op))
        tiled_product(room, p);
    else
        blas_multiply(p.c, p.a, p.b, product_scale(&p), add_bias(&p));
}

/* How c is cut into blocks. */
typedef struct {
    int64_t down, across;
    int64_t row_unit, col_unit;
} Grid;

/* A block for each thread. The library packs a block's rows and columns, so the squarest pack the least. */
static Grid square_blocks(Tensor c, int64_t threads) {
    Grid best = {threads, 1, CACHE_LINE_FLOATS, CACHE_LINE_FLOATS};
    for (int64_t across = 2; across <= threads; across++) {
        const int64_t down = threads / across;
        if (down * across == threads &&
            c.rows / down + c.cols / across < c.rows / best.down + c.cols / best.across)
            best = (Grid){down, across, CACHE_LINE_FLOATS, CACHE_LINE_FLOATS};
    }
    return best;
}

/* Several blocks for each thread, so that one that is held up leaves its work to the others. A block is long
 * enough to repay the packing of its strip, and short enough for its rows of a to stay in the last cache. */
static Grid strips(Tensor c, int64_t depth, int64_t threads) {
    enum { MIN_ROWS = 96, MAX_ROWS = 1024, BLOCKS_A_THREAD = 4 };
    const int64_t wanted = threads > 1 ? BLOCKS_A_THREAD * threads : 1,
                  least_down = ceil_div(c.rows, MAX_ROWS);
    const int64_t width = strip_width(min64(depth, STRIP_DEPTH));
    const bool is_enough = c.cols / width * least_down >= wanted;
    const int64_t across = max64(c.cols / (is_enough ? width : width * NARROW_COLS / STRIP_COLS), 1);
    const int64_t down = max64(least_down, min64(ceil_div(wanted, across), c.rows / MIN_ROWS));
    if (down * across < threads)
        return (Grid){down, ceil_div(threads, down), TILE_ROWS, TILE_COLS};
    return (Grid){down, across, TILE_ROWS, TILE_COLS};
}

/* Called by every thread of a parallel region. A value's bits do not depend on who takes its block. */
static void multiply_blocks(Scratch scratch, const GemmOp *op) {
    const int64_t batches = gemm_batches(op), depth = gemm_depth(op);
    const int64_t threads = ceil_div(scratch.threads, batches);
    const Grid grid = prefers_own(op) ? strips(op->c, depth, threads) : square_blocks(op->c, threads);
    const int64_t blocks = grid.down * grid.across;
#pragma omp for schedule(dynamic)
    for (int64_t turn = 0; turn < round_up(batches * blocks, scratch.threads); turn++) {
        const int64_t task = task_of_turn(turn, batches * blocks, scratch.threads);
        if (task >= batches * blocks)
            continue;
        const Range rows = aligned_share(op->c.rows, task % blocks / grid.across, grid.down, grid.row_unit);
        const Range cols = aligned_share(op->c.cols, task % grid.across, grid.across, grid.col_unit);
        multiply(op, thread_scratch(scratch),
                 product_part(product_of(op, task / blocks), rows, cols, (Range){0, depth}));
    }
}

static void multiply_by_blocks(Device *device, const GemmOp *op) {
    const Scratch scratch = cpu_scratch(device, STRIP_ROOM, 0);
#pragma omp parallel
    multiply_blocks(scratch, op);
}

/* For a small result of long sums, as a narrow layer's weight gradient is. */
static void multiply_by_depth(Device *device, const GemmOp *op) {
    const int64_t count = round_up(tensor_count(op->c), CACHE_LINE_FLOATS);
    const Scratch scratch = cpu_scratch(device, count + STRIP_ROOM, 0);
#pragma omp parallel
    {
        Product part = product_part(product_of(op, 0), (Range){0, op->c.rows}, (Range){0, op->c.cols},
                                    share_of(gemm_depth(op), omp_get_thread_num(), scratch.threads));
        part.c = tensor_at(thread_scratch(scratch), TYPE_F32, op->c.rows, op->c.cols);
        part.accumulate = false;
        multiply(op, thread_scratch(scratch) + count, part);
    }
    add_thread_sums(scratch, 0, op->c);
}

static void gemm(Device *device, const GemmOp *op) {
    const int64_t threads = cpu_scratch(device, 0, 0).threads;
    REQUIRE(op->c.rows > 0 && gemm_depth(op) > 0);
    const bool single = gemm_batches(op) == 1;
    const bool deep = gemm_depth(op) >= 2 * threads * max64(op->c.rows, op->c.cols);
    if (LANES >= 8 && single && op->transpose_a && is_large(op) && op->c.cols >= NARROW_COLS)
        staged_product(device, product_of(op, 0));
    else if (deep && threads > 1 && single && op->accumulate && !tensor_present(op->bias))
        multiply_by_depth(device, op);
    else
        multiply_by_blocks(device, op);
}

void LEVEL_NAME(install_gemm)(OpTable *ops) {
    ops->gemm = gemm;
}
