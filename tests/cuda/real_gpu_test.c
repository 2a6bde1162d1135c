/* On a real GPU. Without one, CTest reports these as skipped; a card that cannot be used fails them. */
#include "tests/support/joining.h"
#include "tests/support/programs.h"
#include "tests/support/queued_model.h"
#include "tests/support/replay.h"

#include "kernels/gpu_module.h"

#include <stdlib.h>

static void start(void) {
    enter_workspace();
    if (!gpu_is_present()) {
        cr_log_warn("skipped: no NVIDIA card");
        leave_workspace();
        cr_skip_test();
    }
}

TestSuite(real_gpu, .init = start, .fini = leave_workspace);

Test(real_gpu, the_selftest_passes) {
    must_run("w2v-train --selftest");
}

static Device *open_gpu(Precision precision) {
    setenv("W2V_CUDA_MODULE", BUILD_DIR "/libw2v-cuda.so", 1);
    Error error;
    Device *device = gpu_open((GpuOptions){.precision = precision}, &error);
    cr_assert(device, "%s", error.message);
    return device;
}

Test(real_gpu, the_fixtures_replay) {
    expect_fixtures_replay(open_gpu(PRECISION_FP32));
}

Test(real_gpu, the_ctc_fixtures_replay) {
    expect_ctc_fixtures_replay(open_gpu(PRECISION_FP32));
    expect_ctc_fixtures_replay(open_gpu(PRECISION_AUTO));
}

Test(real_gpu, joining_changes_gradients_only_by_rounding) {
    expect_joined_gradients_agree(open_gpu(PRECISION_FP32), 1e-4);
}

Test(real_gpu, a_clip_gets_the_same_bits_in_any_batch) {
    expect_bits_whatever_the_batch(open_gpu(PRECISION_FP32));
    expect_bits_whatever_the_batch(open_gpu(PRECISION_AUTO));
}

Test(real_gpu, resume_is_exact) {
    must_run("w2v-train micro.ini run.device=cuda run.dir=whole");
    must_run("w2v-train micro.ini run.device=cuda run.stop_after=10 && w2v-train micro.ini run.device=cuda");
    expect_same_weights("whole", "run");
}
