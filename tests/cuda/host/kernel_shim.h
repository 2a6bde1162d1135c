/* Included before each .cu file, so that a host compiler takes it as it is. */
#pragma once

#include "tests/cuda/host/host_gpu.h"

#include <cmath>
#include <cstring>
#include <cuda_bf16.h>
#include <tuple>

#undef __global__
#undef __device__
#undef __shared__
#undef __forceinline__
#undef __launch_bounds__
#define __global__
#define __device__
#define __shared__ static /* one block runs at a time */
#define __forceinline__ inline
#define __launch_bounds__(...)

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;
extern bool has_wrong_kernels;

void __syncthreads();
void __syncwarp();
uint64_t exchange_in_warp(uint64_t bits, int lane_mask);

template <typename T> static inline T __shfl_xor_sync(unsigned mask, T value, int lane_mask) {
    RULE(mask == ~0u);
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = exchange_in_warp(bits, lane_mask);
    memcpy(&value, &bits, sizeof value);
    return lane_mask == 1 && has_wrong_kernels ? T{} : value;
}

static inline float __uint_as_float(unsigned bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float rsqrtf(float value) {
    return 1 / sqrtf(value);
}

template <typename... Arguments, size_t... index>
static std::tuple<Arguments...> copy_arguments(void **pointers, std::index_sequence<index...>) {
    return {*(Arguments *)pointers[index]...};
}

template <typename Kernel, typename... Arguments>
static cudaError_t cudaLaunchKernel(void (*kernel)(Arguments...), dim3 blocks, dim3 threads, void **pointers,
                                    size_t shared, cudaStream_t stream) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an argument may be a pointer
    static_assert((sizeof(Arguments) + ...) <= 4096, "a kernel's arguments are limited to 4 KiB");
    const auto arguments = copy_arguments<Arguments...>(pointers, std::index_sequence_for<Arguments...>());
    launch_kernel((const void *)kernel, blocks, threads, shared, stream,
                  [kernel, arguments] { std::apply(kernel, arguments); });
    return cudaSuccess;
}
