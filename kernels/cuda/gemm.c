/* A matrix product of any size and layout, in pieces that cuBLASLt takes. */
#include "kernels/cuda/blas.h"

#include "base/log.h"

#include <inttypes.h>

static void multiply_without_library(Gpu *gpu, const GemmOp *op) {
    if (!gpu->has_used_plain_gemm)
        log_at(LOG_RANK_WARNING,
               "cuBLASLt %zu refuses a matrix multiplication of %" PRId64 " x %" PRId64 " x %" PRId64
               ", so a far slower kernel does all that it refuses. Another version of cuBLAS may help",
               blas_version(), op->c.rows, op->c.cols, gemm_depth(op));
    gpu->has_used_plain_gemm = true;
    gpu_plain_gemm(gpu, *op);
}

static Tensor moved(Tensor tensor, int64_t elements) {
    tensor.data = (char *)tensor.data + elements * type_size(tensor.type);
    return tensor;
}

static GemmOp some_batches(GemmOp op, Range batches) {
    op.c = moved(op.c, batches.begin * op.c_step);
    op.a = moved(op.a, batches.begin * op.a_step);
    op.b = moved(op.b, batches.begin * op.b_step);
    op.batches = batches.end - batches.begin;
    return op;
}

/* Not every shape and type has the bias epilogue, and the manual promises nothing of batches that interleave.
 */
static void multiply_simply(Gpu *gpu, const GemmOp *op) {
    for (int64_t batch = 0; batch < gemm_batches(op); batch++) {
        GemmOp piece = some_batches(*op, (Range){batch, batch + 1});
        piece.c_step = piece.a_step = piece.b_step = 0;
        piece.bias = (Tensor){0};
        piece.accumulate = op->accumulate || tensor_present(op->bias);
        if (tensor_present(op->bias))
            gpu_add_bias(gpu, piece.c, op->bias, op->accumulate);
        if (!blas_multiply(gpu, &piece))
            multiply_without_library(gpu, &piece);
    }
}

/* Some of cuBLASLt's kernels count elements in 32 bits (NVIDIA/raft, pull request 3098). */
static bool is_too_large(const GemmOp *op) {
    const int64_t later = gemm_batches(op) - 1;
    return later >= MOST_ALONG_Y_OR_Z || tensor_extent(op->c) + later * op->c_step > INT32_MAX ||
           tensor_extent(op->a) + later * op->a_step > INT32_MAX ||
           tensor_extent(op->b) + later * op->b_step > INT32_MAX;
}

/* Of the batches, or else of a's rows as they are stored. If those are the summed axis, the second half adds.
 */
static GemmOp half_of(GemmOp op, int64_t half) {
    if (gemm_batches(&op) > 1)
        return some_batches(op, share_of(op.batches, half, 2));
    REQUIRE(op.a.rows > 1);
    const Range rows = share_of(op.a.rows, half, 2);
    op.a = tensor_row_range(op.a, rows);
    if (!op.transpose_a) {
        op.c = tensor_row_range(op.c, rows);
        return op;
    }
    REQUIRE(!op.transpose_b && !tensor_present(op.bias));
    op.b = tensor_row_range(op.b, rows);
    op.accumulate |= half > 0;
    return op;
}

/* The epilogue reads it 16 bytes at a time, and a part of a longer one may start anywhere. */
static bool has_unaligned_bias(const GemmOp *op) {
    return (uintptr_t)op->bias.data % 16 != 0;
}

void gpu_gemm(Gpu *gpu, GemmOp op) {
    if (is_too_large(&op)) {
        gpu_gemm(gpu, half_of(op, 0));
        gpu_gemm(gpu, half_of(op, 1));
    } else if (gpu->device.planning) {
        if (!has_unaligned_bias(&op))
            ask_about_product(gpu, &op);
    } else if (has_unaligned_bias(&op) || !blas_multiply(gpu, &op)) {
        multiply_simply(gpu, &op);
    }
}

static void gemm(Device *device, const GemmOp *op) {
    gpu_gemm(begin_op(device), *op);
}

void install_gemm(OpTable *ops) {
    ops->gemm = gemm;
}
