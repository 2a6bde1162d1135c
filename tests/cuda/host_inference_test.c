/* Inference and validation in padded batches, with the host playing the GPU. */
#include "base/alloc.h"
#include "kernels/cpu/cpu.h"
#include "kernels/op_errors.h"
#include "tests/cuda/open_host_gpu.h"
#include "tests/support/queued_model.h"
#include "tests/support/sounds.h"

#include <sndfile.h>
#include <stdio.h>

TestSuite(host_inference, .init = enter_host_gpu_workspace, .fini = leave_workspace);

/* ---- The queue ---- */

static const QueuedShape SHAPES[] = {{4, 5}, {3, 12}};

/* The stand-in for cuBLASLt splits some rows' sums and not others', unless it is told not to. */
Test(host_inference, a_clip_gets_the_same_bits_in_any_batch) {
    expect_bits_whatever_the_batch(open_host_gpu(PRECISION_FP32, true));
    setenv("HOST_GPU_EAGER", "2", 1); /* the copies run ahead */
    expect_bits_whatever_the_batch(open_host_gpu(PRECISION_BF16, true));
}

Test(host_inference, the_host_waits_once_for_each_batch_and_with_another_under_way) {
    enum { CLIPS = 23, FRAMES = 12, BATCHES = 8 };
    Device *device = open_host_gpu(PRECISION_BF16, true);
    QueuedModel queued = queued_model(device, batch_queue_create, SHAPES, COUNT_OF(SHAPES));
    *host_gpu_counts() = (HostGpuCounts){0};
    for (int64_t i = 0; i < CLIPS; i++)
        cr_assert(queue_noise(&queued, i, FRAMES));
    for (int64_t i = 0; i < CLIPS; i++)
        free(take_oldest(&queued, FRAMES));
    const HostGpuCounts counts = *host_gpu_counts();
    cr_expect_eq(counts.host_waits, BATCHES);
    cr_expect_leq(counts.idle_waits, 2, "only for the last full batch, and for the rest");
    cr_expect_eq(counts.allocations + counts.plans_built + counts.pageable_copies, 0);
    cr_expect(!device->attention_path.unfused && !device->group_conv_path.unfused);
    queued_model_destroy(&queued);
    device_close(device);
}

static void set_weight(Model *model, Tensor weights, int64_t row, int64_t col, float value) {
    tensor_write(model->device, tensor_cols(tensor_rows(weights, row, 1), col, 1), &value);
}

/* The layer's input varies fully from frame to frame, but for channel 0, which is always 1. Through that and
 * through their bias, all keys get a part in common that is hundreds of times the rest. */
static void shift_keys(Model *model) {
    const Parameters *parameters = &model->parameters;
    const Weights *weights = parameters->weights;
    const int64_t width = model->config.encoder_embed_dim;
    const Affine *qkv = &weights->layers[0].qkv;
    for (int64_t i = 0; i < width; i++) {
        set_weight(model, weights->encoder_norm.weight.master, 0, i, i > 0);
        set_weight(model, weights->encoder_norm.bias.master, 0, i, i == 0);
    }
    op_zero(model->device, &(ZeroOp){.output = weights->feature_norm.bias.master});
    op_zero(model->device, &(ZeroOp){.output = weights->feature_projection.bias.master});
    for (int64_t key = width; key < 2 * width; key++) {
        set_weight(model, qkv->weight.master, key, 0, 300);
        set_weight(model, qkv->bias.master, 0, key, 500);
    }
    parameters_round(parameters, model->device, parameters->length);
}

Test(host_inference, what_all_keys_share_costs_no_precision_in_bf16) {
    enum { FRAMES = 11 };
    Device *devices[] = {open_host_gpu(PRECISION_BF16, true), cpu_open(1, cpu_best_level())};
    double *values[2];
    int64_t count = 0;
    for (int i = 0; i < 2; i++) {
        QueuedModel queued = queued_model(devices[i], batch_queue_create, SHAPES, COUNT_OF(SHAPES));
        shift_keys(queued.model);
        cr_assert(queue_noise(&queued, 0, FRAMES));
        values[i] = take_oldest(&queued, FRAMES);
        count = queued_values(&queued, FRAMES);
        queued_model_destroy(&queued);
        device_close(devices[i]);
    }
    cr_expect_lt(relative_error(values[0], values[1], count), 0.015, "%g",
                 relative_error(values[0], values[1], count));
    free(values[0]);
    free(values[1]);
}

/* ---- The programs, on an hour of audio. Every call is checked, and none is computed. ---- */

#define TWELVE_LAYERS                                                                      \
    "model.encoder_layers=12 data.train=audio.tsv data.valid=hour.tsv data.max_seconds=2 " \
    "data.batch_seconds=200 "

#define TINY_RECOGNISER                                                                                    \
    "[run]\ndir = tuned\ndevice = cuda\ntuning_time = 0\n[data]\nbatches_per_update = 1\n"                 \
    "[model]\nconv_dim = 8\nencoder_embed_dim = 16\nencoder_ffn_embed_dim = 8\nencoder_attention_heads = " \
    "2\n"                                                                                                  \
    "conv_pos = 8\nconv_pos_groups = 2\n[objective]\ntype = ctc\n[optimizer]\nmax_update = "               \
    "1\nwarmup_updates = 0\n"

enum { HOUR_CLIPS = 1800 };

static void write_hour_of_clips(void) {
    write_sound("clip.wav", (Sound){2, 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16});
    must_run("mkdir hour && tee hour/{1..%d}.wav <clip.wav >/dev/null && printf 'hour/%%d.wav\\tда\\n' "
             "{1..%d} >hour.tsv && "
             "printf 'audio/%%d.wav\\tда\\n' 0 2 4 6 >audio.tsv",
             HOUR_CLIPS, HOUR_CLIPS);
}

static long tallied(const char *what) {
    const char *line = strstr(last_output(), phrase("\n%s ", what).chars);
    cr_assert(line, "%s", last_output());
    return strtol(line + strlen(what) + 1, NULL, 10);
}

#define DRY "HOST_GPU_DRY=1 HOST_GPU_TALLY=1 "

/* One clip alone would take over 80 launches and a wait. */
static void expect_few_calls(long launches_a_clip) {
    cr_expect_leq(tallied("launches"), launches_a_clip * HOUR_CLIPS, "%s", last_output());
    cr_expect_leq(tallied("waits"), HOUR_CLIPS / 30, "%s", last_output());
}

Test(host_inference, an_hour_of_short_clips_takes_few_launches_and_waits) {
    write_hour_of_clips();
    write_file("tune.ini", TINY_RECOGNISER);
    must_run("w2v-train tune.ini " TWELVE_LAYERS "run.device=cpu data.valid=audio.tsv");
    must_run(DRY "w2v-eval transcribe tuned --data hour --out hour.jsonl && wc -l hour.jsonl");
    expect_printed("1800 hour.jsonl");
    expect_printed("attention: cuDNN\n");
    expect_few_calls(2);
    cr_expect_eq(tallied("plans"), 2);

    must_run(DRY "w2v-eval transcribe tuned --data hour --beam 2 >/dev/null");
    expect_few_calls(2);

    must_run(DRY "w2v-eval transcribe tuned --data hour --precision fp32 >/dev/null");
    expect_few_calls(3);

    must_run(DRY "w2v-train tune.ini " TWELVE_LAYERS "run.dir=dry data.train=hour.tsv data.max_clips=0");
    expect_printed("valid 1/1");
    expect_printed("attention: cuDNN\n");
    expect_few_calls(4);
}

Test(host_inference, validation_takes_no_more_memory_than_the_batches_of_a_small_corpus) {
    write_hour_of_clips();
    write_file("tune.ini", TINY_RECOGNISER);
#define PLAN                                                                      \
    "w2v-train --dry-run --json --gpus 1 --gpu-memory 80 tune.ini " TWELVE_LAYERS \
    "model.conv_dim=512 data.train=one.tsv"
    write_file("one.tsv", "clip.wav\tда\n");
    must_run(PLAN " data.valid=one.tsv");
    const double alone = printed_number("device_memory_mib");
    must_run(PLAN);
    cr_expect_eq(printed_number("device_memory_mib"), alone);
}

Test(host_inference, a_small_card_gets_smaller_batches) {
    write_hour_of_clips();
    must_run("w2v-train micro.ini run.stop_after=1 model.encoder_ffn_embed_dim=8192");
    must_run(DRY "w2v-eval features run --data hour --out large");
    const long waits = tallied("waits");
    must_run(DRY "HOST_GPU_MIB=300 w2v-eval features run --data hour --out small && ls small | wc -l");
    expect_printed("1800\n");
    cr_expect_gt(tallied("waits"), 2 * waits);
}

/* ---- The programs, against the CPU ---- */

#define FEW_FRAMES "model.conv_kernel=16,8,4 model.conv_stride=16,4,2 "
#define ON_GPU "--device cuda --precision fp32"

/* Two corpora of clips of unlike lengths. One is silent, and one is longer than a window. */
static void write_corpora(void) {
    must_run("mkdir один два");
    for (int i = 0; i < 9; i++)
        write_sound(
            phrase("%s/%d.wav", i % 2 ? "один" : "два", i).chars,
            (Sound){i == 4 ? 0.7 : 0.1 + 0.013 * (i * 5 % 9), 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16, i});
    write_samples("один/silent.wav", (float[2000]){0}, 2000);
}

Test(host_inference, pretraining_is_scored_as_on_the_cpu) {
    write_corpora();
    must_run("w2v-train micro.ini run.stop_after=2 " FEW_FRAMES);
#define SCORE "w2v-eval run --data один,два --min-seconds 0.1 --max-seconds 0.2 "
    must_run(SCORE "--device cpu --precision fp32 >cpu && " SCORE ON_GPU " >gpu && ranks 2 " SCORE ON_GPU
                   " >ranks && cat gpu");
    expect_printed("один");
    expect_same_output("grep -Ev '^device|^selftest|cuDNN' $1", "cpu", "gpu");
    expect_same_output("cat $1", "gpu", "ranks");
}

/* A frame is 128 ms, so that a clip of over 30 s is quick. */
Test(host_inference, a_recogniser_is_scored_as_on_the_cpu) {
    write_file("tune.ini",
               TINY_RECOGNISER "[model]\nencoder_layers = 1\nconv_kernel = 16,16,8\nconv_stride = 16,16,8\n");
    write_sound("long.wav", (Sound){33, 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16});
    must_run("printf 'audio/%%d.wav\\tда\\n' 6 0 12 4 >a.tsv && printf '%%s.wav\\tад\\n' audio/20 long "
             "audio/2 >b.tsv && "
             "w2v-train tune.ini run.device=cpu data.train=a.tsv data.valid=a.tsv objective.mask_prob=0");
#define SCORE_TUNED "w2v-eval tuned --data a.tsv,b.tsv "
    must_run(SCORE_TUNED "--device cpu --precision fp32 >cpu && " SCORE_TUNED ON_GPU " >gpu && cat gpu");
    expect_printed("CER");
    expect_same_output("grep -Ev '^device|^selftest|cuDNN' $1", "cpu", "gpu");
}

Test(host_inference, a_job_gives_the_same_bytes_on_any_ranks_and_when_it_is_resumed) {
    write_corpora();
    must_run("for d in a b c d e f g; do cp -r один два/$d; done && w2v-train micro.ini "
             "run.stop_after=2 " FEW_FRAMES);
#define FEATURES "w2v-eval features run --data два --window 0.2 " ON_GPU " --out "
    must_run(FEATURES "whole && ranks 2 " FEATURES
                      "ranks && diff -r -x .w2v whole ranks && test -s whole/4.wav.npy");
    must_run("rm ranks/g/7.wav.npy && " FEATURES "ranks && diff -r -x .w2v whole ranks");
    expect_printed("is done already");
}
