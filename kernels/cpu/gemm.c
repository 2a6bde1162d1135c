/* Shares a matrix multiplication among the threads. Their parts go to our own code where that has been
 * measured to be faster, and to the library elsewhere. */
#include "kernels/cpu/blas.h"
#include "kernels/cpu/rounded_product.h"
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

static bool is_rounded(const Device *device, const GemmOp *op) {
    return cpu_factors(device) == PRECISION_BF16 && !op->unrounded;
}

/* The scratch of one thread. */
static int64_t room_for(const Device *device, const GemmOp *op) {
    return op->packed_b ? BLOCK_ROOM : is_rounded(device, op) ? ROUNDED_ROOM : STRIP_ROOM;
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

static void multiply(const Device *device, const GemmOp *op, float *room, Product p, int64_t first_col) {
    if (p.c.rows == 0 || p.c.cols == 0)
        return;
    if (op->packed_b)
        packed_product(device, room, p, op->packed_b, first_col);
    else if (is_rounded(device, op))
        rounded_product(device, room, p);
    else if (prefers_own(op))
        tiled_product(room, p);
    else
        blas_multiply(p.c, p.a, p.b, product_scale(&p), add_bias(&p));
}

/* How c is cut into blocks. */
typedef struct {
    int64_t down, across;
    int64_t row_unit, col_unit;
} Grid;

/* A block for each thread, which packs its rows and its columns. A column costs `col_cost` rows. */
static Grid block_for_each(Tensor c, int64_t threads, int64_t col_cost, int64_t row_unit, int64_t col_unit) {
    Grid best = {threads, 1, row_unit, col_unit};
    for (int64_t across = 2; across <= threads; across++) {
        const int64_t down = threads / across;
        if (down * across == threads &&
            c.rows / down + col_cost * c.cols / across < c.rows / best.down + col_cost * c.cols / best.across)
            best = (Grid){down, across, row_unit, col_unit};
    }
    return best;
}

/* With a packed weight, small blocks cost nothing, but each cut across rounds the rows of a once more. */
static Grid row_blocks(Tensor c, int64_t threads) {
    enum { FEWEST_ROWS = 4 * TILE_ROWS };
    const int64_t down = ceil_div(c.rows, ROUNDED_ROWS);
    if (c.rows >= threads * FEWEST_ROWS)
        return (Grid){round_up(down, threads), 1, TILE_ROWS, TILE_COLS};
    return (Grid){down, threads / down, TILE_ROWS, TILE_COLS};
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

static Grid grid_for(const Device *device, const GemmOp *op, int64_t threads) {
    if (op->packed_b)
        return row_blocks(op->c, threads);
    if (is_rounded(device, op)) /* unless a is transposed, the columns are weights, which come from memory */
        return block_for_each(op->c, threads, op->transpose_a ? 1 : 2, TILE_ROWS, TILE_COLS);
    if (prefers_own(op))
        return strips(op->c, gemm_depth(op), threads);
    return block_for_each(op->c, threads, 1, CACHE_LINE_FLOATS, CACHE_LINE_FLOATS);
}

/* Called by every thread of a parallel region. A value's bits do not depend on who takes its block. */
static void multiply_blocks(const Device *device, Scratch scratch, const GemmOp *op) {
    const int64_t batches = gemm_batches(op), depth = gemm_depth(op);
    const Grid grid = grid_for(device, op, ceil_div(scratch.threads, batches));
    const int64_t blocks = grid.down * grid.across;
#pragma omp for schedule(dynamic)
    for (int64_t turn = 0; turn < round_up(batches * blocks, scratch.threads); turn++) {
        const int64_t task = task_of_turn(turn, batches * blocks, scratch.threads);
        if (task >= batches * blocks)
            continue;
        const Range rows = aligned_share(op->c.rows, task % blocks / grid.across, grid.down, grid.row_unit);
        const Range cols = aligned_share(op->c.cols, task % grid.across, grid.across, grid.col_unit);
        multiply(device, op, thread_scratch(scratch),
                 product_part(product_of(op, task / blocks), rows, cols, (Range){0, depth}), cols.begin);
    }
}

static void multiply_by_blocks(Device *device, const GemmOp *op) {
    const Scratch scratch = cpu_scratch(device, room_for(device, op), 0);
#pragma omp parallel
    multiply_blocks(device, scratch, op);
}

/* For a small result of long sums, as a narrow layer's weight gradient is. */
static void multiply_by_depth(Device *device, const GemmOp *op) {
    const int64_t count = round_up(tensor_count(op->c), CACHE_LINE_FLOATS);
    const Scratch scratch = cpu_scratch(device, count + room_for(device, op), 0);
#pragma omp parallel
    {
        Product part = product_part(product_of(op, 0), (Range){0, op->c.rows}, (Range){0, op->c.cols},
                                    share_of(gemm_depth(op), omp_get_thread_num(), scratch.threads));
        part.c = tensor_at(thread_scratch(scratch), TYPE_F32, op->c.rows, op->c.cols);
        part.accumulate = false;
        multiply(device, op, thread_scratch(scratch) + count, part, 0);
    }
    add_thread_sums(scratch, 0, op->c);
}

static void gemm(Device *device, const GemmOp *op) {
    const int64_t threads = cpu_scratch(device, 0, 0).threads;
    REQUIRE(op->c.rows > 0 && gemm_depth(op) > 0);
    const bool single = gemm_batches(op) == 1;
    REQUIRE(!op->packed_b || (single && op->transpose_b && !op->accumulate));
    const bool deep = gemm_depth(op) >= 2 * threads * max64(op->c.rows, op->c.cols);
    if (LANES >= 8 && !is_rounded(device, op) && single && op->transpose_a && is_large(op) &&
        op->c.cols >= NARROW_COLS)
        staged_product(device, product_of(op, 0));
    else if (deep && threads > 1 && single && op->accumulate && !tensor_present(op->bias))
        multiply_by_depth(device, op);
    else
        multiply_by_blocks(device, op);
}

void LEVEL_NAME(install_gemm)(Device *device) {
    device->ops.gemm = gemm;
    device->runtime.pack_weight = pack_weight_panels;
}
