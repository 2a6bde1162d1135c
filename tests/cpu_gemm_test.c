/* The CPU's matrix product on shapes large enough to be cut up in every way. The values are small integers,
 * so sums are exact in any order and in bf16 too, and the gaps between the result's rows must stay as they
 * were. */
#include "base/alloc.h"
#include "base/random.h"
#include "kernels/cpu/cpu.h"
#include "tests/reference/reference.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    RandomStream stream;
    int64_t drawn;
} Dice;

static int64_t roll(Dice *dice, int64_t low, int64_t high) {
    return low + random_below(dice->stream, dice->drawn++, high - low + 1);
}

/* Ends with its last value, so that the sanitizer sees a read past it. */
static int64_t extent_of(Tensor first, int64_t batches) {
    return (batches * first.rows - 1) * first.stride + first.cols;
}

static Tensor new_matrix(Dice *dice, int64_t rows, int64_t cols, bool transposed, int64_t batches) {
    Tensor matrix = tensor_at(NULL, TYPE_F32, transposed ? cols : rows, transposed ? rows : cols);
    matrix.stride += roll(dice, 0, 3);
    float *values = matrix.data = NEW(float, extent_of(matrix, batches));
    for (int64_t i = 0; i < extent_of(matrix, batches); i++)
        values[i] = roll(dice, -4, 4);
    return matrix;
}

typedef struct {
    int64_t rows, cols, depth, batches;
} Shape;

static void check_product(Device *cpu, Device *reference, Dice *dice, Shape s, int form) {
    GemmOp op = {.transpose_a = form & 1,
                 .transpose_b = form & 2,
                 .accumulate = form & 4,
                 .scale = roll(dice, 0, 1) * 0.5f,
                 .batches = s.batches};
    op.a = new_matrix(dice, s.rows, s.depth, op.transpose_a, s.batches);
    op.b = new_matrix(dice, s.depth, s.cols, op.transpose_b, s.batches);
    op.c = new_matrix(dice, s.rows, s.cols, false, s.batches);
    op.a_step = op.a.rows * op.a.stride;
    op.b_step = op.b.rows * op.b.stride;
    op.c_step = op.c.rows * op.c.stride;
    if (roll(dice, 0, 2) == 0)
        op.bias = new_matrix(dice, 1, s.cols, false, 1);

    const int64_t count = extent_of(op.c, s.batches);
    GemmOp plain = op;
    plain.c.data = memcpy(NEW(float, count), op.c.data, count * sizeof(float));
    op_gemm(cpu, &op);
    op_gemm(reference, &plain);
    int64_t wrong = 0;
    for (int64_t i = 0; i < count; i++)
        wrong += ((float *)op.c.data)[i] != ((float *)plain.c.data)[i];
    cr_expect(wrong == 0, "%s: %" PRId64 " wrong in %" PRId64 " × %" PRId64 " × %" PRId64 ", form %d",
              cpu->description, wrong, s.rows, s.cols, s.depth, form);
    free(op.a.data), free(op.b.data), free(op.c.data), free(op.bias.data), free(plain.c.data);
}

static void check_shapes(int threads, Precision precision) {
    const Shape largest[] = {{8, 20, 20, 1},     {40, 200, 40, 3},    {2500, 20, 30, 1},
                             {20, 1500, 60, 1},  {200, 110, 900, 1},  {30, 30, 3000, 1},
                             {140, 20, 2000, 1}, {1110, 150, 270, 1}, {340, 150, 1700, 1}};
    Device *reference = reference_open();
    Dice dice = {random_stream((RandomKey){0}, RANDOM_TEST_DATA, threads)};
    for (CpuLevel level = CPU_BASELINE; level <= cpu_best_level(); level++) {
        if (precision == PRECISION_FP32 && level == CPU_AVX512_BF16)
            continue; /* the same code as the level before */
        Device *cpu = cpu_open(threads, level);
        cpu_set_precision(cpu, precision);
        for (const Shape *s = largest; s < largest + COUNT_OF(largest); s++)
            for (int form = 0; form < 8; form++) {
                const int64_t rows = s->rows - roll(&dice, 0, 7), cols = s->cols - roll(&dice, 0, 19);
                check_product(cpu, reference, &dice,
                              (Shape){rows, cols, s->depth - roll(&dice, 0, 19), s->batches}, form);
            }
        device_close(cpu);
    }
    device_close(reference);
}

Test(cpu_gemm, one_thread) {
    check_shapes(1, PRECISION_FP32);
}

Test(cpu_gemm, two_threads) {
    check_shapes(2, PRECISION_FP32);
}

Test(cpu_gemm, seven_threads) {
    check_shapes(7, PRECISION_FP32);
}

Test(cpu_gemm, bf16_on_three_threads) {
    check_shapes(3, PRECISION_BF16);
}
