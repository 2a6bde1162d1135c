/* Training through the real program, with the host playing the GPU. */
#include "tests/cuda/open_host_gpu.h"
#include "tests/support/programs.h"

#include <math.h>

TestSuite(host_programs, .init = enter_host_gpu_workspace, .fini = leave_workspace);

Test(host_programs, two_ranks_stop_and_resume_with_the_same_bits_under_any_schedule) {
    must_run("HOST_GPU_EAGER=7 ranks 2 " TRAIN " run.dir=eager");
    expect_printed("host stand-in for a GPU (sm_90, 81920 MiB), bf16");
    expect_printed_once("attention: cuDNN\n");
    expect_printed_once("positional convolution: cuDNN\n");
    const int schedules[][2] = {{0, 0}, {1, 2}, {4, 6}, {2, 4}}; /* bits for compute, copy and reduce */
    for (int i = 0; i < 4; i++) {
        must_run("rm -rf run; HOST_GPU_EAGER=%d ranks 2 " TRAIN " run.stop_after=2", schedules[i][0]);
        must_run("HOST_GPU_EAGER=%d ranks 2 " TRAIN, schedules[i][1]);
        expect_printed_once("resume   after update 2");
        expect_same_weights("eager", "run");
    }
}

Test(host_programs, a_sharded_optimizer_gives_the_same_bits_under_every_schedule) {
#define SHARDED " run.shard_optimizer=true optimizer.clip_norm=0.1"
    must_run("HOST_GPU_EAGER=7 ranks 2 " TRAIN SHARDED " run.dir=eager run.save_interval_updates=2");
    expect_printed_once("sharded");
    for (int schedule = 0; schedule < 7; schedule++) {
        must_run("rm -rf run; HOST_GPU_EAGER=%d ranks 2 " TRAIN SHARDED
                 " run.resume_from=eager/checkpoints/000002",
                 schedule);
        expect_printed_once("resume   after update 2");
        expect_same_weights("eager", "run");
        must_run("cmp {eager,run}/checkpoints/last/optimizer.safetensors");
    }
}

Test(host_programs, sharded_on_three_ranks_it_is_the_same_experiment_as_on_the_cpu) {
    must_run(TRAIN_SMALL SHARDED
             " run.device=cpu run.precision=fp32 run.dir=start run.stop_after=1 && " TRAIN_SMALL SHARDED
             " run.device=cpu run.precision=fp32 run.dir=cpu");
    must_run("ranks 3 " TRAIN_SMALL SHARDED " run.precision=fp32");
    cr_expect(run_distance("run", "cpu") < 1e-3);
    must_run("ranks 2 " TRAIN_SMALL SHARDED " run.dir=sharded && ranks 2 " TRAIN_SMALL SHARDED
             " run.dir=plain run.shard_optimizer=false");
    cr_expect(run_distance("sharded", "plain") < 1e-3, "%g", run_distance("sharded", "plain"));
}

Test(host_programs, the_plan_for_a_card_that_is_not_here_is_what_gets_allocated) {
    static const char *const CONFIGS[] = {"base", "large", "xls-r-1b"};
    setenv("HOST_GPU_DRY", "1", 1);
    for (int i = 0; i < 3; i++) {
        must_run("w2v-train --dry-run --json --gpus 1 --gpu-memory 80 '%s/configs/%s.ini' "
                 "data.batches_per_update=3",
                 SOURCE_DIR, CONFIGS[i]);
        const double planned = printed_number("device_memory_mib");
        must_run("w2v-train --bench '%s/configs/%s.ini' data.batches_per_update=3", SOURCE_DIR, CONFIGS[i]);
        const double allocated = printed_number("peak_memory_mib");
        cr_expect(fabs(planned / allocated - 1) < 0.05, "%s: %g planned, %g allocated", CONFIGS[i], planned,
                  allocated);
    }
}

Test(host_programs, it_is_the_same_experiment_as_on_the_cpu) {
    must_run(TRAIN_SMALL " run.device=cpu run.precision=fp32 run.dir=start run.stop_after=1 && " TRAIN_SMALL
                         " run.device=cpu run.precision=fp32 run.dir=cpu");
    must_run("cp -a start run && ranks 2 " TRAIN_SMALL " run.precision=fp32 run.trace=trace.json");
    cr_expect(run_distance("run", "cpu") < 1e-3);
    const double expected = metric("cpu", "valid", 4, "loss");
    must_run("w2v-eval cpu --json --precision fp32");
    expect_printed("host stand-in");
    cr_expect_float_eq(printed_number("loss"), expected, 1e-4);
}

Test(host_programs, so_it_is_with_the_settings_that_change_an_update) {
#define OTHERWISE                                                                             \
    " model.feature_grad_mult=0 model.layer_norm_first=true model.extractor_mode=layer_norm " \
    "model.conv_bias=true run.init=initial "                                                  \
    "optimizer.clip_norm=0.1 optimizer.weight_decay=1 objective.cross_sample_negatives=3 data.workers=0"
    make_initial_model(TRAIN_SMALL OTHERWISE);
    must_run(TRAIN_SMALL OTHERWISE " run.device=cpu run.precision=fp32 run.dir=start run.stop_after=1");
    must_run(TRAIN_SMALL OTHERWISE " run.device=cpu run.precision=fp32 run.dir=cpu && " TRAIN_SMALL OTHERWISE
                                   " run.precision=fp32");
    cr_expect(run_distance("run", "cpu") < 1e-3);
}

/* Clips of four lengths share a bucket. The encoder thaws after update 2, and each update is an epoch. */
Test(host_programs, fine_tuning_resumes_across_the_thaw_and_is_the_same_experiment_as_on_the_cpu) {
#define TUNE "w2v-train tune.ini"
    write_file("tune.ini", "[run]\ndir = run\ninit = initial\ndevice = cuda\nthreads = 1\ntuning_time = 0\n"
                           "[data]\ntrain = words.tsv\nvalid = words.tsv\nbuckets = 1\nmax_clips = 2\n"
                           "batches_per_update = 2\n"
                           "[model]\nconv_dim = 8\nencoder_layers = 1\nencoder_embed_dim = 16\n"
                           "encoder_ffn_embed_dim = 8\nencoder_attention_heads = 2\nconv_pos = 8\n"
                           "conv_pos_groups = 2\nfinal_dropout = 0.1\nfeature_grad_mult = 0\n"
                           "[objective]\ntype = ctc\nmask_prob = 0.3\nmask_length = 2\n"
                           "mask_channel_prob = 0.3\nmask_channel_length = 2\n"
                           "[optimizer]\nlr = 2e-3\nschedule = tri_stage\nmax_update = 4\n"
                           "freeze_finetune_updates = 2\n");
    write_file("words.tsv", "audio/0.wav\tab\naudio/2.wav\tbaa b\naudio/4.wav\tc\naudio/6.wav\tcab\n");
    make_initial_model(TUNE);
    must_run("HOST_GPU_EAGER=7 ranks 2 " TUNE " run.dir=whole run.keep_features=false");
    expect_printed_once("attention: cuDNN\n");
    must_run("ranks 2 " TUNE " run.stop_after=1 && ranks 2 " TUNE);
    expect_same_weights("whole", "run");

    must_run(TUNE " run.device=cpu run.precision=fp32 run.dir=start run.stop_after=1 && " TUNE
                  " run.device=cpu run.precision=fp32 run.dir=cpu && " TUNE
                  " run.precision=fp32 run.dir=fp32");
    cr_expect(run_distance("fp32", "cpu") < 1e-3);
    const double expected = metric("cpu", "valid", 4, "loss");
    cr_expect_float_eq(metric("fp32", "valid", 4, "loss"), expected, 1e-4 * expected);
}

Test(host_programs, recomputation_changes_no_byte) {
    for (int pre_norm = 0; pre_norm < 2; pre_norm++) {
        must_run("rm -rf a b; " TRAIN_SMALL " model.layer_norm_first=%d run.dir=a run.recompute=false",
                 pre_norm);
        must_run(TRAIN_SMALL " model.layer_norm_first=%d run.dir=b run.recompute=true", pre_norm);
        expect_same_weights("a", "b");
    }
}

Test(host_programs, gradients_sent_as_bf16_differ_only_by_rounding) {
#define IN_FP32 TRAIN_SMALL " run.precision=fp32"
    must_run(IN_FP32 " run.dir=start run.stop_after=1 && ranks 2 " IN_FP32 " run.dir=fp32");
    must_run("ranks 2 " IN_FP32 " run.all_reduce_type=bf16");
    const double distance = run_distance("run", "fp32");
    cr_expect(distance > 0 && distance < 0.05, "%g", distance);
}

/* The first update has a learning rate of 0. The second makes the weights so large that every later gradient
 * overflows. */
Test(host_programs, updates_whose_gradient_is_not_finite_are_skipped) {
#define DIVERGING TRAIN_SMALL " optimizer.lr=1e30 optimizer.weight_decay=0 run.max_skipped_updates=3"
    expect_status(3, DIVERGING);
    expect_printed("the gradient of update 3 is not finite; it is skipped");
    expect_printed_once("training has diverged");
}

Test(host_programs, a_missing_engine_is_announced_and_worked_round) {
    must_run("HOST_GPU_FAULT=no-engine " TRAIN_SMALL);
    expect_printed_once("no suitable engine for attention");
    expect_printed_once("no suitable engine for part of the positional convolution");
    cr_expect(isfinite(metric("run", "train", 4, "grad_norm")));
}

Test(host_programs, too_few_gpus_or_too_little_memory_is_refused_with_a_way_out) {
    expect_status(2, "HOST_GPU_COUNT=2 ranks 3 " TRAIN_SMALL " run.device=auto");
    expect_printed_once("3 ranks on one host share 2 GPUs");
    setenv("HOST_GPU_DRY", "1", 1);
    setenv("HOST_GPU_MIB", "3000", 1);
    must_run("w2v-train --bench '%s/configs/base.ini' data.batches_per_update=1", SOURCE_DIR);
    expect_printed("computed again in the backward pass");
    setenv("HOST_GPU_MIB", "2300", 1);
    expect_status(2, "w2v-train --bench '%s/configs/base.ini'", SOURCE_DIR);
    expect_printed("a rank needs");
    expect_printed("would fit");
    must_run("w2v-train --bench '%s/configs/base.ini' data.batches_per_update=1 $(w2v-train --bench "
             "'%s/configs/base.ini' 2>&1 |"
             "grep -o 'data.batch_seconds=[^ ]* data.max_seconds=[^ ]*') run.precision=bf16",
             SOURCE_DIR, SOURCE_DIR);
    cr_expect(printed_number("peak_memory_mib") < 2300);
}
