/* A GEMM can add to its result but cannot scale it, so after k steps the tensors hold Y = X/aᵏ:
 *
 *   P = (b/a)·a²ᵏ·Y·Yᵀ,  Y ← Y + (P + (a·c/b²)·P²)·Y.
 *
 * A tall matrix is treated as its transpose would be, so that P has the length of the shorter side. */
#include "src/engine/newton_schulz.h"

enum { STEPS = 5 };

static const double A = 3.4445, B = -4.7750, C = 2.0315;

double newton_schulz_scale(void) {
    return pow(A, STEPS);
}

/* Matrices of one shape, one in each row of `all`. */
typedef struct {
    Tensor all, first;
} Stack;

static Stack stack_in(Tensor all, int64_t rows, int64_t cols) {
    return (Stack){all, tensor_view(all, 0, rows, cols, cols)};
}

static void multiply(Device *device, Stack c, Stack a, Stack b, GemmOp op) {
    op.c = c.first, op.c_step = c.all.stride;
    op.a = a.first, op.a_step = a.all.stride;
    op.b = b.first, op.b_step = b.all.stride;
    op.batches = c.all.rows;
    op_gemm(device, &op);
}

static void copy(Device *device, Stack to, Stack from) {
    op_convert(device, &(ConvertOp){.output = to.all, .input = from.all});
}

void newton_schulz(Arena *arena, Tensor matrices, int64_t rows, int64_t cols) {
    Device *device = arena->device;
    const bool is_tall = rows > cols;
    const int64_t side = min64(rows, cols), mark = arena->used;
    const Stack y = stack_in(matrices, rows, cols),
                before =
                    stack_in(arena_tensor(arena, matrices.type, matrices.rows, matrices.cols), rows, cols),
                p = stack_in(arena_tensor(arena, matrices.type, matrices.rows, side * side), side, side),
                polynomial =
                    stack_in(arena_tensor(arena, matrices.type, matrices.rows, side * side), side, side);
    for (int k = 0; k < STEPS; k++) {
        multiply(device, p, y, y,
                 (GemmOp){.transpose_a = is_tall,
                          .transpose_b = !is_tall,
                          .scale = (float)(B / A * pow(A, 2 * k))});
        copy(device, polynomial, p);
        multiply(device, polynomial, p, p, (GemmOp){.accumulate = true, .scale = (float)(A * C / (B * B))});
        copy(device, before, y);
        multiply(device, y, is_tall ? before : polynomial, is_tall ? polynomial : before,
                 (GemmOp){.accumulate = true});
    }
    arena->used = mark;
}

double newton_schulz_flops(int64_t rows, int64_t cols) {
    const int64_t side = min64(rows, cols);
    return 2.0 * STEPS * (double)side * (double)(2 * rows * cols + side * side);
}
