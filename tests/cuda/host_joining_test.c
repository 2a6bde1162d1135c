/* run.batches_per_pass, with the host playing the GPU. */
#include "tests/cuda/open_host_gpu.h"
#include "tests/support/joining.h"

static void start(void) {
    enter_host_gpu_workspace();
    write_joining_configs();
}

TestSuite(host_joining, .init = start, .fini = leave_workspace);

Test(host_joining, changes_gradients_only_by_rounding_in_fp32) {
    expect_joined_gradients_agree(open_host_gpu(PRECISION_FP32, true), 1e-5);
}

/* Here cuDNN draws the masks of attention. */
Test(host_joining, changes_gradients_only_by_rounding_in_bf16) {
    setenv("HOST_GPU_REVERSED", "1", 1);
    expect_joined_gradients_agree(open_host_gpu(PRECISION_BF16, true), 1e-3);
}

Test(host_joining, changes_no_run_of_pretraining) {
    expect_joined_runs_agree("w2v-train pretrain.ini run.device=cuda run.precision=fp32");
}

Test(host_joining, changes_no_run_of_fine_tuning) {
    expect_joined_runs_agree("w2v-train finetune.ini run.device=cuda run.precision=fp32");
}

Test(host_joining, a_resume_keeps_the_size_of_its_passes_if_it_can) {
#define WIDE                                                                           \
    TRAIN_SMALL " run.batches_per_pass=auto data.batches_per_update=4 data.buckets=1 " \
                "model.encoder_layers=1 model.encoder_ffn_embed_dim=8192 run.precision=fp32"
    must_run("HOST_GPU_MIB=45 " WIDE " run.stop_after=1");
    expect_printed_once("2 of a rank's 4 micro-batches");
    must_run(WIDE " --dry-run");
    expect_printed_once("2 of a rank's 4 micro-batches");
    must_run(WIDE " run.stop_after=2");
    expect_printed_once("2 of a rank's 4 micro-batches");
    must_run("HOST_GPU_MIB=42 " WIDE " run.stop_after=3");
    expect_printed_once("1 of a rank's 4 micro-batches");
    expect_printed_once("less memory is free than before");
    must_run(WIDE " --dry-run run.dir=new");
    expect_printed_once("4 of a rank's 4 micro-batches");
}

Test(host_joining, ranks_with_their_own_nccl_hostid_share_a_card_and_its_memory) {
#define ON_ONE_CARD(host) "HOST_GPU_COUNT=1 ranks 2 bash -c 'NCCL_HOSTID=" host " exec \"$@\"' - "
    expect_status(2, ON_ONE_CARD("same") TRAIN_SMALL);
    expect_printed_once("2 ranks on one host share 1 GPU");
    must_run(ON_ONE_CARD("h$OMPI_COMM_WORLD_RANK") TRAIN_SMALL " && ranks 2 " TRAIN_SMALL
                                                               " run.dir=two-cards");
    expect_same_weights("run", "two-cards");
    setenv("HOST_GPU_DRY", "1", 1);
    setenv("HOST_GPU_MIB", "24000", 1);
#define BASE_BENCH \
    "w2v-train --bench '" SOURCE_DIR "/configs/base.ini' data.batches_per_update=16 run.tuning_time=0"
    must_run("ranks 2 " BASE_BENCH);
    cr_expect_eq(printed_number("batches_per_pass"), 8);
    must_run(ON_ONE_CARD("h$OMPI_COMM_WORLD_RANK") BASE_BENCH);
    cr_expect_lt(printed_number("peak_memory_mib"), 12000);
}
