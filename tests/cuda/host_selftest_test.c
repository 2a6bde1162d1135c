/* w2v-train --selftest passes on a sound GPU, and fails on each kind of unsound one. */
#include "tests/cuda/open_host_gpu.h"
#include "tests/support/programs.h"

#define SELFTEST "w2v-train --selftest=quick"
#define SQUEEZED " | tr -s ' '"

TestSuite(host_selftest, .init = enter_host_gpu_workspace, .fini = leave_workspace);

Test(host_selftest, passes_and_says_which_kernels_it_checked) {
    unsetenv("W2V_SELFTEST");
    expect_status(2, "HOST_GPU_FAULT=wrong-kernel " TRAIN_SMALL);
    must_run("set -o pipefail; " SELFTEST SQUEEZED);
    cr_expect_eq(times_printed("NCCL exchanges with itself 0.00e+00"), 2);
    expect_printed("CTC, joined kept features 0.00e+00 limit 0.0e+00 ok");
    expect_printed("bf16");
    expect_printed("fp32");
    expect_printed_once("attention with dropout kernels cuDNN\n");
    expect_printed_once("BASE style positional convolution cuDNN\n");
    expect_printed("all checks passed");

    /* That has replaced the refusal. The sums between ranks are checked at every start. */
    must_run(TRAIN_SMALL " run.stop_after=1");
    expect_printed_once("selftest passed at this GPU's first use");
    expect_status(2, "HOST_GPU_COUNT=1 HOST_GPU_FAULT=wrong-sums ranks 2 bash -c "
                     "'NCCL_HOSTID=$OMPI_COMM_WORLD_RANK exec \"$@\"' - " TRAIN_SMALL);
    expect_printed_once("NCCL gives wrong sums between the ranks");
}

Test(host_selftest, fails_if_any_engine_is_missing) {
    expect_status(1, "set -o pipefail; HOST_GPU_FAULT=no-backward " SELFTEST " run.precision=bf16" SQUEEZED);
    expect_printed_once("6 checks FAILED");
    expect_printed_once("attention with dropout kernels separate GEMMs: cuDNN has no suitable engine");
    expect_printed_once("BASE style positional convolution partly cuDNN");
}

/* The two faults are independent, and one run of the self-test serves both. */
Test(host_selftest, finds_biased_dropout_and_sums_that_do_not_repeat) {
    expect_status(1, "set -o pipefail; NCCL_NVLS_ENABLE=1 HOST_GPU_FAULT=coarse-dropout ranks 2 " SELFTEST
                     " run.precision=bf16" SQUEEZED);
    expect_printed("limit 8.2e-03 FAILED");
    expect_printed("all-reduce in fp32 sums 0.00e+00 limit 0.0e+00 ok");
    expect_printed("all-reduce in bf16 sums 0.00e+00 limit 0.0e+00 ok");
    expect_printed("all-reduce in fp32 deterministic 1.00e+00 limit 0.0e+00 FAILED");
}
