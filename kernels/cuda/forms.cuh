/* A kernel that streams large tensors is compiled in several forms. The general one takes anything. The
 * others take only packed tensors, and leave out the steps that they do not name, so their loops are shorter
 * and their loads can start together. */
#pragma once

#include "kernels/cuda/grid.cuh"

#include <initializer_list>

template <bool packed, bool may_drop, bool may_gelu> struct Abilities {
    static constexpr bool PACKED = packed, MAY_DROP = may_drop, MAY_GELU = may_gelu;
};

struct General : Abilities<false, true, true> {};
struct Bf16 : Abilities<true, false, false> {};
struct Bf16Dropout : Abilities<true, true, false> {};
struct Bf16Gelu : Abilities<true, false, true> {}; /* of a norm */

/* Whether those that are present are dense bf16, in aligned chunks. */
static inline bool all_packed(std::initializer_list<Tensor> tensors) {
    for (const Tensor &tensor : tensors)
        if (tensor_present(tensor) &&
            (tensor.type != TYPE_BF16 || !has_aligned_chunks(tensor) || tensor.stride != tensor.cols))
            return false;
    return true;
}

/* Where a thread's chunk of a row lies, in every tensor of one shape. */
template <typename Form> struct Place {
    int64_t row, col, cols, index;
    bool inside;
};

template <typename Form> DEVICE Place<Form> own_place(const Tensor &shape, int64_t row) {
    const int64_t col = own_column();
    return Place<Form>{row, col, shape.cols, row * shape.cols + col, row < shape.rows && col < shape.cols};
}

template <typename Form> DEVICE uint4 *packed_chunk(const Tensor &tensor, const Place<Form> &at) {
    return (uint4 *)((__nv_bfloat16 *)tensor.data + at.index);
}

/* As load_chunk(), in two steps: fetch() starts the load, and only unpacked() has to wait for it. */
template <typename Form> DEVICE auto fetch(const Tensor &tensor, const Place<Form> &at) {
    if constexpr (Form::PACKED)
        return at.inside && tensor_present(tensor) ? *packed_chunk(tensor, at) : uint4{};
    else
        return load_chunk(tensor, at.row, at.col);
}

DEVICE Chunk unpacked(const Chunk &x) {
    return x;
}

/* As store_chunk(). */
template <typename Form> DEVICE void store(const Tensor &tensor, const Place<Form> &at, const Chunk &x) {
    if constexpr (!Form::PACKED)
        store_chunk(tensor, at.row, at.col, x);
    else if (at.inside && tensor_present(tensor))
        *packed_chunk(tensor, at) = packed(x);
}

template <typename Form> DEVICE Chunk dropped(const Chunk &x, const Dropout &dropout, const Place<Form> &at) {
    return Form::MAY_DROP ? x * dropout_factors(dropout, at.row, at.col, at.cols) : x;
}
