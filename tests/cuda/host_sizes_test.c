/* Sizes past a warp, a block, a grid and 2³¹ elements. What is too large to compute is validated by the
 * stand-ins. */
#include "base/alloc.h"
#include "kernels/gpu_limits.h"
#include "kernels/op_tensors.h"
#include "src/selftest/mirror.h"
#include "tests/cuda/open_host_gpu.h"
#include "tests/reference/reference.h"
#include "tests/support/op_checks.h"

TestSuite(host_sizes, .init = enter_host_gpu_workspace, .fini = leave_workspace);

/* Fills the op's tensors, which are placeholders unless they hold integers, with noise. Then checks it
 * against the reference, and returns what it called. */
static HostGpuCounts expect_op_is_right(OpKind kind, AnyOp op, Device *device) {
    OpTensor tensors[MAX_OP_TENSORS];
    const int64_t count = list_op_tensors(kind, &op, tensors);
    Tensor memory[MAX_OP_TENSORS] = {0};
    for (int64_t i = 0; i < count; i++)
        if (tensors[i].tensor->data == PLACEHOLDER_ADDRESS)
            tensors[i].tensor->data =
                (memory[i] = noise_tensor(device, tensors[i].tensor->type, 1, tensors[i].extent)).data;
    Error error;
    device->planning = true;
    run_op(device, kind, &op);
    device->planning = false;
    cr_assert(device->runtime.commit_plans(device, &error), "%s", error.message);
    Device *reference = reference_open();
    OpFinding findings[OP_COUNT] = {0};
    device->poisons_scratch = true;
    *host_gpu_counts() = (HostGpuCounts){0};
    Mirror *mirror = mirror_start(device, reference);
    run_op(device, kind, &op);
    mirror_stop(mirror, findings);
    expect_findings_within_limit(device, "large sizes", findings);
    for (int64_t i = 0; i < count; i++)
        tensor_destroy(device, &memory[i]);
    device_close(reference);
    return *host_gpu_counts();
}

static Tensor bf16(int64_t rows, int64_t cols) {
    return tensor_placeholder(TYPE_BF16, rows, cols);
}

static Tensor fp32(int64_t rows, int64_t cols) {
    return tensor_placeholder(TYPE_F32, rows, cols);
}

/* Two groups of unlike sizes, the second of which starts at an address that cuDNN does not take. */
enum { MANY_CLIPS = MOST_FUSED_CLIPS + 5, FRAMES = 3, WIDTH = 8, ROWS = MANY_CLIPS * FRAMES };
#define MANY_SHORT_CLIPS                                                                                  \
    (AttentionOp) {                                                                                       \
        .output = bf16(ROWS, WIDTH), .qkv = bf16(ROWS, 3L * WIDTH), .log_sums = fp32(MANY_CLIPS, FRAMES), \
        .clips = MANY_CLIPS, .heads = 1                                                                   \
    }

Test(host_sizes, attention_takes_clips_in_groups) {
    Device *device = open_host_gpu(PRECISION_BF16, true);
    AttentionOp op = MANY_SHORT_CLIPS;
    cr_expect_eq(expect_op_is_right(OP_attention, (AnyOp){.attention = op}, device).graph_runs, 2);
    int32_t lengths[MANY_CLIPS];
    for (int clip = 0; clip < MANY_CLIPS; clip++)
        lengths[clip] = 1 + clip % FRAMES;
    op.lengths = tensor_holding(device, TYPE_I32, 1, MANY_CLIPS, lengths);
    cr_expect_eq(expect_op_is_right(OP_attention, (AnyOp){.attention = op}, device).graph_runs, 2);
    tensor_destroy(device, &op.lengths);
    device_close(device);
}

/* All clips are alike, so only dropout tells their outputs apart. */
Test(host_sizes, each_group_has_its_own_dropout) {
    Device *device = open_host_gpu(PRECISION_BF16, true);
    float *ones = NEW(float, 3L * ROWS * WIDTH);
    for (int64_t i = 0; i < 3L * ROWS * WIDTH; i++)
        ones[i] = 1;
    Tensor staged = tensor_holding(device, TYPE_F32, ROWS, 3L * WIDTH, ones);
    AttentionOp op = MANY_SHORT_CLIPS;
    op.output = tensor_holding(device, TYPE_BF16, ROWS, WIDTH, NULL);
    op.qkv = tensor_holding(device, TYPE_BF16, ROWS, 3L * WIDTH, NULL);
    op.log_sums = tensor_holding(device, TYPE_F32, MANY_CLIPS, FRAMES, NULL);
    op.dropout.probability = 0.5f;
    op_convert(device, &(ConvertOp){.output = op.qkv, .input = staged});
    Error error;
    device->planning = true;
    op_attention(device, &op);
    device->planning = false;
    cr_assert(device->runtime.commit_plans(device, &error));
    op_attention(device, &op);
    double *output = tensor_values(device, op.output);
    const int64_t group = fused_clips_at_once(&op, true) * FRAMES * WIDTH;
    cr_expect(!device->attention_path.unfused && relative_error(output, output + group, group / 2) > 0.3);
    free(output);
    free(ones);
    Tensor *all[] = {&staged, &op.output, &op.qkv, &op.log_sums};
    for (int64_t i = 0; i < COUNT_OF(all); i++)
        tensor_destroy(device, all[i]);
    device_close(device);
}

Test(host_sizes, the_first_convolution_and_products_take_more_clips_than_a_grid_has_room_for) {
    const int64_t clips = MOST_ALONG_Y_OR_Z + 2;
    Device *device = open_host_gpu(PRECISION_BF16, true);
    const WaveConvOp conv = {.output = bf16(2 * clips - 1, 8),
                             .wave = fp32(clips, 4),
                             .weight = fp32(8, 4),
                             .gain = fp32(1, 8),
                             .bias = fp32(1, 8),
                             .stride = 2,
                             .pitch = 2};
    expect_op_is_right(OP_wave_conv, (AnyOp){.wave_conv = conv}, device);
    const GemmOp product = {.c = fp32(2, 2),
                            .a = fp32(2, 2),
                            .b = fp32(2, 2),
                            .batches = clips,
                            .c_step = 4,
                            .a_step = 4,
                            .b_step = 4};
    cr_expect_eq(expect_op_is_right(OP_gemm, (AnyOp){.gemm = product}, device).products, 2);
    device_close(device);
}

/* Rows lie 2³⁰ elements apart, in memory of which only they are ever touched. */
Test(host_sizes, halves_of_a_product_make_the_whole) {
    enum { DEPTH = 3, COLS = 8, STRIDE = 1 << 30 };
    Device *device = open_host_gpu(PRECISION_BF16, true);
    Tensor near = noise_tensor(device, TYPE_BF16, DEPTH, COLS),
           results = tensor_holding(device, TYPE_F32, 2L * COLS, COLS, NULL);
    Tensor far = {device->runtime.allocate(device, 2L * DEPTH * STRIDE), TYPE_BF16, DEPTH, COLS, STRIDE};
    for (int64_t row = 0; row < DEPTH; row++)
        op_convert(device,
                   &(ConvertOp){.output = tensor_rows(far, row, 1), .input = tensor_rows(near, row, 1)});
    for (int64_t sums_rows = 0; sums_rows < 2; sums_rows++) {
        const int64_t side = sums_rows ? COLS : DEPTH;
        *host_gpu_counts() = (HostGpuCounts){0};
        op_zero(device, &(ZeroOp){.output = results});
        for (int64_t i = 0; i < 2; i++)
            op_gemm(device, &(GemmOp){.c = tensor_view(results, i * COLS * COLS, side, side, COLS),
                                      .a = i ? far : near,
                                      .b = near,
                                      .transpose_a = sums_rows,
                                      .transpose_b = !sums_rows});
        double *values = tensor_values(device, results);
        cr_expect_eq(host_gpu_counts()->products, 3);
        cr_expect_lt(relative_error(values + (int64_t)COLS * COLS, values, (int64_t)COLS * COLS), 1e-6);
        free(values);
    }
    tensor_destroy(device, &near);
    tensor_destroy(device, &far);
    tensor_destroy(device, &results);
    device_close(device);
}

Test(host_sizes, ctc_takes_more_states_than_shared_memory_holds) {
    Device *device = open_host_gpu(PRECISION_FP32, true);
    expect_ctc_is_right(device, CTC_PAST_SHARED_MEMORY);
    device_close(device);
}

/* Rows of whole chunks that start in the middle of one. */
Test(host_sizes, a_view_need_not_be_aligned) {
    Device *device = open_host_gpu(PRECISION_BF16, true);
    Tensor memory = noise_tensor(device, TYPE_BF16, 3, 36);
    const Tensor view = tensor_view(memory, 36, 9, 8, 8);
    expect_op_is_right(OP_convert, (AnyOp){.convert = {.output = fp32(9, 8), .input = view}}, device);
    expect_op_is_right(OP_gelu, (AnyOp){.gelu = {.output = view, .input = bf16(9, 8)}}, device);
    tensor_destroy(device, &memory);
    device_close(device);
}

Test(host_sizes, a_few_wrong_rows_do_not_hide_among_many) {
    enum { MANY = 200000, COLS = 4 };
    double *expected = NEW(double, (int64_t)MANY *COLS), *found = NEW(double, (int64_t)MANY *COLS);
    for (int64_t i = 0; i < (int64_t)MANY * COLS; i++)
        found[i] = 1.004 * (expected[i] = 1 + i % 3);
    cr_expect_lt(error_of_rows(found, expected, (int64_t)MANY * COLS, COLS), op_error_limit(PRECISION_BF16));
    memset(found + 5000L * COLS, 0, sizeof(double[COLS]));
    cr_expect_lt(relative_error(found, expected, (int64_t)MANY * COLS), op_error_limit(PRECISION_BF16));
    cr_expect_gt(error_of_rows(found, expected, (int64_t)MANY * COLS, COLS), op_error_limit(PRECISION_BF16));
    free(expected);
    free(found);
}

/* One update of a recipe. Anything that the card or a library would not take aborts it. */
static void validate(const char *recipe, const char *settings) {
    must_run("HOST_GPU_DRY=1 HOST_GPU_MIB=800000 w2v-train '%s/configs/%s.ini' data.train=unused "
             "data.batches_per_update=1 run.tuning_time=0 model.encoder_layers=1 --bench %s",
             SOURCE_DIR, recipe, settings);
    expect_printed_once("attention: cuDNN\n");
    expect_not_printed("refuses");
}

Test(host_sizes, operands_may_pass_two_billion_elements) {
    validate("base", "data.batch_seconds=3000");
    validate("large", "data.batch_seconds=1400 data.batches_per_update=2");
}

Test(host_sizes, many_long_clips_stay_fused) {
    validate("finetune", "data.max_seconds=40 data.batch_seconds=1800");
}

Test(host_sizes, a_micro_batch_may_have_any_number_of_clips) {
#define TINY_CLIPS " data.min_seconds=0.1 data.max_seconds=0.1 objective.mask_length=1 "
    validate("base", TINY_CLIPS "data.batch_seconds=600");
    validate("base", TINY_CLIPS "data.batch_seconds=7000");
    validate("large", TINY_CLIPS "data.batch_seconds=7000");
}
