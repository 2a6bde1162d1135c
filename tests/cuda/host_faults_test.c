/* When a card or one of NVIDIA's libraries misbehaves, the user hears of it, and has a way on. */
#include "tests/cuda/open_host_gpu.h"
#include "tests/support/programs.h"

#define IDLE_CARD "warning: THE GPU IS NOT USED"
#define UNUSABLE_CARD "error: there is a GPU, but it cannot be used"
#define ONE_UPDATE TRAIN_SMALL " run.stop_after=1"
#define WITH_DRIVER "env -u W2V_CUDA_MODULE LD_LIBRARY_PATH='" BUILD_DIR "/tests/cuda/broken-driver' "

TestSuite(host_faults, .init = enter_host_gpu_workspace, .fini = leave_workspace);

Test(host_faults, without_a_card_auto_says_why_and_cuda_is_refused) {
    must_run("HOST_GPU_COUNT=0 " ONE_UPDATE " run.device=auto");
    expect_printed("device   CPU (");
    expect_printed(": CUDA finds no GPU");
    expect_not_printed(IDLE_CARD);
    expect_status(2, "HOST_GPU_COUNT=0 ranks 2 " TRAIN_SMALL);
    expect_printed_once("run.device is cuda, but there is no usable GPU: CUDA finds no GPU");
    expect_status(2, "HOST_GPU_COUNT=0 w2v-train --selftest");
    expect_printed_once("there is no usable GPU to test: CUDA finds no GPU");
    expect_status(2, "W2V_CUDA_MODULE=/absent.so " TRAIN_SMALL);
    expect_printed("cannot be loaded");
}

Test(host_faults, a_card_that_cannot_be_used_stops_training_but_not_evaluation) {
    const char *const cases[][2] = {{"HOST_GPU_ARCH=61", "no kernels for"},
                                    {"HOST_GPU_FAULT=busy", "CUDA cannot open it"},
                                    {"HOST_GPU_FAULT=no-cublas", "cuBLASLt cannot start"},
                                    {"HOST_GPU_MIB=1", "memory is already full"},
                                    {"HOST_GPU_MIB=33", "memory is already full"},
                                    {"W2V_CUDA_MODULE=/absent.so", "cannot be loaded"}};
    must_run("HOST_GPU_ARCH=61 " ONE_UPDATE " run.device=cpu run.dir=model");
    for (int64_t i = 0; i < COUNT_OF(cases); i++) {
        expect_status(2, "%s " ONE_UPDATE " run.device=auto", cases[i][0]);
        expect_printed_once(UNUSABLE_CARD);
        expect_printed_once(cases[i][1]);
        expect_printed_once("set run.device=cpu");
        must_run("test ! -e run && %s w2v-eval model 2>&1 >/dev/null", cases[i][0]);
        expect_printed_once(IDLE_CARD);
        expect_printed_once(cases[i][1]);
    }
    must_run("HOST_GPU_ARCH=61 w2v-eval model --device cpu");
    expect_not_printed(IDLE_CARD);
    must_run("HOST_GPU_ARCH=61 " ONE_UPDATE " run.device=auto --dry-run");
    expect_printed_once("this would be refused: there is a GPU");
    expect_status(2, "ranks 2 bash -c 'HOST_GPU_COUNT=$OMPI_COMM_WORLD_RANK exec \"$@\"' - " ONE_UPDATE
                     " run.device=auto");
    expect_printed_once(UNUSABLE_CARD);
}

Test(host_faults, the_demo_goes_on_with_the_cpu) {
    setenv("ASAN_OPTIONS", "abort_on_error=1:detect_leaks=0",
           1); /* as tests/support/ranks does: Open MPI leaks */
    must_run("HOST_GPU_ARCH=61 W2V_DEMO_PROGRAMS='" BUILD_DIR "' '" SOURCE_DIR
             "/scripts/run-demo' audio run.stop_after=1 "
             "data.min_seconds=0.3 data.valid_fraction=0.2 data.batch_seconds=8");
    expect_printed_once("The demo goes on with the CPU");
    expect_printed_once("stopped after update 1");
}

Test(host_faults, the_driver_decides_whether_there_is_a_card) {
    expect_status(2, WITH_DRIVER "DRIVER_STATUS=0 " ONE_UPDATE " run.device=auto");
    expect_printed_once(UNUSABLE_CARD);
    expect_status(2, WITH_DRIVER "DRIVER_STATUS=803 " ONE_UPDATE " run.device=auto");
    expect_printed_once(UNUSABLE_CARD);
    must_run(WITH_DRIVER "DRIVER_STATUS=100 " ONE_UPDATE " run.device=auto");
    expect_not_printed(IDLE_CARD);
}

#ifdef REAL_GPU_TEST
Test(host_faults, the_tests_for_a_real_gpu_fail_on_a_broken_one) {
#define RUN_SUITE "-u BXFI_MAP '" REAL_GPU_TEST "' --verbose --filter 'real_gpu/resume*'"
    cr_expect_neq(shell("DRIVER_STATUS=0 LD_LIBRARY_PATH='" BUILD_DIR "/tests/cuda/broken-driver' env -u "
                        "W2V_CUDA_MODULE " RUN_SUITE)
                      .status,
                  0);
    expect_printed("Failing: 1");
    expect_not_printed("skipped: no NVIDIA card");
}
#endif

Test(host_faults, older_cards_run_in_fp32_or_are_refused_by_name) {
    must_run("HOST_GPU_ARCH=75 " ONE_UPDATE);
    expect_printed("(sm_75, 81920 MiB), fp32");
    expect_status(2, "HOST_GPU_ARCH=75 " TRAIN_SMALL " run.precision=bf16");
    expect_printed("the host stand-in for a GPU has no bf16");
    expect_status(2, "HOST_GPU_ARCH=61 " TRAIN_SMALL);
    expect_printed("no kernels for the host stand-in for a GPU (compute capability 6.1)");
}

Test(host_faults, a_failure_of_cudnn_names_the_setting_that_goes_on) {
    expect_status(1, "HOST_GPU_FAULT=attention " ONE_UPDATE);
    expect_printed_once("set run.cudnn=conv");
    must_run("HOST_GPU_FAULT=attention " ONE_UPDATE " run.cudnn=conv");
    expect_status(1, "HOST_GPU_FAULT=conv w2v-eval run");
    expect_printed_once("--cudnn attention");
    must_run("HOST_GPU_FAULT=conv w2v-eval run --cudnn attention");
    must_run("HOST_GPU_FAULT=no-cudnn " TRAIN_SMALL " run.stop_after=2 run.cudnn=none");
}

Test(host_faults, a_refused_product_is_tried_again) {
#define TWO_UPDATES TRAIN_SMALL " run.precision=fp32 run.stop_after=2"
    must_run(ONE_UPDATE " run.dir=start && " TWO_UPDATES " run.dir=plain");
    must_run("HOST_GPU_FAULT=first-algorithm " TWO_UPDATES);
    expect_not_printed("refuses");
    expect_same_weights("run", "plain");
    must_run("HOST_GPU_FAULT=every-algorithm " TWO_UPDATES " run.dir=own");
    expect_printed_once("cuBLASLt 130100 refuses a matrix multiplication");
    cr_expect(weight_distance("own/checkpoints/last", "plain/checkpoints/last", "start/checkpoints/last") <
              1e-3);
    expect_status(1, "HOST_GPU_FAULT=matmul " TWO_UPDATES " run.dir=failed");
    expect_printed_once("cublasLtMatmul: refused. This is cuBLASLt 130100");
}

Test(host_faults, a_failed_kernel_ends_the_job) {
    expect_status(1, "HOST_GPU_FAULT=kernel " ONE_UPDATE);
    expect_printed_once("the GPU failed: illegal address");
}

Test(host_faults, cards_that_are_hidden_from_each_other_get_a_hint) {
    expect_status(1, "HOST_GPU_FAULT=hidden-peers ranks 2 " ONE_UPDATE);
    expect_printed("connecting the ranks: unhandled cuda error");
    expect_printed("--gpus-per-task");
    expect_status(2, "HOST_GPU_FAULT=no-network ranks 2 " ONE_UPDATE);
    expect_printed_once("NCCL: starting");
    expect_not_printed("--gpus-per-task");
}

Test(host_faults, a_dead_or_stalled_peer_ends_the_job) {
    expect_status(1, "HOST_GPU_FAULT=peer ranks 2 " TRAIN_SMALL " optimizer.max_update=30");
    expect_printed("NCCL: all-reduce: a peer has failed");
    expect_printed("the communicator was aborted");
    expect_not_printed("--gpus-per-task");
    expect_status(1, "HOST_GPU_FAULT=hang ranks 2 " TRAIN_SMALL " optimizer.max_update=30 run.timeout=3");
    expect_printed("run.timeout");
}

/* A benchmark has no watchdog, so these are the back end's own limits. */
#define BENCH "w2v-train --bench micro.ini run.device=cuda run.timeout=1"

Test(host_faults, a_wait_for_the_gpu_or_for_nccl_has_a_limit) {
    expect_status(1, "HOST_GPU_DRY=1 HOST_GPU_FAULT=hang ranks 2 " BENCH);
    expect_printed("the GPU has not finished its work within run.timeout");
    expect_status(1, "HOST_GPU_DRY=1 HOST_GPU_FAULT=no-answer ranks 2 " BENCH);
    expect_printed("connecting the ranks takes over 1 s");
}

Test(host_faults, time_spent_suspended_does_not_count) {
    _Static_assert(SUSPENSION_MILLISECONDS > 1000, "it must outlast the timeout");
    must_run("HOST_GPU_DRY=1 HOST_GPU_FAULT=suspended ranks 2 " BENCH " data.batches_per_update=2");
}
