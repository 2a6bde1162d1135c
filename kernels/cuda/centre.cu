/* Centring over time. A block has one clip and a band of columns, so a clip's sums have one order in any
 * batch. */
#include "kernels/cuda/grid.cuh"

enum { ACROSS = 8, DOWN = BLOCK / ACROSS, BAND = ACROSS * CHUNK };

/* Of the chunks of all threads that own the same columns. The whole block must call it. */
DEVICE Chunk sum_down(Chunk own) {
    __shared__ float of_thread[DOWN][BAND], of_column[BAND];
    FOR_CHUNK (i)
        of_thread[threadIdx.y][threadIdx.x * CHUNK + i] = own.v[i];
    __syncthreads(); /* every thread's chunk is there */
    const unsigned column = threadIdx.y * ACROSS + threadIdx.x;
    if (column < BAND) {
        float sum = 0;
        for (int y = 0; y < DOWN; y++)
            sum += of_thread[y][column];
        of_column[column] = sum;
    }
    __syncthreads(); /* every column's sum is there */
    FOR_CHUNK (i)
        own.v[i] = of_column[threadIdx.x * CHUNK + i];
    return own;
}

KERNEL(BLOCK) centre_kernel(CentreOp op, int64_t pitch) {
    const int64_t first = blockIdx.x * pitch, length = clip_length(op.lengths, blockIdx.x, pitch),
                  col = own_column();
    Chunk sum = {};
    for (int64_t frame = threadIdx.y; frame < length; frame += DOWN)
        sum = sum + load_chunk(op.input, first + frame, col);
    const Chunk mean = sum_down(sum) * (1 / (float)length);
    for (int64_t frame = threadIdx.y; frame < pitch; frame += DOWN)
        store_chunk(op.output, first + frame, col,
                    frame < length ? load_chunk(op.input, first + frame, col) - mean : Chunk{});
}

static void centre(Device *device, const CentreOp *op) {
    const Grid grid = {dim3(narrow(op->clips), narrow(ceil_div(op->input.cols, BAND))), dim3(ACROSS, DOWN)};
    launch(begin_op(device), centre_kernel, grid, *op, op->input.rows / op->clips);
}

void install_centre(OpTable *ops) {
    ops->centre = centre;
}
