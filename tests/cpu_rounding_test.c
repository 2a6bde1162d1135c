/* bf16 and int8 on the CPU, with each instruction set that this processor has. The lower ones emulate both.
 */
#include "base/alloc.h"
#include "base/bf16.h"
#include "kernels/cpu/cpu.h"
#include "kernels/op_errors.h"
#include "tests/reference/reference.h"
#include "tests/support/op_checks.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

static Device *reference, *cpu;
static struct {
    void **items;
    int64_t count, capacity;
} owned;

static void start(void) {
    reference = reference_open();
}

static void finish(void) {
    while (owned.count > 0)
        free(owned.items[--owned.count]);
    free(owned.items);
    device_close(cpu);
    device_close(reference);
}

TestSuite(cpu_rounding, .init = start, .fini = finish);

#define FOR_LEVELS(level) for (CpuLevel level = CPU_BASELINE; level <= cpu_best_level(); level++)

static void use(CpuLevel level, Precision precision, int threads) {
    device_close(cpu);
    cpu = cpu_open(threads, level);
    cpu_set_precision(cpu, precision);
}

static Tensor noise(int64_t rows, int64_t cols, float size) {
    const Tensor tensor = noise_tensor(reference, TYPE_F32, rows, cols);
    APPEND(&owned, tensor.data);
    for (int64_t i = 0; i < rows * cols; i++)
        ((float *)tensor.data)[i] *= size;
    return tensor;
}

static float *at(Tensor tensor, int64_t row, int64_t col) {
    return (float *)tensor.data + row * tensor.stride + col;
}

static Tensor in_bf16(Tensor tensor) {
    const Tensor rounded = noise(tensor.rows, tensor.cols, 0);
    for (int64_t i = 0; i < tensor_count(tensor); i++)
        *at(rounded, 0, i) = float_from_bf16(bf16_from_float(*at(tensor, 0, i)));
    return rounded;
}

static double error_of(Tensor found, Tensor expected) {
    double *a = tensor_values(reference, found), *b = tensor_values(reference, expected);
    const double error = relative_error(a, b, tensor_count(expected));
    free(a), free(b);
    return error;
}

static bool have_same_bits(Tensor a, Tensor b) {
    return memcmp(a.data, b.data, tensor_bytes(a)) == 0;
}

/* The result starts as noise, which must not show. */
static Tensor product(Device *device, GemmOp op) {
    op.c = noise(op.transpose_a ? op.a.cols : op.a.rows, op.transpose_b ? op.b.rows : op.b.cols, 1);
    op_gemm(device, &op);
    return op.c;
}

static GemmOp linear(Tensor input, Tensor weight, Tensor bias) {
    return (GemmOp){.a = input, .b = weight, .transpose_b = true, .bias = bias};
}

/* Only the packed weight may be read. */
static Tensor packed_product(GemmOp op) {
    PackedWeight *packed = cpu->runtime.pack_weight(cpu, op.b);
    APPEND(&owned, packed);
    op.packed_b = packed;
    op.b.data = PLACEHOLDER_ADDRESS;
    return product(cpu, op);
}

typedef struct {
    int64_t rows, cols, depth;
} Shape;

/* They end within a tile and a word, and the last has two blocks and two runs. */
static const Shape SHAPES[] = {{1, 1, 1}, {7, 21, 33}, {13, 300, 70}, {101, 67, 1601}};
#define FOR_SHAPES(s) for (const Shape *s = SHAPES; s != SHAPES + COUNT_OF(SHAPES); s++)

static void expect_bf16_products(const Shape *shape) {
    for (int form = 0; form < 4; form++) {
        GemmOp op = {.transpose_a = form & 1, .transpose_b = form & 2, .bias = noise(1, shape->cols, 1)};
        op.a = op.transpose_a ? noise(shape->depth, shape->rows, 1) : noise(shape->rows, shape->depth, 1);
        op.b = op.transpose_b ? noise(shape->cols, shape->depth, 1) : noise(shape->depth, shape->cols, 1);
        GemmOp rounded = op, unrounded = op;
        rounded.a = in_bf16(op.a), rounded.b = in_bf16(op.b);
        unrounded.unrounded = true;
        cr_expect_lt(error_of(product(cpu, op), product(reference, rounded)), 1e-5, "%s, form %d",
                     cpu->description, form);
        cr_expect_lt(error_of(product(cpu, unrounded), product(reference, op)), 1e-5);
    }
}

Test(cpu_rounding, bf16_rounds_the_factors_to_the_nearest_and_nothing_else) {
    FOR_LEVELS (level) {
        use(level, PRECISION_BF16, 2);
        FOR_SHAPES (shape)
            expect_bf16_products(shape);
    }
}

/* Without AMX, an old library has only its plain loops for this. */
Test(cpu_rounding, the_library_reads_the_same_panels) {
    use(cpu_best_level(), PRECISION_BF16, 2);
    if (!cpu_prefer_library(cpu))
        cr_skip_test("this needs oneDNN, and a processor with bf16");
    expect_bf16_products(&SHAPES[1]);
    expect_bf16_products(&SHAPES[2]);
}

Test(cpu_rounding, a_weight_packed_in_bf16_gives_the_same_bits) {
    FOR_LEVELS (level) {
        use(level, PRECISION_BF16, 3);
        FOR_SHAPES (s) {
            const GemmOp op =
                linear(noise(s->rows, s->depth, 1), noise(s->cols, s->depth, 1), noise(1, s->cols, 1));
            cr_expect(have_same_bits(packed_product(op), product(cpu, op)), "%s", cpu->description);
        }
    }
}

/* Uniform values are off by a 255th of their size, and weights by up to twice that, as they share their
 * range. */
Test(cpu_rounding, int8_has_a_scale_for_each_frame_and_each_channel) {
    FOR_LEVELS (level) {
        use(level, PRECISION_INT8, 3);
        FOR_SHAPES (s) {
            GemmOp op = linear(noise(s->rows, s->depth, 1), noise(s->cols, s->depth, 0.05f),
                               noise(1, s->cols, 0.05f));
            cr_expect_lt(error_of(packed_product(op), product(reference, op)), 0.011, "%s", cpu->description);
            for (int64_t k = 0; k < s->depth; k++)
                *at(op.a, 0, k) *= 1e-4f, *at(op.b, 0, k) *= 1e-4f;
            op.bias = (Tensor){0};
            const Tensor found = packed_product(op), expected = product(reference, op);
            cr_expect_lt(error_of(tensor_rows(found, 0, 1), tensor_rows(expected, 0, 1)), 0.02);
            double squares = 0, errors = 0;
            for (int64_t row = 0; row < s->rows; row++) {
                squares += pow(*at(expected, row, 0), 2);
                errors += pow(*at(found, row, 0) - *at(expected, row, 0), 2);
            }
            cr_expect_lt(sqrt(errors / squares), 0.02);
        }
    }
}

/* Without VNNI, two products are added in 16 bits. */
Test(cpu_rounding, int8_does_not_saturate_on_the_largest_values) {
    const GemmOp op = linear(noise(1, 256, 0), noise(2, 256, 0), (Tensor){0});
    for (int64_t k = 0; k < 256; k++)
        *at(op.a, 0, k) = 0.1f, *at(op.b, 0, k) = 0.1f, *at(op.b, 1, k) = -0.1f;
    FOR_LEVELS (level) {
        use(level, PRECISION_INT8, 1);
        cr_expect_lt(error_of(packed_product(op), product(reference, op)), 0.01, "%s", cpu->description);
    }
}

/* The first two frames and channels give the largest and the smallest sums, over the longest run. */
Test(cpu_rounding, both_ways_to_sum_int8_give_the_same_bits) {
    if (cpu_best_level() < CPU_AVX2)
        cr_skip_test("this needs AVX2");
    use(CPU_AVX2, PRECISION_INT8, 2);
    FOR_SHAPES (s) {
        const GemmOp op = linear(noise(s->rows + 1, s->depth, 1), noise(s->cols + 1, s->depth, 1),
                                 noise(1, s->cols + 1, 1));
        for (int64_t k = 0; k < s->depth; k++)
            *at(op.a, 0, k) = *at(op.b, 0, k) = 1, *at(op.a, 1, k) = *at(op.b, 1, k) = -1;
        cpu_prefer_shifts(cpu, false);
        const Tensor plain = packed_product(op);
        cpu_prefer_shifts(cpu, true);
        cr_expect(have_same_bits(packed_product(op), plain));
    }
}

/* The weights ignore the outlier. In 8 bits, all other values of its frame would round to nothing. */
Test(cpu_rounding, int8_takes_more_bits_for_a_frame_with_an_outlier) {
    const GemmOp op = linear(noise(100, 200, 1), noise(70, 200, 0.1f), noise(1, 70, 1));
    for (int64_t channel = 0; channel < 70; channel++)
        *at(op.b, channel, 5) = 0;
    for (int64_t frame = 0; frame < 100; frame += 1 + frame / 50)
        *at(op.a, frame, 5) = frame % 2 ? 600 : -600;
    FOR_LEVELS (level) {
        use(level, PRECISION_INT8, 1);
        cr_expect_lt(error_of(packed_product(op), product(reference, op)), 0.011, "%s", cpu->description);
    }
}

Test(cpu_rounding, nan_and_silence_stay_what_they_are) {
    const GemmOp op = linear(noise(4, 90, 1), noise(20, 90, 1), (Tensor){0});
    const uint32_t nan_that_would_carry = 0x7fffffff;
    memcpy(at(op.a, 0, 70), &nan_that_would_carry, sizeof(float));
    *at(op.a, 1, 3) = INFINITY;
    memset(at(op.a, 2, 0), 0, 90 * sizeof(float));
    FOR_LEVELS (level)
        for (Precision precision = PRECISION_BF16; precision <= PRECISION_INT8; precision++) {
            use(level, precision, 1);
            const Tensor c = packed_product(op);
            cr_expect(isnan(*at(c, 0, 9)) && !isfinite(*at(c, 1, 9)) && *at(c, 2, 9) == 0 &&
                          isfinite(*at(c, 3, 9)),
                      "%s, %s", cpu->description, precision_name(precision));
        }
}

/* The rows overlap, as a convolution's do, and some have outliers. */
Test(cpu_rounding, a_row_gets_the_same_bits_in_any_company_and_on_any_threads) {
    const Tensor input = noise(1, 220 * 100 + 1600, 1), weight = noise(77, 1600, 0.05f),
                 bias = noise(1, 77, 1);
    *at(input, 0, 9000) = 500;
    const Tensor windows = tensor_view(input, 0, 220, 1600, 100);
    const Range parts[] = {{0, 1}, {71, 78}, {89, 220}};
    FOR_LEVELS (level)
        for (Precision precision = PRECISION_BF16; precision <= PRECISION_INT8; precision++) {
            use(level, precision, 1);
            const Tensor all = packed_product(linear(windows, weight, bias));
            for (int i = 0; i < COUNT_OF(parts); i++) {
                use(level, precision, 2 + i);
                const Tensor part = packed_product(linear(tensor_row_range(windows, parts[i]), weight, bias));
                cr_expect(have_same_bits(part, tensor_row_range(all, parts[i])), "%s, %s", cpu->description,
                          precision_name(precision));
            }
        }
}

static AttentionBackwardOp attend(Device *device, Tensor qkv, Tensor d_output, Tensor lengths) {
    const AttentionBackwardOp op = {.forward = {.output = noise(qkv.rows, d_output.cols, 0),
                                                .qkv = qkv,
                                                .log_sums = noise(2, qkv.rows, 0),
                                                .clips = 1,
                                                .heads = 2,
                                                .lengths = lengths},
                                    .d_qkv = noise(qkv.rows, qkv.cols, 0),
                                    .d_output = d_output};
    op_attention(device, &op.forward);
    op_attention_backward(device, &op);
    return op;
}

/* Keys near 300 would be rounded in steps of 2. The padding must not move their mean. */
Test(cpu_rounding, attention_in_bf16_ignores_what_all_keys_share) {
    enum { FRAMES = 130, LENGTH = 111, WIDTH = 48 };
    const Tensor qkv = noise(FRAMES, 3 * WIDTH, 1.5f), d_output = noise(FRAMES, WIDTH, 1);
    const Tensor lengths = tensor_at(&(int32_t){LENGTH}, TYPE_I32, 1, 1);
    for (int64_t frame = 0; frame < FRAMES; frame++)
        for (int64_t i = 0; i < WIDTH; i++)
            *at(qkv, frame, WIDTH + i) += frame < LENGTH ? 300 : -5000;
    const AttentionBackwardOp expected = attend(reference, qkv, d_output, lengths);
    FOR_LEVELS (level) {
        use(level, PRECISION_BF16, 2);
        const AttentionBackwardOp found = attend(cpu, qkv, d_output, lengths);
        const double error = error_of(found.forward.output, expected.forward.output);
        cr_expect(error > 1e-3 && error < 0.01, "%s: %g", cpu->description, error);
        cr_expect_lt(error_of(found.forward.log_sums, expected.forward.log_sums), 1e-4);
        cr_expect_lt(error_of(found.d_qkv, expected.d_qkv), 0.01);
    }
}
