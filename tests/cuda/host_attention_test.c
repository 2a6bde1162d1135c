/* What attention computes in each of its forms, and the ops that fill a short batch up for cuDNN. */
#include "base/alloc.h"
#include "src/selftest/mirror.h"
#include "tests/cuda/open_host_gpu.h"
#include "tests/reference/reference.h"
#include "tests/support/op_checks.h"

typedef enum { FUSED = 1, UNFUSED = 2 } Paths;

static void check(GpuOptions options, float dropout, Paths expected) {
    Device *device = open_host_gpu_with(options);
    expect_attention_is_right(device, dropout);
    cr_expect_eq(FUSED * device->attention_path.fused + UNFUSED * device->attention_path.unfused, expected);
    device_close(device);
}

Test(host_attention, fused) {
    check((GpuOptions){.deterministic = true}, 0.1f, FUSED);
}

Test(host_attention, fused_with_atomics) {
    setenv("HOST_GPU_REVERSED", "1", 1);
    check((GpuOptions){.deterministic = false}, 0.1f, FUSED);
    cr_expect_eq(host_gpu_counts()->nondeterministic_runs > 0, true);
}

Test(host_attention, fused_by_a_cudnn_that_needs_a_second_mask_and_a_cleared_workspace) {
    setenv("HOST_GPU_CUDNN", "90800", 1);
    check((GpuOptions){.deterministic = true}, 0, FUSED);
}

Test(host_attention, unfused_in_bf16) {
    check((GpuOptions){.cudnn = USE_CUDNN_NONE}, 0.1f, UNFUSED);
}

Test(host_attention, unfused_in_fp32) {
    setenv("HOST_GPU_REVERSED", "1", 1);
    check((GpuOptions){.precision = PRECISION_FP32}, 0.1f, UNFUSED);
}

/* There, cuBLAS also reads past the last head. */
Test(host_attention, fused_forward_and_unfused_backward_on_sm_120) {
    setenv("HOST_GPU_ARCH", "120", 1);
    check((GpuOptions){.deterministic = true}, 0, FUSED | UNFUSED);
}

/* ---- Fewer clips than were planned ---- */

/* The frames are as many as sm_90 pads in training. */
enum { WIDTH = 16, HEADS = 2, TAPS = 6, FRAMES = 64, MOST_CLIPS = 3, ROWS = MOST_CLIPS * FRAMES };

typedef struct {
    Tensor qkv, output, log_sums, input, weight, bias, lengths;
} Tensors;

static void run_ops(Device *device, const Tensors *t, int64_t clips) {
    const Tensor output = tensor_rows(t->output, 0, clips * FRAMES);
    op_attention(device, &(AttentionOp){.output = output,
                                        .qkv = tensor_rows(t->qkv, 0, output.rows),
                                        .log_sums = tensor_rows(t->log_sums, 0, clips * HEADS),
                                        .clips = clips,
                                        .heads = HEADS,
                                        .lengths = tensor_cols(t->lengths, 0, clips),
                                        .most_clips = MOST_CLIPS});
    op_group_conv(device, &(GroupConvOp){.output = output,
                                         .input = tensor_rows(t->input, 0, output.rows),
                                         .weight = t->weight,
                                         .bias = t->bias,
                                         .clips = clips,
                                         .groups = 2,
                                         .taps = TAPS,
                                         .most_clips = MOST_CLIPS});
}

Test(host_attention, planning_a_full_batch_fuses_every_smaller_one) {
    Device *device = open_host_gpu(PRECISION_BF16, true), *reference = reference_open();
    Tensors t = {.qkv = noise_tensor(device, TYPE_BF16, ROWS, (int64_t)3 * WIDTH),
                 .output = noise_tensor(device, TYPE_BF16, ROWS, WIDTH),
                 .log_sums = noise_tensor(device, TYPE_F32, (int64_t)MOST_CLIPS * HEADS, FRAMES),
                 .input = noise_tensor(device, TYPE_BF16, ROWS, WIDTH),
                 .weight = noise_tensor(device, TYPE_BF16, WIDTH, TAPS * WIDTH / 2),
                 .bias = noise_tensor(device, TYPE_F32, 1, WIDTH),
                 .lengths = tensor_holding(device, TYPE_I32, 1, MOST_CLIPS, (int32_t[]){50, 1, FRAMES})};
    Error error;
    device->planning = true;
    run_ops(device, &t, MOST_CLIPS);
    device->planning = false;
    cr_assert(device->runtime.commit_plans(device, &error));
    cr_expect_eq(host_gpu_counts()->plans_built, 2);

    *host_gpu_counts() = (HostGpuCounts){0};
    device->poisons_scratch = true;
    OpFinding findings[OP_COUNT] = {0};
    Mirror *mirror = mirror_start(device, reference);
    for (int64_t clips = 1; clips <= MOST_CLIPS; clips++)
        run_ops(device, &t, clips);
    mirror_stop(mirror, findings);
    expect_findings_within_limit(device, "short batches", findings);
    cr_expect_eq(host_gpu_counts()->graph_runs, 2 * MOST_CLIPS);
    cr_expect_eq(host_gpu_counts()->products + host_gpu_counts()->plans_built, 0);

    Tensor *all[] = {&t.qkv, &t.output, &t.log_sums, &t.input, &t.weight, &t.bias, &t.lengths};
    for (int64_t i = 0; i < COUNT_OF(all); i++)
        tensor_destroy(device, all[i]);
    device_close(reference);
    device_close(device);
}
