/* Adding, removing and clearing the padding of clips. */
#include "kernels/cuda/grid.cuh"

KERNEL(BLOCK) resize_kernel(Tensor output, Tensor input, int64_t chunks_a_row) {
    FOR_INDICES (chunk, output.rows * chunks_a_row) {
        const int64_t row = chunk / chunks_a_row, col = chunk % chunks_a_row * CHUNK;
        store_chunk(output, row, col, load_chunk(input, row, col));
    }
}

void gpu_resize(Gpu *gpu, Tensor output, Tensor input) {
    const int64_t chunks_a_row = ceil_div(output.cols, CHUNK);
    launch(gpu, resize_kernel, flat_grid(gpu, output.rows * chunks_a_row), output, input, chunks_a_row);
}

KERNEL(BLOCK) extend_lengths_kernel(Tensor output, Tensor input) {
    FOR_INDICES (clip, output.cols)
        ((int32_t *)output.data)[clip] = clip < input.cols ? ((const int32_t *)input.data)[clip] : 1;
}

void gpu_extend_lengths(Gpu *gpu, Tensor output, Tensor input) {
    launch(gpu, extend_lengths_kernel, flat_grid(gpu, output.cols), output, input);
}

/* Block x has run x of `frames` frames, and the blocks along y share its padding. */
KERNEL(BLOCK) clear_padding_kernel(Tensor tensor, Tensor lengths, int64_t frames, int64_t width) {
    const int64_t length = ((const int32_t *)lengths.data)[blockIdx.x * lengths.cols / gridDim.x];
    for (int64_t i = length * width + (int64_t)blockIdx.y * BLOCK + threadIdx.x; i < frames * width;
         i += (int64_t)gridDim.y * BLOCK)
        store_one(tensor, blockIdx.x * frames * width + i, 0);
}

void gpu_clear_padding(Gpu *gpu, Tensor tensor, Tensor lengths, int64_t frames, int64_t width) {
    if (!tensor_present(lengths))
        return;
    Grid grid = block_grid(tensor_count(tensor) / (frames * width), BLOCK);
    grid.blocks.y = narrow(ceil_div(resident_blocks(gpu), grid.blocks.x));
    launch(gpu, clear_padding_kernel, grid, tensor, lengths, frames, width);
}
