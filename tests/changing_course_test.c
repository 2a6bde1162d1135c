/* Resuming with other data settings, or from a run folder alone; and noticing that a run has gone too far. */
#include "base/text.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

TestSuite(changing_course, .init = enter_workspace, .fini = leave_workspace);

Test(changing_course, other_batches_and_corpora_keep_the_weights_adam_and_the_schedule) {
    static const char *const CHANGES[][2] = {
        {"data.batch_seconds=0.8 data.batches_per_update=4", "data.batch_seconds (1.6 -> 0.8)"},
        {"data.buckets=2", "data.buckets (3 -> 2)"},
        {"data.max_seconds=0.6", "data.max_seconds (0.8 -> 0.6)"},
        {"data.train=audio/deeper", "the corpus has changed"},
        {"data.train=audio,melodies data.weights=1,3", "data.weights (empty -> 1, 3)"},
    };
    write_melodies();
    must_run("w2v-train micro.ini run.dir=whole && w2v-train micro.ini run.dir=half run.stop_after=10");
    for (size_t i = 0; i < sizeof CHANGES / sizeof *CHANGES; i++) {
        /* With no learning rate, an update leaves the weights as they were loaded. */
        must_run(
            "rm -rf run changed && cp -a half run && w2v-train micro.ini %s optimizer.lr=0 run.stop_after=11",
            CHANGES[i][0]);
        expect_same_weights("half", "run");

        must_run("rm -rf run && cp -a half run && w2v-train micro.ini %s run.stop_after=15", CHANGES[i][0]);
        expect_printed_once(CHANGES[i][1]);
        expect_printed_once("starts a new epoch");
        cr_expect_eq(metric("run", "train", 15, "lr"), metric("whole", "train", 15, "lr"));
        cr_expect_neq(metric("run", "train", 15, "loss"), metric("whole", "train", 15, "loss"));

        /* From then on, resuming is exact again. */
        must_run("w2v-train micro.ini %s", CHANGES[i][0]);
        expect_printed_once("resume   after update 15");
        expect_not_printed("new epoch");
        must_run("cp -a half changed && w2v-train micro.ini %s run.dir=changed", CHANGES[i][0]);
        expect_same_weights("changed", "run");
    }
}

/* A fresh Adam would move every weight by the whole learning rate. */
Test(changing_course, adams_moments_go_on) {
#define SLOW_MOMENTS "w2v-train micro.ini optimizer.adam_betas=0.999999,0.999999 "
    must_run("w2v-train micro.ini run.dir=half run.stop_after=10 && cp -a half run && cp -a half same");
    must_run(SLOW_MOMENTS "run.stop_after=11 data.buckets=1 && " SLOW_MOMENTS
                          "run.stop_after=11 run.dir=same");
    cr_expect_lt(weight_distance("run/checkpoints/last", "same/checkpoints/last", "half/checkpoints/last"),
                 0.05);
}

Test(changing_course, a_smaller_update_is_pointed_out) {
    must_run("w2v-train micro.ini run.stop_after=3 && w2v-train micro.ini data.batch_seconds=0.8");
    expect_printed_once("data.batches_per_update=4 would keep its size");
}

Test(changing_course, a_run_folder_resumes_by_itself_after_a_move_or_a_copy) {
    must_run("w2v-train micro.ini optimizer.lr=1e-3 run.dir=whole");
    must_run(
        "w2v-train micro.ini optimizer.lr=1e-3 run.stop_after=10 run.trace=run/trace.json && rm micro.ini && "
        "cp -a run before && cp -a run 'a copy' && cd audio && w2v-train '../a copy/'");
    expect_printed_once("after update 10, from");
    must_run("diff -r run before && cmp {whole,'a copy'}/checkpoints/last/model.safetensors");
    must_run("mv run moved && ranks 2 w2v-train moved run.stop_after=12 && test -d moved/checkpoints/000012 "
             "-a ! -e run");
    must_run("w2v-train --dry-run --strict --json moved");
    cr_expect_eq(printed_number("resumes_after"), 12);
    expect_status(2, "w2v-train audio");
    expect_printed_once("not that of a run");
}

Test(changing_course, a_copied_config_that_names_the_original_is_pointed_out) {
    must_run("w2v-train micro.ini run.stop_after=2 && cp -a run copy && w2v-train copy/config.ini");
    expect_printed_once("give that folder: w2v-train copy");
}

Test(changing_course, checkpoints_are_deleted_only_on_purpose) {
#define SAVING "w2v-train micro.ini run.save_interval_updates=1 data.valid_fraction=0 "
#define COUNT " && echo kept $(ls -d run/checkpoints/0* | wc -l)."
    must_run(SAVING "run.keep_checkpoints=0 run.stop_after=6");
    must_run(SAVING "run.stop_after=7" COUNT);
    expect_printed_once("run.keep_checkpoints stays 0");
    must_run(SAVING "run.stop_after=8 && w2v-train run run.stop_after=9" COUNT);
    expect_printed("kept 9.");
    must_run(SAVING "run.stop_after=10 run.keep_checkpoints=2" COUNT);
    expect_printed("kept 2.");
}

/* Two melodies are learned by heart, and the others have notes that it has never heard. */
Test(changing_course, overfitting_is_named_once_with_the_best_checkpoint) {
#define BY_HEART                                                                                      \
    LEARN_MELODIES                                                                                    \
    " data.train=few data.valid=audio run.validate_interval_updates=20 run.save_interval_updates=20 " \
    "run.precision=fp32 "
    write_melodies();
    must_run("mkdir few && cp melodies/[01].wav few && " BY_HEART "run.stop_after=160");
    expect_printed_once("the model is overfitting");
    must_run(BY_HEART
             "run.dir=again 2>log && grep -F \"; the best is $(realpath again/checkpoints/best), with\" log");
    must_run(BY_HEART);
    expect_not_printed("overfitting");
    must_run(BY_HEART "data.train=melodies data.valid=melodies run.dir=sound");
    expect_not_printed("overfitting");
}

Test(changing_course, a_config_in_the_run_folder_stays_the_users) {
    must_run(
        "mkdir run && { echo '; почему'; cat micro.ini; } | tee mine >run/config.ini && "
        "w2v-train run/config.ini optimizer.lr=1e-3 run.stop_after=2 && w2v-train run run.stop_after=5 && "
        "w2v-eval report run --out page.html && cmp mine run/config.ini");
    expect_not_printed("optimizer.lr (");
    must_run("touch -d tomorrow run/config.ini && w2v-train run run.stop_after=6");
    expect_printed_once("To apply the changes in your own config");
    must_run("w2v-train micro.ini run.dir=other run.stop_after=2 && sed -i 's/^lr = .*/lr = 0.001 ; lower/' "
             "other/config.ini && "
             "cp other/config.ini mine && w2v-train other run.stop_after=3 && cmp mine other/config.ini");
    expect_printed_once("optimizer.lr (0.002 -> 0.001)");
}

Test(changing_course, a_new_start_keeps_the_metrics_and_settings_that_were_there) {
    must_run(
        "w2v-train micro.ini && rm -r run/checkpoints && cp -a run before && w2v-train run run.stop_after=1");
    expect_printed_once("run/earlier-1");
    must_run("cmp {before,run/earlier-1}/metrics.jsonl && cmp {before,run/earlier-1}/config.ini && "
             "test $(wc -l <run/metrics.jsonl) = 1 && w2v-eval report run/earlier-1 run --out page.html");
}

Test(changing_course, a_rewritten_file_keeps_its_permissions) {
#define REWRITTEN " run/config.ini run/metrics.jsonl run/skipped.tsv page.html"
    must_run(
        "w2v-train micro.ini run.stop_after=2 && w2v-eval report run --out page.html && chmod 640" REWRITTEN
        " && w2v-train run && w2v-eval report run --out page.html && stat -c 'mode %%a'" REWRITTEN);
    cr_expect_eq(times_printed("mode 640"), 4);
}
