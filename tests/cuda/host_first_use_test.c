/* A GPU is tested at its first use, and the verdict is kept. */
#include "tests/cuda/open_host_gpu.h"

#define TESTS_NOW "the quick self-test runs first"
#define ONE_UPDATE TRAIN_SMALL " run.stop_after=1"

static void start(void) {
    enter_host_gpu_workspace();
    unsetenv("W2V_SELFTEST");
}

TestSuite(host_first_use, .init = start, .fini = leave_workspace);

Test(host_first_use, a_sound_gpu_is_tested_once_for_both_programs_and_again_when_a_library_changes) {
    must_run(ONE_UPDATE " run.device=cpu && w2v-eval run");
    expect_printed_once(TESTS_NOW);
    expect_printed_once("selftest passed in ");
    must_run(TRAIN_SMALL);
    expect_not_printed(TESTS_NOW);
    expect_printed_once("selftest passed at this GPU's first use");
    expect_printed_once("attention: cuDNN\n");
    expect_status(2, "HOST_GPU_CUDNN=92000 HOST_GPU_FAULT=wrong-kernel " ONE_UPDATE " run.dir=newer");
    expect_printed_once(TESTS_NOW);

    /* The second card is new. */
    expect_status(2, "HOST_GPU_FAULT=wrong-kernel ranks 2 " ONE_UPDATE " run.dir=two");
    expect_printed_once("the GPU of rank 1");
}

Test(host_first_use, wrong_attention_is_left_out) {
    setenv("HOST_GPU_FAULT", "wrong-attention", 1);
    must_run(TRAIN_SMALL);
    expect_printed_once(
        "cuDNN has failed the self-test: attention, no dropout (output and gradients) is off by");
    expect_printed_once("goes on without it for attention, which");
    expect_printed_once("attention: separate GEMMs, which is slower: cuDNN failed the self-test");
    expect_printed_once("positional convolution: cuDNN\n");
    must_run("w2v-eval run");
    expect_not_printed(TESTS_NOW);
    expect_printed_once("goes on without it for attention, which");
    must_run("HOST_GPU_FAULT= W2V_SELFTEST=off " TRAIN_SMALL " run.dir=asked run.cudnn=conv");
    expect_printed_once("selftest NOT RUN");
    expect_same_weights("run", "asked");
}

Test(host_first_use, a_wrong_convolution_is_left_out) {
    must_run("HOST_GPU_FAULT=wrong-conv " ONE_UPDATE);
    expect_printed_once("goes on without it for the positional convolution, which");
    expect_printed_once("attention: cuDNN\n");
    expect_printed_once(
        "positional convolution: separate GEMMs, which is slower: cuDNN failed the self-test");
}

Test(host_first_use, a_cudnn_that_does_not_start_is_left_out) {
    must_run("HOST_GPU_FAULT=no-cudnn " ONE_UPDATE);
    expect_printed_once("cuDNN has failed the self-test: cuDNN cannot start");
    expect_printed_once("goes on without it for attention and the positional convolution");
}

Test(host_first_use, wrong_kernels_of_ours_are_refused_by_every_command) {
    must_run(ONE_UPDATE " run.device=cpu run.dir=model");
    setenv("HOST_GPU_FAULT", "wrong-kernel", 1);
    const char *const commands[] = {TRAIN_SMALL " run.device=auto", TRAIN_SMALL " --bench", "w2v-eval model",
                                    "w2v-eval features model --data audio --out features"};
    for (int i = 0; i < 4; i++) {
        expect_status(2, "%s", commands[i]);
        cr_expect_eq(times_printed(TESTS_NOW), i == 0);
        expect_printed_once("has FAILED the self-test in bf16");
        expect_printed_once("run.device=cpu");
    }
    must_run(TRAIN_SMALL " --dry-run && test ! -e run");
    expect_printed_once("this would be refused: the GPU of rank 0");
    expect_not_printed("selftest passed");
    expect_status(2, "HOST_GPU_FAULT=matmul " TRAIN_SMALL " run.precision=fp32");
    expect_printed_once("FAILED the self-test in fp32, and would give wrong results: cublasLtMatmul");
}
