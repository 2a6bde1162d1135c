/* Muon, with the host playing the GPU. */
#include "tests/cuda/open_host_gpu.h"
#include "tests/reference/reference.h"
#include "tests/support/muon_checks.h"
#include "tests/support/op_checks.h"

TestSuite(host_muon, .init = enter_host_gpu_workspace, .fini = leave_workspace);

#define MUON TRAIN_SMALL " optimizer.type=muon optimizer.clip_norm=0.1"

Test(host_muon, a_step_follows_the_formula) {
    expect_muon_follows_its_formula(open_host_gpu(PRECISION_FP32, true), 1e-4);
    expect_muon_follows_its_formula(open_host_gpu(PRECISION_BF16, true), 0.1);
}

Test(host_muon, a_gradient_that_is_not_finite_changes_nothing) {
    expect_muon_skips_a_bad_gradient(open_host_gpu(PRECISION_BF16, true));
}

Test(host_muon, a_matrix_may_have_more_partial_sums_than_a_block_has_threads) {
    enum { LENGTH = 600000 };
    Device *device = open_host_gpu(PRECISION_FP32, true), *reference = reference_open();
    NesterovOp op = {.direction = tensor_holding(device, TYPE_F32, 1, LENGTH, NULL),
                     .gradients = noise_tensor(device, TYPE_F32, 1, LENGTH),
                     .momenta = noise_tensor(device, TYPE_F32, 1, LENGTH),
                     .totals = tensor_holding(device, TYPE_F64, 1, OPTIMIZER_TOTALS, (double[]){1, 1}),
                     .beta = 0.9f};
    device->planning = true;
    op_nesterov(device, &op);
    device->planning = false;
    Error error;
    cr_assert(device->runtime.commit_plans(device, &error));
    OpFinding findings[OP_COUNT] = {0};
    Mirror *mirror = mirror_start(device, reference);
    op_nesterov(device, &op);
    mirror_stop(mirror, findings);
    expect_findings_within_limit(device, "a large matrix", findings);
    tensor_destroy(device, &op.direction);
    tensor_destroy(device, &op.gradients);
    tensor_destroy(device, &op.momenta);
    tensor_destroy(device, &op.totals);
    device_close(reference);
    device_close(device);
}

/* The bits of HOST_GPU_EAGER are for the compute, the copy and the reduce stream. */
Test(host_muon, a_resume_gives_the_same_bytes_under_any_schedule) {
    for (int ranks = 1; ranks <= 3; ranks++) {
        must_run("rm -rf eager; HOST_GPU_EAGER=7 ranks %d " MUON " run.dir=eager run.save_interval_updates=2",
                 ranks);
        must_run("rm -rf run; HOST_GPU_EAGER=%d ranks %d " MUON
                 " run.resume_from=eager/checkpoints/000002 run.shard_optimizer=true",
                 (const int[]){0, 1, 4}[ranks - 1], ranks);
        expect_printed_once("resume   after update 2");
        expect_same_weights("eager", "run");
        must_run("cmp {eager,run}/checkpoints/last/optimizer.safetensors");
    }
}

Test(host_muon, it_is_the_same_experiment_as_on_the_cpu) {
#define IN_FP32 MUON " run.precision=fp32"
    must_run(IN_FP32 " run.device=cpu run.dir=start run.stop_after=1 && " IN_FP32
                     " run.device=cpu run.dir=cpu");
    for (int ranks = 1; ranks <= 3; ranks++) {
        must_run("rm -rf run; ranks %d " IN_FP32, ranks);
        const double distance = run_distance("run", "cpu");
        cr_expect_lt(distance, 1e-3, "%d ranks differ by %g", ranks, distance);
    }
}

/* With so little audio, the step needs more working memory than a pass. */
Test(host_muon, the_plan_for_a_card_is_what_gets_allocated) {
#define BASE                                                                                               \
    " '" SOURCE_DIR "/configs/base.ini' optimizer.type=muon data.batches_per_update=2 data.max_seconds=2 " \
    "data.batch_seconds=2"
    setenv("HOST_GPU_DRY", "1", 1);
    must_run("w2v-train --dry-run --json --gpus 2 --gpu-memory 80" BASE);
    const double planned = printed_number("device_memory_mib");
    must_run("ranks 2 w2v-train --bench" BASE);
    cr_expect_float_eq(printed_number("peak_memory_mib"), planned, 0.05 * planned);
}
