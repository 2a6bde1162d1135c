/* Which kernels each card, cuDNN version and setting gets, as the summary reports it. The stand-in for cuDNN
 * aborts if it is asked for something that is known to go wrong. Nothing is computed. */
#include "tests/cuda/open_host_gpu.h"
#include "tests/support/programs.h"

#include <cudnn.h>

#define ATOMIC " run.deterministic=false"
#define NO_DROPOUT " model.attention_dropout=0"
#define FRAMES_64 " data.max_seconds=1.29 data.batch_seconds=3"

#define FUSED "attention: cuDNN\n"
#define UNFUSED "attention: separate GEMMs, which is slower: "
#define PARTLY "attention: partly cuDNN, which is slower: "

static void start(void) {
    enter_host_gpu_workspace();
    setenv("HOST_GPU_DRY", "1", 1);
}

TestSuite(host_choices, .init = start, .fini = leave_workspace);

static void expect_choice(int architecture, int cudnn, const char *settings, const char *line) {
    must_run("HOST_GPU_ARCH=%d HOST_GPU_CUDNN=%d w2v-train --bench micro.ini run.device=cuda "
             "model.encoder_layers=1 data.batches_per_update=1 %s",
             architecture, cudnn, settings);
    expect_printed_once(line);
}

Test(host_choices, older_cudnn_is_fused_but_for_two_faulty_versions) {
    expect_choice(90, 90100, "", FUSED);
    expect_choice(90, 91000, "", UNFUSED "cuDNN 9.10.0 and 9.10.1");
    expect_choice(80, 91001, NO_DROPOUT, UNFUSED "cuDNN 9.10.0 and 9.10.1");
    expect_choice(90, 91002, "", FUSED);
    expect_printed_once("positional convolution: cuDNN\n");
    expect_printed_once("cuBLASLt 130100, cuDNN 91002");
}

Test(host_choices, sm_90_pads_odd_multiples_of_64_frames) {
    expect_choice(90, 91900, FRAMES_64, FUSED);
    expect_choice(90, 91900, FRAMES_64 " data.max_clips=1" NO_DROPOUT ATOMIC, FUSED);
    expect_choice(80, 91900, FRAMES_64, FUSED);
}

Test(host_choices, sm_100_fuses_only_unbiased_dropout) {
    expect_choice(100, 92600, ATOMIC, UNFUSED "on this GPU, cuDNN before 9.27 is biased");
    expect_choice(100, 92600, ATOMIC " model.attention_dropout=0.0625", FUSED);
    expect_choice(100, 92700, ATOMIC, FUSED);
}

Test(host_choices, sm_100_is_deterministic_only_without_dropout) {
    expect_choice(100, 92700, "", UNFUSED "on this GPU, cuDNN has no deterministic backward with dropout");
    expect_choice(100, 91800, NO_DROPOUT, PARTLY "on this GPU, a deterministic backward needs cuDNN 9.18.1");
    expect_choice(100, 91801, NO_DROPOUT, FUSED);
    expect_choice(103, 92300, NO_DROPOUT, FUSED);
}

Test(host_choices, sm_120_needs_a_new_cudnn_and_is_never_deterministic) {
    expect_choice(120, 91800, ATOMIC, UNFUSED "on this GPU, attention needs cuDNN 9.18.1");
    expect_choice(120, 91801, ATOMIC, FUSED);
    expect_choice(121, 92700, NO_DROPOUT, PARTLY "on this GPU, cuDNN has no deterministic backward;");
}

Test(host_choices, settings_turn_cudnn_off) {
    expect_choice(90, 91900, "run.cudnn=conv", UNFUSED "run.cudnn is conv");
    expect_printed_once("positional convolution: cuDNN\n");
    expect_choice(90, 91900, "run.cudnn=attention", FUSED);
    expect_printed_once("positional convolution: separate GEMMs, which is slower: run.cudnn is attention");
    expect_choice(90, 91000, "run.cudnn=none", UNFUSED "run.cudnn is none");
    expect_printed_once("positional convolution: separate GEMMs, which is slower: run.cudnn is none");
    expect_choice(90, 91900, "run.precision=fp32", UNFUSED "cuDNN is used only in bf16");
}

Test(host_choices, a_shape_without_an_engine_is_named) {
    expect_choice(90, 91900, "model.encoder_attention_heads=4",
                  UNFUSED
                  "cuDNN has no suitable engine for attention at this shape; run.deterministic=false");
    expect_choice(90, 91900, "model.conv_pos_groups=4" ATOMIC,
                  "no suitable engine for part of the positional convolution at this shape\n");
}

Test(host_choices, a_cudnn_that_lacks_its_libraries_is_explained) {
    setenv("HOST_GPU_FAULT", "no-nvrtc", 1);
    expect_choice(90, 91900, "", UNFUSED "cuDNN has no engine for attention without libnvrtc.so.");
    expect_not_printed("is built for CUDA");
    setenv("HOST_GPU_FAULT", "other-cuda", 1);
    expect_choice(90, 91900, "", "warning: this cuDNN is built for CUDA 99");
}

Test(host_choices, with_dropout_backward_is_not_fused_unless_forward_is) {
    setenv("HOST_GPU_FAULT", "no-forward", 1);
    expect_choice(90, 91900, "", UNFUSED "cuDNN has no suitable engine");
    expect_choice(90, 91900, NO_DROPOUT, PARTLY "cuDNN has no suitable engine");
}

Test(host_choices, one_clip_whose_workspace_passes_2_gib_is_not_fused) {
#define MANY_HEADS "model.encoder_embed_dim=512 model.encoder_attention_heads=64 model.conv_pos_groups=32 "
    expect_choice(90, 91900, MANY_HEADS "data.max_seconds=78 data.batch_seconds=78", FUSED);
    expect_choice(90, 91900, MANY_HEADS "data.max_seconds=84 data.batch_seconds=84",
                  UNFUSED "cuDNN has no suitable engine");
}

static void refuse(cudnnBackendDescriptorType_t type) {
    char fault[32];
    snprintf(fault, sizeof fault, "refuses-%d", type);
    setenv("HOST_GPU_FAULT", fault, 1);
}

Test(host_choices, whatever_part_of_planning_cudnn_refuses_there_is_a_way_on) {
    const cudnnBackendDescriptorType_t parts[] = {
        CUDNN_BACKEND_TENSOR_DESCRIPTOR,           CUDNN_BACKEND_POINTWISE_DESCRIPTOR,
        CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
        CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,       CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR};
    for (int64_t i = 0; i < COUNT_OF(parts); i++) {
        refuse(parts[i]);
        expect_choice(90, 91900, "", UNFUSED "cuDNN has no suitable engine");
    }
    refuse(CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR);
    expect_choice(100, 91900, NO_DROPOUT, PARTLY "cuDNN has no suitable engine");
    refuse(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    expect_status(1, "w2v-train --bench micro.ini run.device=cuda");
    expect_printed_once("run.cudnn=none does without cuDNN");
}

Test(host_choices, the_dry_run_gives_the_kernels_and_a_gpu_gets_all_cores_but_one) {
    must_run("w2v-train --dry-run micro.ini run.device=cuda run.threads=24");
    expect_printed_once(FUSED);
    expect_printed_once("23 loader workers");
}

/* Unfused attention on a clip of 100 s takes more scratch than the model takes activations. */
Test(host_choices, the_memory_plan_counts_scratch) {
#define LONG_CLIP                                                                            \
    " micro.ini run.device=cuda run.cudnn=none data.max_seconds=100 data.batch_seconds=100 " \
    "model.encoder_layers=1 run.batches_per_pass=1"
    must_run("w2v-train --bench" LONG_CLIP);
    const double used = printed_number("peak_memory_mib");
    cr_assert_gt(used, 500);
    expect_status(2, "HOST_GPU_MIB=%.0f w2v-train --bench" LONG_CLIP, 0.95 * used);
    expect_printed_once("a rank needs");
    must_run("HOST_GPU_MIB=%.0f w2v-train --bench" LONG_CLIP, 1.1 * used);
}
