/* The fastest kernel is taken, by the stand-ins' made-up times, and once chosen it stays. Each of their
 * algorithms rounds in its own way, so equal bytes show equal choices. */
#include "model/initial_weights.h"
#include "src/corpus/corpus.h"
#include "src/engine/tuning.h"
#include "tests/cuda/open_host_gpu.h"

#define TUNE TUNED_TRAIN " objective.final_dim=8 data.buckets=1 model.encoder_layers=1 run.precision=fp32"
#define TIMES_NOW "timing the libraries' kernels"

TestSuite(host_tuning, .init = enter_host_gpu_workspace, .fini = leave_workspace);

/* What an update of BASE calls after tuning. Nothing is computed. */
static HostGpuCounts base_update(char *budget, json_t **answers) {
    setenv("HOST_GPU_DRY", "1", 1);
    Device *device = open_host_gpu(PRECISION_BF16, true);
    Settings settings;
    Error error;
    cr_assert(settings_load(&settings, SOURCE_DIR "/configs/base.ini",
                            (char *[]){"data.batches_per_update=8", budget}, 2, &error));
    const Buckets buckets = longest_bucket(&settings.data);
    const Shapes shapes = bucket_shapes(&buckets, &settings.model);
    Model *model = model_create(&settings.model, device);
    Trainer trainer;
    Tuning tuning = {0};
    cr_assert(trainer_create(&trainer, model, &settings, &shapes, &error) &&
                  tune_kernels(&trainer, &settings, &shapes, &tuning, &error),
              "%s", error.message);
    trainer.loader = loader_start(
        noise_source(mask_rule(&settings.model), shapes.items[0].clips, shapes.items[0].samples, NULL), 0);
    *host_gpu_counts() = (HostGpuCounts){0};
    trainer_update(&trainer, 0);
    const HostGpuCounts counts = *host_gpu_counts();
    *answers = tuning.answers;
    trainer_destroy(&trainer);
    model_destroy(model);
    device_close(device);
    return counts;
}

Test(host_tuning, base_runs_on_the_fastest_algorithms_engines_and_tiles) {
    json_t *answers;
    cr_expect_eq(base_update("run.tuning_time=0", &answers).fastest_runs, 0);
    json_decref(answers);
    const HostGpuCounts tuned = base_update("run.tuning_time=1h", &answers);
    cr_expect_eq(tuned.allocations + tuned.plans_built, 0);
    cr_expect_gt(tuned.fastest_runs, 0.9 * (tuned.products + tuned.graph_runs),
                 "%d of %d; masks and layerdrop make a few new shapes", (int)tuned.fastest_runs,
                 (int)(tuned.products + tuned.graph_runs));
    cr_expect_str_eq(json_string_value(json_object_get(
                         answers, "convolution, 5 x 781 x 768 in 16, taps 128, dropout 0, deterministic")),
                     "engine 6 tile 0");
    cr_expect_str_eq(
        json_string_value(json_object_get(
            answers, "attention backward, 5 x 781 x 768 in 12, taps 0, dropout 0.1, deterministic")),
        "place 6");
    json_decref(answers);
}

Test(host_tuning, two_runs_on_one_machine_give_the_same_bytes_whatever_the_times_then_are) {
    must_run(TUNE " run.dir=first");
    expect_printed_once(TIMES_NOW);
    must_run(TUNE " run.dir=other data.max_seconds=0.2 data.batch_seconds=0.4 run.stop_after=1");
    expect_printed_once(TIMES_NOW);
    must_run("HOST_GPU_FASTEST=3 " TUNE " run.dir=second");
    expect_printed_once("none of them now");
    expect_same_weights("first", "second");
    must_run("cmp {first,second}/tuning.json");
    must_run("HOST_GPU_FASTEST=3 XDG_CACHE_HOME=$PWD/elsewhere " TUNE " run.dir=third");
    expect_status(1, "cmp {first,third}/checkpoints/last/model.safetensors");
    must_run("HOST_GPU_CUDNN=92000 " TUNE " run.dir=newer run.stop_after=1");
    expect_printed_once(TIMES_NOW);
}

Test(host_tuning, a_resume_needs_only_its_folder_and_all_ranks_follow_the_leader) {
#define ODD_RANK_OUT                                                                                        \
    "ranks 2 bash -c '((OMPI_COMM_WORLD_RANK)) && export HOST_GPU_FASTEST=3 XDG_CACHE_HOME=$PWD/own; exec " \
    "\"$@\"' - "
    must_run(ODD_RANK_OUT TUNE " run.dir=whole && ranks 2 " TUNE " run.stop_after=2 && rm -r .cache");
    setenv("HOST_GPU_FASTEST", "3", 1);
    must_run("ranks 2 " TUNE " run.dir=copy run.resume_from=run/checkpoints/last && ranks 2 " TUNE);
    cr_expect_eq(times_printed("resume   after update 2,"), 2);
    expect_not_printed(TIMES_NOW);
    expect_same_weights("whole", "run");
    expect_same_weights("whole", "copy");
}

/* Each rank's stand-in says whether it got the fastest. */
Test(host_tuning, every_rank_uses_the_table) {
    must_run("ranks 2 " TUNE " run.stop_after=1 >/dev/null && HOST_GPU_TELL=1 ranks 2 " TUNE
             " run.stop_after=2");
    expect_not_printed(TIMES_NOW);
    cr_expect_eq(times_printed("most products took the fastest algorithm"), 2, "%s", last_output());
}

Test(host_tuning, a_kernel_that_is_fast_and_wrong_is_not_taken) {
    must_run("HOST_GPU_FAULT=wrong-fastest " TUNE " run.precision=bf16");
    must_run("HOST_GPU_FASTEST=3 XDG_CACHE_HOME=$PWD/sound " TUNE " run.precision=bf16 run.dir=sound");
    expect_same_weights("run", "sound");
    expect_status(1, "grep -E 'place 6|engine 6' run/tuning.json");
    must_run("grep -E 'place 6|engine 6' sound/tuning.json");
}

Test(host_tuning, what_the_budget_leaves_out_is_timed_only_by_a_larger_one) {
    must_run(TUNE " run.tuning_time=1e-9 run.dir=hasty && " TUNE " run.tuning_time=0 run.dir=untuned");
    expect_printed_once("tuning   0 of ");
    expect_same_weights("hasty", "untuned");
    must_run(TUNE " run.tuning_time=1e-9 run.dir=again run.stop_after=1");
    expect_not_printed(TIMES_NOW);
    must_run(TUNE " run.dir=again run.stop_after=2");
    expect_printed_once(TIMES_NOW);
    expect_not_printed("tuning   0 of ");
}

Test(host_tuning, damaged_or_unwritable_tables_stop_nothing) {
    must_run("touch file && XDG_CACHE_HOME=$PWD/file " TUNE " run.stop_after=1");
    expect_printed_once("the next job must examine this GPU again");
    must_run("sed -i -E '0,/\"[0-9a-f]{128}\"/ s//\"nonsense\"/' run/tuning.json && " TUNE
             " run.stop_after=2");
    expect_printed_once("cannot be used, so the library's first serves");
    must_run("echo '{' >run/tuning.json && " TUNE " run.stop_after=3");
    expect_printed_once("run/tuning.json:2: not valid JSON");
    must_run("rm run/tuning.json && " TUNE);
    expect_printed_once("the kernels are chosen anew");
    must_run("for table in .cache/w2v/*.json; do echo [ >$table; done; HOST_GPU_ARCH=80 " TUNE
             " run.dir=new run.stop_after=1");
    expect_printed_once(TIMES_NOW);
}
