/* The second stage of sums that span blocks. Atomics would make the order, and so the rounding, vary. A
 * second stage is too small to repay its launch, so those of many ops wait in a queue, and go in one. */
#include "kernels/cuda/grid.cuh"

#include <stdlib.h>

enum { DOWN = MAX_BLOCK / WARP, MOST_WAITING = 128 };

/* The sum of the rows of [count, cols], for the thread's column. Only the block's first row of threads gets
 * it. */
DEVICE float sum_of_parts(const float *parts, int64_t count, int64_t cols, int64_t col) {
    __shared__ float of_thread[DOWN][WARP];
    float sum = 0;
    for (int64_t part = threadIdx.y; part < count && col < cols; part += DOWN)
        sum += parts[part * cols + col];
    of_thread[threadIdx.y][threadIdx.x] = sum;
    __syncthreads();
    for (int y = 1; y < DOWN && threadIdx.y == 0; y++)
        sum += of_thread[y][threadIdx.x];
    return sum;
}

/* ---- Into parameter gradients ---- */

typedef struct {
    const float *parts;
    float *target;
    int32_t count, cols;
} WaitingSum;

typedef struct {
    WaitingSum items[MOST_WAITING];
} WaitingSums;

struct SumQueue {
    WaitingSums waiting;
    int count;
    Tensor memory; /* fp32, for the partial sums */
    int64_t used;
};

bool sums_open(Gpu *gpu) {
    const int64_t bytes = partial_sums_bytes(gpu->multiprocessors);
    gpu->sums = (SumQueue *)calloc(1, sizeof(SumQueue));
    REQUIRE(gpu->sums);
    gpu->sums->memory = tensor_at(gpu->device.runtime.allocate(&gpu->device, bytes), TYPE_F32, 1,
                                  bytes / type_size(TYPE_F32));
    return tensor_present(gpu->sums->memory);
}

void sums_close(Gpu *gpu) {
    if (gpu->sums)
        tensor_destroy(&gpu->device, &gpu->sums->memory);
    free(gpu->sums);
    gpu->sums = NULL;
}

/* blockIdx.y is the sum, and blockIdx.x the band of its columns. */
KERNEL(MAX_BLOCK) add_parts(WaitingSums waiting) {
    const WaitingSum own = waiting.items[blockIdx.y];
    const int64_t first = (int64_t)blockIdx.x * WARP, col = first + threadIdx.x;
    if (first >= own.cols)
        return;
    const float sum = sum_of_parts(own.parts, own.count, own.cols, col);
    if (threadIdx.y == 0 && col < own.cols)
        own.target[col] += sum;
}

void finish_sums(Gpu *gpu) {
    SumQueue *queue = gpu->sums;
    if (!queue || queue->count == 0 || gpu->device.planning)
        return;
    int64_t widest = 0;
    for (int i = 0; i < queue->count; i++)
        widest = max64(widest, queue->waiting.items[i].cols);
    launch(gpu, add_parts, Grid{dim3(narrow(ceil_div(widest, WARP)), narrow(queue->count)), dim3(WARP, DOWN)},
           queue->waiting);
    queue->count = 0;
}

Tensor lasting_partial_sums(Gpu *gpu, Grid grid, int64_t sets, int64_t cols) {
    SumQueue *queue = gpu->sums;
    const int64_t rows = sets * grid.blocks.x, size = round_up(rows * cols, CHUNK);
    if (queue->used + size > queue->memory.cols)
        finish_sums(gpu);
    if (queue->count == 0)
        queue->used = 0;
    if (gpu->device.planning)
        return tensor_view(queue->memory, 0, rows, cols, cols);
    const Tensor partials = tensor_view(queue->memory, queue->used, rows, cols, cols);
    queue->used += size;
    gpu->queued_bytes += tensor_bytes(partials);
    poison_if_asked(gpu, partials);
    return partials;
}

/* Two sums into one tensor cannot go side by side. */
static bool must_wait(const SumQueue *queue, Tensor target) {
    for (int i = 0; i < queue->count; i++)
        if (queue->waiting.items[i].target == target.data)
            return true;
    return queue->count == MOST_WAITING;
}

void queue_partial_sums(Gpu *gpu, Tensor partials, int64_t sets, SumTargets targets) {
    SumQueue *queue = gpu->sums;
    const int64_t count = partials.rows / sets;
    for (int64_t set = 0; set < sets && !gpu->device.planning; set++) {
        const Tensor target = targets.of_set[set];
        if (!tensor_present(target))
            continue;
        if (must_wait(queue, target))
            finish_sums(gpu);
        queue->waiting.items[queue->count++] =
            WaitingSum{(const float *)tensor_rows(partials, set * count, count).data, (float *)target.data,
                       (int32_t)narrow(count), (int32_t)narrow(partials.cols)};
    }
}

/* ---- Into scratch and totals ---- */

/* blockIdx.x counts the bands of one set after another. */
KERNEL(MAX_BLOCK) write_parts(Tensor partials, Tensor sums) {
    const int64_t bands = ceil_div(sums.cols, WARP), set = blockIdx.x / bands,
                  count = partials.rows / sums.rows;
    const int64_t col = blockIdx.x % bands * WARP + threadIdx.x;
    const float sum =
        sum_of_parts((const float *)partials.data + set * count * sums.cols, count, sums.cols, col);
    if (threadIdx.y == 0 && col < sums.cols)
        ((float *)sums.data)[set * sums.cols + col] = sum;
}

void write_partial_sums(Gpu *gpu, Tensor partials, Tensor sums) {
    launch(gpu, write_parts, Grid{dim3(narrow(sums.rows * ceil_div(sums.cols, WARP))), dim3(WARP, DOWN)},
           partials, sums);
}

KERNEL(BLOCK) add_rows_to_totals(double *totals, Tensor values) {
    __shared__ double of_thread[BLOCK];
    double sum = 0;
    for (int64_t i = threadIdx.x; i < values.cols; i += BLOCK)
        sum += ((const float *)values.data)[blockIdx.x * values.cols + i];
    of_thread[threadIdx.x] = sum;
    for (unsigned half = BLOCK / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            of_thread[threadIdx.x] += of_thread[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        totals[blockIdx.x] += of_thread[0];
}

void add_to_totals(Gpu *gpu, Tensor totals, int first, Tensor values) {
    launch(gpu, add_rows_to_totals, block_grid(values.rows, BLOCK),
           (double *)tensor_cols(totals, first, values.rows).data, values);
}
