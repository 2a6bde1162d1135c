/* The CUDA back end's ops, run on the host. */
#include "tests/cuda/open_host_gpu.h"
#include "tests/support/op_checks.h"
#include "tests/support/replay.h"

Test(host_ops, match_the_references_in_fp32) {
    expect_ops_match_references(open_host_gpu(PRECISION_FP32, true));
}

Test(host_ops, match_the_references_in_bf16_with_threads_reversed) {
    setenv("HOST_GPU_REVERSED", "1", 1);
    expect_ops_match_references(open_host_gpu(PRECISION_BF16, false));
}

Test(host_ops, replay_the_fixtures_in_fp32) {
    setenv("HOST_GPU_REVERSED", "1", 1);
    expect_fixtures_replay(open_host_gpu(PRECISION_FP32, true));
}

Test(host_ops, replay_the_fixtures_in_bf16) {
    expect_fixtures_replay(open_host_gpu(PRECISION_BF16, true));
}

/* One after the other, which is quicker. */
Test(host_ops, ctc_takes_a_minute_and_5000_classes) {
    Device *device = open_host_gpu(PRECISION_FP32, true);
    expect_ctc_is_right(device, (CtcSizes){1, CTC_OF_A_MINUTE.frames, 32, CTC_OF_A_MINUTE.labels});
    expect_ctc_is_right(device, (CtcSizes){2, 40, CTC_OF_A_MINUTE.classes, 12});
    device_close(device);
}

/* The stand-in runs one block after another, so it cannot show the race itself. */
Test(host_ops, sums_into_one_gradient_take_turns_and_others_share_a_launch) {
    Device *device = open_host_gpu(PRECISION_BF16, true);
    Tensor input = noise_tensor(device, TYPE_BF16, 5, 8), sums = tensor_holding(device, TYPE_F32, 3, 8, NULL);
    for (int64_t step = 0; step < 2; step++) {
        *host_gpu_counts() = (HostGpuCounts){0};
        for (int64_t i = 0; i < 3; i++)
            op_column_sums(device, &(ColumnSumsOp){.sums = tensor_rows(sums, i * step, 1), .input = input});
        device->runtime.finish(device, STREAM_COMPUTE);
        cr_expect_eq(host_gpu_counts()->launches, step == 0 ? 6 : 4);
    }
    tensor_destroy(device, &input);
    tensor_destroy(device, &sums);
    device_close(device);
}

/* As the all-reduce does. */
Test(host_ops, another_stream_finds_the_sums_finished_after_an_event) {
    Device *device = open_host_gpu(PRECISION_FP32, true);
    const Runtime *runtime = &device->runtime;
    Tensor input = tensor_holding(device, TYPE_F32, 2, 1, (float[]){1, 2}),
           sum = tensor_holding(device, TYPE_F32, 1, 1, NULL);
    Event *summed = runtime->create_event(device);
    op_column_sums(device, &(ColumnSumsOp){.sums = sum, .input = input});
    runtime->record(device, STREAM_COMPUTE, summed);
    runtime->stream_wait(device, STREAM_REDUCE, summed);
    float found;
    runtime->download(device, STREAM_REDUCE, &found, sum.data, sizeof found);
    runtime->finish(device, STREAM_REDUCE);
    cr_expect_eq(found, 3);
    runtime->destroy_event(device, summed);
    tensor_destroy(device, &input);
    tensor_destroy(device, &sum);
    device_close(device);
}

/* In fp32, where the stand-in's split sums show. */
Test(host_ops, kept_features_do_not_depend_on_their_group) {
    const Case test = {
        "",
        "objective.type=ctc model.feature_grad_mult=0 model.conv_dim=16 model.encoder_layers=1 "
        "model.encoder_embed_dim=16 model.encoder_attention_heads=1 model.conv_pos_groups=1",
        7, 1200, .classes = 5};
    Device *device = open_host_gpu(PRECISION_FP32, true);
    Settings settings;
    case_settings(&test, device, &settings);
    cr_expect_eq(kept_features_error(&test, &settings, device), 0);
    device_close(device);
}
