/* The copies that the positional convolution needs around its products. */
#include "kernels/cuda/grid.cuh"

DEVICE int64_t group_channels(const Packing &p) {
    return p.frames.cols / p.packed.rows;
}

KERNEL(BLOCK) pack_kernel(Packing p, int64_t rows_before) {
    const int64_t channels = group_channels(p), frames = p.frames.rows / p.clips;
    FOR_INDICES (index, p.packed.rows * p.packed.cols) {
        const int64_t row = index % p.packed.cols / channels, clip = row / p.pitch,
                      frame = row % p.pitch - rows_before;
        const int64_t channel = index / p.packed.cols * channels + index % channels;
        const bool inside = clip < p.clips && frame >= 0 && frame < frames;
        store_one(p.packed, index,
                  inside ? load_one(p.frames, (clip * frames + frame) * p.frames.cols + channel) : 0);
    }
}

void gpu_pack_groups(Gpu *gpu, Packing packing, int64_t rows_before) {
    launch(gpu, pack_kernel, flat_grid(gpu, tensor_count(packing.packed)), packing, rows_before);
}

KERNEL(BLOCK) unpack_kernel(Packing p, Tensor bias) {
    const int64_t channels = group_channels(p), frames = p.frames.rows / p.clips;
    FOR_INDICES (index, p.frames.rows * p.frames.cols) {
        const int64_t row = index / p.frames.cols, channel = index % p.frames.cols;
        const int64_t packed_row = row / frames * p.pitch + row % frames;
        const float value = load_one(p.packed, channel / channels * p.packed.cols + packed_row * channels +
                                                   channel % channels);
        store_one(p.frames, index,
                  value + (tensor_present(bias) ? load_one(bias, channel) : load_one(p.frames, index)));
    }
}

void gpu_unpack_groups(Gpu *gpu, Packing packing, Tensor bias) {
    launch(gpu, unpack_kernel, flat_grid(gpu, tensor_count(packing.frames)), packing, bias);
}

/* flipped[group·n + i, taps − 1 − j, o] = weight[group·n + o, j, i]. Block r writes row r. */
KERNEL(BLOCK) flip_kernel(Tensor flipped, Tensor weight, unsigned taps) {
    const unsigned n = (unsigned)weight.cols / taps, input = blockIdx.x % n;
    for (unsigned col = threadIdx.x; col < weight.cols; col += BLOCK) {
        const int64_t row = blockIdx.x - input + col % n, tap = taps - 1 - col / n;
        store_one(flipped, blockIdx.x * weight.cols + col,
                  load_one(weight, row * weight.cols + tap * n + input));
    }
}

void gpu_flip_filter(Gpu *gpu, Tensor flipped, Tensor weight, int64_t taps) {
    launch(gpu, flip_kernel, block_grid(weight.rows, BLOCK), flipped, weight, narrow(taps));
}
