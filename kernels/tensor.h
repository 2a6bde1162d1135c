/* A tensor is a view that owns nothing: rows of channels, in a device's memory. A batch of clips is their
 * frames one after another. Host code never reads through `data`. */
#pragma once

#include "base/error.h"
#include "base/numbers.h"

#include <stddef.h>

typedef enum { TYPE_F32, TYPE_BF16, TYPE_F64, TYPE_I32 } DataType;

typedef struct {
    void *data;
    DataType type;
    int64_t rows, cols;
    int64_t stride; /* elements from one row to the next */
} Tensor;

static inline int64_t type_size(DataType type) {
    return type == TYPE_F64 ? 8 : type == TYPE_BF16 ? 2 : 4;
}

static inline Tensor tensor_at(void *data, DataType type, int64_t rows, int64_t cols) {
    const Tensor tensor = {data, type, rows, cols, cols};
    return tensor;
}

/* A shape without memory, for planning: present and aligned, but never read. */
#define PLACEHOLDER_ADDRESS ((void *)256)

static inline Tensor tensor_placeholder(DataType type, int64_t rows, int64_t cols) {
    return tensor_at(PLACEHOLDER_ADDRESS, type, rows, cols);
}

/* An op's optional tensors are left zeroed. */
PORTABLE bool tensor_present(Tensor tensor) {
    return tensor.data != NULL;
}

PORTABLE int64_t tensor_count(Tensor tensor) {
    return tensor.rows * tensor.cols;
}

static inline int64_t tensor_bytes(Tensor tensor) {
    return tensor_count(tensor) * type_size(tensor.type);
}

/* Elements from a tensor's first to its last. */
static inline int64_t tensor_extent(Tensor tensor) {
    return tensor.rows == 0 ? 0 : (tensor.rows - 1) * tensor.stride + tensor.cols;
}

/* Any rows × cols view of the same memory, `offset` elements in. */
static inline Tensor tensor_view(Tensor tensor, int64_t offset, int64_t rows, int64_t cols, int64_t stride) {
    const Tensor view = {(char *)tensor.data + offset * type_size(tensor.type), tensor.type, rows, cols,
                         stride};
    REQUIRE(offset >= 0 && rows >= 0 && (rows == 0 || offset + tensor_extent(view) <= tensor_extent(tensor)));
    return view;
}

static inline Tensor tensor_rows(Tensor tensor, int64_t first, int64_t count) {
    return tensor_view(tensor, first * tensor.stride, count, tensor.cols, tensor.stride);
}

static inline Tensor tensor_row_range(Tensor tensor, Range rows) {
    return tensor_rows(tensor, rows.begin, rows.end - rows.begin);
}

static inline Tensor tensor_cols(Tensor tensor, int64_t first, int64_t count) {
    return tensor_view(tensor, first, tensor.rows, count, tensor.stride);
}
