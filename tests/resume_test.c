/* Checkpoints and resuming. */
#include "tests/support/programs.h"

#include <math.h>

TestSuite(resume, .init = enter_workspace, .fini = leave_workspace);

static void expect_exact_resume(const char *launcher, const char *settings) {
    must_run("%s w2v-train micro.ini %s run.dir=whole", launcher, settings);
    must_run("%s w2v-train micro.ini %s run.stop_after=10 && test ! -e run/FINISHED", launcher, settings);
    must_run("%s w2v-train micro.ini %s", launcher, settings);
    expect_printed_once("after update 10, from");
    expect_same_weights("whole", "run");
    must_run("cmp {whole,run}/checkpoints/last/optimizer.safetensors");
    cr_expect_eq(metric("whole", "train", 20, "loss"), metric("run", "train", 20, "loss"));

    must_run("%s w2v-train micro.ini %s run.dir=branch run.resume_from=whole/checkpoints/000010", launcher,
             settings);
    expect_printed_once("resume   after update 10");
    expect_same_weights("whole", "branch");
}

Test(resume, is_exact_on_one_rank) {
    expect_exact_resume("", "run.threads=2");
}

Test(resume, is_exact_on_two_ranks) {
    expect_exact_resume("ranks 2",
                        "model.layer_norm_first=true model.extractor_mode=layer_norm model.conv_bias=true");
}

Test(resume, resume_from_needs_an_empty_folder_but_may_be_run_again) {
    must_run("w2v-train micro.ini run.dir=whole");
    must_run("w2v-train micro.ini run.resume_from=whole/checkpoints/000010 run.stop_after=13");
    must_run("w2v-train micro.ini run.resume_from=whole/checkpoints/000010");
    expect_printed("after update 13, from");
    expect_same_weights("whole", "run");
    expect_status(2, "w2v-train micro.ini run.dir=whole run.resume_from=run");
    expect_printed("needs an empty run.dir");
}

Test(resume, a_changed_setting_is_reported_or_refused_by_name) {
    must_run("w2v-train micro.ini && cp -a run before");
    expect_status(2, "ranks 2 w2v-train micro.ini optimizer.max_update=30 model.conv_dim=9 run.seed=2");
    expect_printed_once("run.seed (1 -> 2), model.conv_dim (8 -> 9)");
    must_run("diff -r run before");
    must_run("w2v-train micro.ini optimizer.max_update=30 model.dropout=0 run.stop_after=25 && test ! -e "
             "run/FINISHED");
    expect_printed("model.dropout (0.1 -> 0), optimizer.max_update (20 -> 30)");
    expect_printed("the learning rate is now 0.000714 in place of 0");
}

Test(resume, a_corpus_may_move_and_a_change_is_explained) {
    must_run("w2v-train micro.ini run.dir=whole && w2v-train micro.ini run.stop_after=5 && mv audio moved");
    must_run("w2v-train micro.ini data.train=moved run.stop_after=10 && cmp "
             "{whole,run}/checkpoints/000010/model.safetensors");
    expect_not_printed("corpus");
    must_run("rm moved/2.wav && w2v-train micro.ini data.train=moved");
    expect_printed("the corpus has changed");
    expect_printed("of 23 files");
}

Test(resume, a_damaged_checkpoint_gives_way_to_the_one_before) {
    static const char *const DAMAGE[] = {
        "printf XXXX | dd of=model.safetensors bs=1 seek=20000 conv=notrunc",
        "truncate -s 1000 optimizer.safetensors",
        "rm config.json",
        "sed -i 's/\"update\": 20/\"update\": 19/' state.json",
        ": >state.json",
    };
    must_run("w2v-train micro.ini run.dir=whole");
    for (size_t i = 0; i < sizeof DAMAGE / sizeof *DAMAGE; i++) {
        must_run("rm -rf run && cp -a whole run && cd run/checkpoints/000020 && %s", DAMAGE[i]);
        must_run("w2v-train micro.ini");
        expect_printed_once("trying the checkpoint before it");
        expect_printed_once("resume   after update 10");
        expect_same_weights("whole", "run");
        cr_expect(isfinite(metric("run", "train", 15, "loss")));
    }
}

Test(resume, with_no_whole_checkpoint_nothing_is_touched) {
    must_run("w2v-train micro.ini run.stop_after=3 && truncate -s -1 run/checkpoints/last/model.safetensors "
             "&& cp -a run before");
    expect_status(2, "ranks 2 w2v-train micro.ini");
    expect_printed_once("000003/model.safetensors is damaged");
    expect_status(2, "w2v-eval run");
    expect_printed_once("is damaged");
    must_run("diff -r run before");
}

Test(resume, a_later_releases_checkpoint_is_not_replaced) {
    must_run("w2v-train micro.ini && sed -i 's/\"format_version\": [0-9]*/\"format_version\": 99/' "
             "run/checkpoints/last/state.json");
    expect_status(2, "w2v-train micro.ini");
    expect_printed("from a later release");
}

Test(resume, what_a_crash_leaves_is_cleared_away) {
    must_run("w2v-train micro.ini run.dir=whole && cp -a whole run && cd run && printf '{\"split\": \"tr' "
             ">>metrics.jsonl &&"
             "cd checkpoints && mv 000020 000020.partial && mkdir 000015.partial notes");
    must_run("w2v-train micro.ini && echo run/checkpoints/*");
    expect_printed("run/checkpoints/000010 run/checkpoints/000020 run/checkpoints/best run/checkpoints/last "
                   "run/checkpoints/notes\n");
    expect_printed_once("resume   after update 10");
    expect_same_weights("whole", "run");
    cr_expect_eq(metric("whole", "valid", 20, "loss"), metric("run", "valid", 20, "loss"));
}

Test(resume, an_unwritable_run_folder_is_one_clear_error) {
    expect_status(2, "ranks 2 w2v-train micro.ini run.dir=micro.ini/run");
    expect_printed_once("run.dir: cannot create the folder");
}

Test(resume, init_starts_from_a_models_weights) {
    must_run("w2v-train micro.ini run.dir=first && w2v-train micro.ini run.init=first run.stop_after=1");
    expect_same_weights("first", "run"); /* the first rate is 0 */
}

Test(resume, a_checkpoint_of_format_1_opens_whole) {
    must_run("mkdir -p run/checkpoints && cp -r '%s/tests/data/checkpoint-v1' run/checkpoints/000010",
             SOURCE_DIR);
    must_run("w2v-eval run/checkpoints/000010 --data audio --precision fp32 --json");
    cr_expect_float_eq(printed_number("loss"), 3.2329, 2e-3);
    must_run("w2v-train micro.ini");
    expect_printed("after update 10, from");
    expect_printed("), fp32: ");
    expect_not_printed("corpus");
    cr_expect_float_eq(metric("run", "train", 20, "loss"), 3.1588, 2e-3);
}

Test(resume, another_initial_model_is_refused_but_a_moved_one_is_not) {
    must_run("w2v-train micro.ini run.dir=a run.stop_after=1 && cp -r a b && ln -s a link && "
             "w2v-train micro.ini run.init=a run.stop_after=1");
    expect_status(2, "ranks 2 w2v-train micro.ini run.init=b");
    expect_printed_once("cannot change on resume. To start from");
    expect_status(2, "w2v-train micro.ini run.dir=b run.init=a");
    expect_printed("run.init was empty");
    must_run("ranks 2 w2v-train micro.ini run.stop_after=2");
    must_run("w2v-train micro.ini run.init=link run.stop_after=3");
    must_run("cp -r run hurt && : >hurt/checkpoints/last/state.json && "
             "w2v-train micro.ini run.dir=hurt run.stop_after=3");
    expect_printed("resume   after update 2");
    must_run("mv a moved && w2v-train micro.ini run.init=moved run.stop_after=4");
    expect_printed("resume   after update 3");
}

Test(resume, a_dry_run_says_where_the_job_would_start) {
    must_run("w2v-train --dry-run micro.ini optimizer.warmup_updates=1000000");
    expect_printed("weights  random");
    expect_printed("optimizer.warmup_updates is 1000000, but the run has only 20 updates");
    must_run("w2v-train micro.ini run.stop_after=2");
    must_run("ranks 2 w2v-train --dry-run micro.ini");
    expect_printed_once("resume   after update 2");
    must_run("ranks 2 w2v-train --dry-run micro.ini run.seed=5");
    expect_printed_once("this would be refused");
    expect_printed("run.seed");
}
