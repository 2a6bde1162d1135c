/* w2v-train and w2v-eval from end to end. */
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <math.h>

TestSuite(training, .init = enter_workspace, .fini = leave_workspace);

Test(training, a_run_leaves_its_folder_complete) {
    must_run("w2v-train micro.ini run.save_interval_updates=4 run.keep_checkpoints=2 "
             "run.validate_interval_updates=0");
    expect_printed("audio s/s");
    expect_not_printed("\r");
    must_run("cd run && test -f FINISHED -a -f config.ini && echo checkpoints/* checkpoints/last/* "
             "$(readlink checkpoints/best)");
    expect_printed("checkpoints/000016 checkpoints/000020 checkpoints/best checkpoints/last "
                   "checkpoints/last/config.json "
                   "checkpoints/last/model.safetensors checkpoints/last/optimizer.safetensors "
                   "checkpoints/last/preprocessor_config.json checkpoints/last/split.json "
                   "checkpoints/last/state.json 000020\n");
    const char *const keys[] = {"loss",
                                "loss_contrastive",
                                "loss_diversity",
                                "loss_penalty",
                                "accuracy",
                                "prob_perplexity",
                                "code_perplexity",
                                "masked_frames",
                                "lr",
                                "grad_norm",
                                "audio_seconds_per_second",
                                "forward",
                                "backward",
                                "data_wait",
                                "all_reduce",
                                "optimizer"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        cr_expect(metric("run", "train", 15, keys[i]) > 0, "%s", keys[i]);
    cr_expect_float_eq(metric("run", "train", 15, "lr"), 2e-3 * 6 / 18, 1e-9);

    must_run("cp run/metrics.jsonl before && w2v-train micro.ini && cmp run/metrics.jsonl before");
    expect_printed("nothing to do");
}

Test(training, the_model_learns) {
    write_melodies();
    must_run(LEARN_MELODIES);
    cr_expect(metric("run", "train", 200, "loss_contrastive") < log2(6) - 0.3, "%s", last_output());
    cr_expect(metric("run", "train", 200, "code_perplexity") > 6, "%s", last_output());
}

Test(training, a_terminal_gets_a_live_bar) {
    must_run("TERM=xterm script -qec 'stty cols 100; w2v-train micro.ini' /dev/null");
    expect_printed("\r\033[K[#");
    expect_printed("finished after update 20");
}

Test(training, the_best_checkpoint_is_kept) {
    must_run("w2v-train micro.ini run.validate_interval_updates=2 run.save_interval_updates=2 "
             "run.keep_checkpoints=1");
    int best = 2;
    for (int update = 4; update <= 20; update += 2)
        if (metric("run", "valid", update, "loss_contrastive") <
            metric("run", "valid", best, "loss_contrastive"))
            best = update;
    must_run("w2v-eval --json run/checkpoints/best");
    cr_expect_eq(printed_number("update"), best);
}

Test(training, ranks_share_out_the_same_experiment) {
    must_run("w2v-train micro.ini run.dir=start run.stop_after=1"); /* the first rate is 0 */
    const int counts[] = {1, 2, 8, 3};
    for (int i = 0; i < 4; i++) {
        must_run("ranks %d w2v-train micro.ini run.dir=r%d data.batches_per_update=8 run.stop_after=5 "
                 "run.precision=fp32",
                 counts[i], counts[i]);
        expect_printed_once("parameters");
        cr_expect_eq(times_printed("idle"), counts[i] == 3);
        char run[8], last[32];
        snprintf(run, sizeof run, "r%d", counts[i]);
        snprintf(last, sizeof last, "%s/checkpoints/last", run);
        cr_expect(weight_distance(last, "r1/checkpoints/last", "start/checkpoints/last") < 1e-3);
        cr_expect_float_eq(metric(run, "train", 5, "loss"), metric("r1", "train", 5, "loss"), 1e-5);
    }
}

Test(training, more_ranks_than_micro_batches_works) {
    must_run("w2v-train micro.ini run.dir=one data.batches_per_update=1");
    must_run("ranks 2 w2v-train micro.ini run.dir=two data.batches_per_update=1");
    expect_printed_once("idle 50%");
    expect_same_weights("one", "two");
}

Test(training, results_depend_on_the_seed_but_not_on_the_workers) {
    must_run("w2v-train micro.ini run.dir=a data.workers=0 && w2v-train micro.ini run.dir=b data.workers=5");
    expect_same_weights("a", "b");
    must_run("w2v-train micro.ini run.dir=c run.seed=2");
    expect_status(1, "cmp -s {a,c}/checkpoints/last/model.safetensors");
}

Test(training, a_pinned_rank_says_so) {
    if (shell("test $(nproc) -ge 2").status != 0)
        cr_skip_test("needs two cores");
    must_run("ranks 1 --bind-to hwthread w2v-train micro.ini run.stop_after=1");
    expect_printed_once("--bind-to none");
    must_run("ranks 1 w2v-train micro.ini run.stop_after=2");
    expect_not_printed("--bind-to none");
}

Test(training, eval_repeats_the_runs_validation) {
    must_run("w2v-train micro.ini");
    const char *const commands[] = {"w2v-eval run --json", "ranks 3 w2v-eval --json run/checkpoints/000020"};
    const char *const keys[] = {"loss",     "loss_diversity",  "loss_penalty",
                                "accuracy", "code_perplexity", "update"};
    for (int c = 0; c < 2; c++) {
        must_run("%s", commands[c]);
        for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
            cr_expect_float_eq(printed_number(keys[i]), metric("run", "valid", 20, keys[i]), 1e-5, "%s",
                               keys[i]);
    }
    must_run("w2v-eval run --data audio/deeper --json");
    cr_expect_eq(printed_number("clips"), 14);
    must_run("w2v-eval run run/checkpoints/000010 --data=audio/0.wav");
    expect_printed_once("contrastive");
    expect_printed(" run/checkpoints/000010\n");
    expect_printed(" 10\nclips");
    expect_status(2, "w2v-eval audio");
    expect_status(2, "w2v-eval run --data absent");
}

Test(training, bench_ends_with_a_line_of_json) {
    must_run("w2v-train --bench micro.ini data.train= && test ! -e run");
    expect_printed("attention_backward");
    cr_expect_float_eq(printed_number("audio_seconds_per_second") * printed_number("seconds_per_update"), 3.2,
                       1e-6);
    cr_expect(printed_number("peak_memory_mib") > 0);
}

Test(training, a_model_that_does_not_fit_is_refused) {
    expect_status(2, "w2v-train micro.ini model.encoder_layers=128 model.encoder_embed_dim=4096 "
                     "model.encoder_ffn_embed_dim=65536");
    expect_printed("use a smaller model");
}

Test(training, installed_programs_work_from_any_folder) {
    must_run("cmake --install '%s' --prefix installed && installed/bin/w2v-train micro.ini && "
             "installed/bin/w2v-eval run &&"
             "test -f installed/share/w2v/configs/base.ini",
             BUILD_DIR);
}
