/* Launching, the two ways in which threads are laid over rows, and sums with a fixed order. */
#pragma once

#include "kernels/cuda/chunk.cuh"

enum { WARP = 32, BLOCK = 256, MAX_BLOCK = 512 };

/* A kernel may take all the registers it wants, and so spills none. A lean one, which streams large tensors,
 * must leave room for 1,024 threads on a multiprocessor. */
#define KERNEL(most_threads) static __global__ void __launch_bounds__(most_threads, 1)
#define LEAN_KERNEL(most_threads) \
    static __global__ void __launch_bounds__(most_threads, 1024 / (most_threads))

#define NOT_UNROLLED _Pragma("unroll 1")

typedef struct {
    dim3 blocks, threads;
} Grid;

/* Makes a launch's arguments take the kernel's own types. */
template <typename T> struct Exactly { typedef T Type; };

template <typename... Arguments>
static void launch(Gpu *gpu, void (*kernel)(Arguments...), Grid grid,
                   typename Exactly<Arguments>::Type... arguments) {
    typedef void Kernel(Arguments...); /* CUDA 12.4 cannot deduce it */
    void *pointers[] = {&arguments...};
    REQUIRE(grid.blocks.y <= MOST_ALONG_Y_OR_Z && grid.blocks.z <= MOST_ALONG_Y_OR_Z); /* in planning too */
    if (!gpu->device.planning)
        CUDA(cudaLaunchKernel<Kernel>(kernel, grid.blocks, grid.threads, pointers, 0,
                                      gpu->streams[STREAM_COMPUTE]));
}

static inline unsigned narrow(int64_t count) {
    REQUIRE(count > 0 && count <= INT32_MAX);
    return (unsigned)count;
}

static inline Grid block_grid(int64_t blocks, int64_t threads) {
    return Grid{dim3(narrow(blocks)), dim3(narrow(threads))};
}

/* Enough blocks to fill the GPU, each of which then loops. Few blocks mean few partial sums. */
static inline int64_t resident_blocks(const Gpu *gpu) {
    return 4 * (int64_t)gpu->multiprocessors;
}

/* ---- One thread for each index, in a loop ---- */

static inline Grid flat_grid(const Gpu *gpu, int64_t count) {
    return block_grid(min64(ceil_div(count, BLOCK), 2 * resident_blocks(gpu)), BLOCK);
}

#define FOR_INDICES(index, count)                                                           \
    for (int64_t index = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; (index) < (count); \
         (index) += (int64_t)gridDim.x * blockDim.x)

/* ---- Each thread owns one chunk of columns, and walks down the rows ----
 * threadIdx.x and blockIdx.y give the columns; threadIdx.y and blockIdx.x the rows. */

static inline Grid column_grid(const Gpu *gpu, int64_t rows, int64_t cols, int64_t most_across) {
    const int64_t chunks = ceil_div(cols, CHUNK), bands = ceil_div(chunks, most_across);
    const int64_t across = round_up(ceil_div(chunks, bands), WARP), down = max64(BLOCK / across, 1);
    return Grid{
        dim3(narrow(min64(ceil_div(rows, down), ceil_div(resident_blocks(gpu), bands))), narrow(bands)),
        dim3(narrow(across), narrow(down))};
}

static inline Grid tile_grid(const Gpu *gpu, Tensor tensor) {
    return column_grid(gpu, tensor.rows, tensor.cols, 128);
}

/* One block spans the rows, so that row_sum() can be used. */
static inline Grid whole_row_grid(const Gpu *gpu, int64_t rows, int64_t cols) {
    REQUIRE(cols <= (int64_t)MAX_BLOCK * CHUNK);
    return column_grid(gpu, rows, cols, MAX_BLOCK);
}

DEVICE int64_t own_column(void) {
    return ((int64_t)blockIdx.y * blockDim.x + threadIdx.x) * CHUNK;
}

DEVICE int64_t first_row(void) {
    return (int64_t)blockIdx.x * blockDim.y + threadIdx.y;
}

DEVICE int64_t row_step(void) {
    return (int64_t)gridDim.x * blockDim.y;
}

/* All threads of a block go round equally often, so the last rows may lie outside the tensor. */
#define FOR_ROWS(row, count) \
    NOT_UNROLLED             \
    for (int64_t row = first_row(); (row)-threadIdx.y < (count); (row) += row_step())

/* ---- Each warp owns one row ---- */

static inline Grid warp_grid(int64_t rows) {
    return Grid{dim3(narrow(ceil_div(rows, BLOCK / WARP))), dim3(WARP, BLOCK / WARP)};
}

DEVICE int64_t own_warp_row(void) {
    return (int64_t)blockIdx.x * blockDim.y + threadIdx.y;
}

#define FOR_WARP_CHUNKS(col, cols) \
    for (int64_t col = (int64_t)threadIdx.x * CHUNK; (col) < (cols); (col) += (int64_t)WARP * CHUNK)

/* ---- Sums. Every thread concerned must make the call, and each gets the result. ---- */

#define FOR_BUTTERFLY(distance) UNROLLED for (int distance = WARP / 2; (distance) > 0; (distance) /= 2)

template <typename Real> DEVICE Real warp_sum(Real value) {
    FOR_BUTTERFLY (distance)
        value += __shfl_xor_sync(~0u, value, distance);
    return value;
}

DEVICE float warp_max(float value) {
    FOR_BUTTERFLY (distance)
        value = fmaxf(value, __shfl_xor_sync(~0u, value, distance));
    return value;
}

DEVICE float2 warp_sum(float2 pair) {
    return float2{warp_sum(pair.x), warp_sum(pair.y)};
}

/* Over the threads with the same threadIdx.y, of a float or, for two sums at once, a float2. The whole block
 * must call it. */
template <typename Value> DEVICE Value row_sum(Value value) {
    __shared__ Value of_warp[MAX_BLOCK / WARP];
    const unsigned warps = blockDim.x / WARP, lane = threadIdx.x % WARP;
    value = warp_sum(value);
    if (warps == 1)
        return value;
    __syncthreads(); /* the previous call has been read */
    if (lane == 0)
        of_warp[threadIdx.y * warps + threadIdx.x / WARP] = value;
    __syncthreads();
    return warp_sum(lane < warps ? of_warp[threadIdx.y * warps + lane] : Value{});
}

/* Adds up the chunks of the threads that own the same columns, into the block's row of set number `set` of
 * the partial sums. The whole block must call it. */
DEVICE void store_partial_sums(const Tensor &partials, int64_t set, Chunk sums) {
    __shared__ float of_thread[CHUNK][MAX_BLOCK];
    __syncthreads();
    FOR_CHUNK (i)
        of_thread[i][threadIdx.y * blockDim.x + threadIdx.x] = sums.v[i];
    __syncthreads();
    if (threadIdx.y > 0)
        return;
    for (unsigned y = 1; y < blockDim.y; y++)
        FOR_CHUNK (i)
            sums.v[i] += of_thread[i][y * blockDim.x + threadIdx.x];
    store_chunk(partials, set * gridDim.x + blockIdx.x, own_column(), sums);
}

/* fp32 [sets·blocks down, cols] */
static inline Tensor new_partial_sums(Gpu *gpu, Grid grid, int64_t sets, int64_t cols) {
    return scratch_tensor(gpu, TYPE_F32, sets * grid.blocks.x, cols);
}

/* These are in sums.cu. The first is the same, but outlasts the op, for queue_partial_sums(). */
Tensor lasting_partial_sums(Gpu *gpu, Grid grid, int64_t sets, int64_t cols);

/* Where each set of partial sums goes: added to a parameter gradient, if that is present, by the next
 * finish_sums(); */
enum { MAX_SUM_TARGETS = 3 };
typedef struct {
    Tensor of_set[MAX_SUM_TARGETS];
} SumTargets;
void queue_partial_sums(Gpu *gpu, Tensor partials, int64_t sets, SumTargets targets);

/* or written at once to its row of one tensor. */
void write_partial_sums(Gpu *gpu, Tensor partials, Tensor sums);

/* Adds the sum of row r of `values` to total number first + r. */
void add_to_totals(Gpu *gpu, Tensor totals, int first, Tensor values);
