/* Kernels work on chunks: eight neighbouring values of a row, as floats in registers. One is a 16-byte access
 * in bf16, two in fp32, and one block of dropout decisions. The tensor's type is a branch that all threads
 * take alike; forms.cuh removes it from the kernels that stream large tensors. */
#pragma once

#include "kernels/cuda/gpu.h"

#include <cuda_bf16.h>

#define DEVICE static __device__ __forceinline__

enum { CHUNK = DROPOUT_BLOCK };

typedef struct {
    float v[CHUNK];
} Chunk;

#define FOR_CHUNK(i) UNROLLED for (int i = 0; (i) < CHUNK; (i)++)

DEVICE float load_one(const Tensor &tensor, int64_t index) {
    return tensor.type == TYPE_F32 ? ((const float *)tensor.data)[index]
                                   : __bfloat162float(((const __nv_bfloat16 *)tensor.data)[index]);
}

DEVICE void store_one(const Tensor &tensor, int64_t index, float value) {
    if (tensor.type == TYPE_F32)
        ((float *)tensor.data)[index] = value;
    else
        ((__nv_bfloat16 *)tensor.data)[index] = __float2bfloat16_rn(value);
}

DEVICE float low_half(unsigned pair) {
    return __uint_as_float(pair << 16);
}

DEVICE float high_half(unsigned pair) {
    return __uint_as_float(pair & 0xffff0000u);
}

DEVICE unsigned pair_of(float low, float high) {
    const __nv_bfloat162_raw pair = __floats2bfloat162_rn(low, high);
    return pair.x | (unsigned)pair.y << 16;
}

DEVICE Chunk unpacked(uint4 p) {
    return Chunk{{low_half(p.x), high_half(p.x), low_half(p.y), high_half(p.y), low_half(p.z), high_half(p.z),
                  low_half(p.w), high_half(p.w)}};
}

DEVICE uint4 packed(const Chunk &x) {
    return uint4{pair_of(x.v[0], x.v[1]), pair_of(x.v[2], x.v[3]), pair_of(x.v[4], x.v[5]),
                 pair_of(x.v[6], x.v[7])};
}

/* Whether every row is made of whole chunks, each 16-byte aligned. A view need not start on one. */
PORTABLE bool has_aligned_chunks(const Tensor &tensor) {
    return (tensor.cols | tensor.stride) % CHUNK == 0 && (uintptr_t)tensor.data % sizeof(uint4) == 0;
}

/* Zeros outside the tensor, and so everywhere in one that is absent. */
DEVICE Chunk load_chunk(const Tensor &tensor, int64_t row, int64_t col) {
    Chunk x = {};
    if (row < 0 || row >= tensor.rows || col >= tensor.cols)
        return x;
    const int64_t index = row * tensor.stride + col;
    if (!has_aligned_chunks(tensor)) {
        FOR_CHUNK (i)
            if (col + i < tensor.cols)
                x.v[i] = load_one(tensor, index + i);
        return x;
    }
    if (tensor.type == TYPE_BF16)
        return unpacked(*(const uint4 *)((const __nv_bfloat16 *)tensor.data + index));
    const float4 *halves = (const float4 *)((const float *)tensor.data + index);
    const float4 a = halves[0], b = halves[1];
    return Chunk{{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
}

/* Does nothing outside the tensor. */
DEVICE void store_chunk(const Tensor &tensor, int64_t row, int64_t col, const Chunk &x) {
    if (row >= tensor.rows || col >= tensor.cols)
        return;
    const int64_t index = row * tensor.stride + col;
    if (!has_aligned_chunks(tensor)) {
        FOR_CHUNK (i)
            if (col + i < tensor.cols)
                store_one(tensor, index + i, x.v[i]);
    } else if (tensor.type == TYPE_BF16) {
        *(uint4 *)((__nv_bfloat16 *)tensor.data + index) = packed(x);
    } else {
        float4 *halves = (float4 *)((float *)tensor.data + index);
        halves[0] = float4{x.v[0], x.v[1], x.v[2], x.v[3]};
        halves[1] = float4{x.v[4], x.v[5], x.v[6], x.v[7]};
    }
}

/* Arithmetic is value by value, and a float stands for eight of itself. */
DEVICE Chunk splat(float value) {
    return Chunk{{value, value, value, value, value, value, value, value}};
}

#define CHUNK_OPERATOR(sign)                              \
    DEVICE Chunk operator sign(Chunk a, const Chunk &b) { \
        FOR_CHUNK (i)                                     \
            a.v[i] = a.v[i] sign b.v[i];                  \
        return a;                                         \
    }                                                     \
    DEVICE Chunk operator sign(const Chunk &a, float b) { \
        return a sign splat(b);                           \
    }
CHUNK_OPERATOR(+)
CHUNK_OPERATOR(-)
CHUNK_OPERATOR(*)
#undef CHUNK_OPERATOR

DEVICE float sum_of(const Chunk &x) {
    return (x.v[0] + x.v[1]) + (x.v[2] + x.v[3]) + ((x.v[4] + x.v[5]) + (x.v[6] + x.v[7]));
}

/* `filler` in the columns from `cols` on. */
DEVICE Chunk within(Chunk x, int64_t col, int64_t cols, float filler) {
    const int count = (int)min64(cols - col, CHUNK);
    FOR_CHUNK (i)
        x.v[i] = i < count ? x.v[i] : filler;
    return x;
}

DEVICE Chunk exp_of(Chunk x) {
    FOR_CHUNK (i)
        x.v[i] = expf(x.v[i]);
    return x;
}

/* What dropout multiplies this chunk of a row of `cols` values by. */
DEVICE Chunk dropout_factors(const Dropout &dropout, int64_t row, int64_t col, int64_t cols) {
    Chunk factors = splat(1);
    if (dropout.probability == 0)
        return factors;
    const DropoutPlace place = dropout_place(dropout, row, col, cols);
    const RandomBlock block = random_block(place.stream, place.block);
    FOR_CHUNK (i)
        factors.v[i] = (block.word[i / 2] >> 16 * (i % 2) & 0xffff) >= dropout_threshold(dropout)
                           ? dropout_scale(dropout)
                           : 0;
    return factors;
}
