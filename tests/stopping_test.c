/* Whatever ends a run, its sound weights are saved first. */
#include "base/numbers.h"
#include "base/text.h"
#include "tests/support/faults.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

TestSuite(stopping, .init = enter_workspace, .fini = leave_workspace, .timeout = 120);

#define TRAIN "faulty w2v-train micro.ini data.workers=0 "
#define BRIEFLY "data.outage_patience=0.05 "

/* A rule with this holds from update 1 on. */
#define IN_TRAINING " if=run/skipped.tsv"

static int saved_update(void) {
    must_run("grep -Po '^  \"update\": \\K[0-9]+' run/checkpoints/last/state.json");
    return (int)strtol(last_output(), NULL, 10);
}

static void expect_undisturbed_after_resume(const char *train) {
    set_faults("");
    must_run("%s", train);
    expect_printed_once("resume   after update");
    expect_undisturbed_run("whole", "run");
    must_run("rm -r run");
}

/* A rank has two micro-batches of two or three clips, so the audio goes at each place in an update in turn.
 */
Test(stopping, adam_steps_on_no_rank_when_one_lacks_a_batch) {
    const char *train = "ranks 2 " TRAIN BRIEFLY "data.batches_per_update=4";
    must_run("%s run.dir=whole", train);
    for (int skip = 11; skip <= 17; skip += 2) {
        set_faults(phrase("open EIO audio/ skip=%d rank=%d" IN_TRAINING, skip, skip / 2 % 2).chars);
        expect_status(1, "%s", train);
        expect_printed_once("the run is saved, after update");
        expect_not_printed("not finite");
        expect_undisturbed_after_resume(train);
    }
}

/* With one clip an update, the eighth file is fetched at the end of update 7. */
Test(stopping, a_failed_prefetch_voids_no_finished_update) {
#define ONE_CLIP TRAIN BRIEFLY "data.max_clips=1 data.batches_per_update=1 data.valid_fraction=0 "
    must_run(ONE_CLIP "run.dir=whole run.stop_after=7");
    set_faults("open EIO audio/ skip=7" IN_TRAINING);
    expect_status(1, ONE_CLIP);
    cr_expect_eq(saved_update(), 7);
    expect_same_weights("whole", "run");
    must_run("rm -r run && " ONE_CLIP "optimizer.max_update=7 && test -e run/FINISHED");
    expect_not_printed("cannot read");
}

Test(stopping, too_much_bad_audio_ends_the_run_saved) {
    set_faults("open ENOENT audio/[02468].wav" IN_TRAINING);
    expect_status(2, "ranks 2 " TRAIN BRIEFLY "data.max_bad_fraction=0.1 run.save_interval_updates=0");
    expect_printed_once("is bad");
    const int update = saved_update();
    cr_expect(isfinite(metric("run", "train", update, "loss")));
    must_run("test ! -e run/FINISHED && w2v-eval run");
}

Test(stopping, a_hang_up_saves_unless_it_is_ignored) {
    must_run(TRAIN "run.dir=whole");
    set_faults("write SIGHUP run/metrics.jsonl$ times=1");
    must_run("env --default-signal=HUP " TRAIN);
    expect_printed_once("stopped by a signal after update 6");
    cr_expect(isfinite(metric("run", "train", 6, "loss")));
    expect_undisturbed_after_resume(TRAIN);
    set_faults("write SIGHUP run/metrics.jsonl$ times=1");
    must_run("nohup " TRAIN "&& test -e run/FINISHED");
}

Test(stopping, a_closed_pipe_saves_and_gives_status_1) {
    must_run(TRAIN "run.dir=whole");
    set_faults("write BLOCK run/metrics.jsonl$");
    expect_status(1, "set -o pipefail; " TRAIN "| { grep -q '^train  *5/'; exec <&-; : >faults; }");
    expect_printed_once("cannot write to standard output: Broken pipe");
    expect_printed_once("the run is saved, after update 10");
    expect_undisturbed_after_resume(TRAIN);
}

Test(stopping, finished_goes_as_soon_as_there_is_more_to_do) {
    must_run(TRAIN);
    must_run(TRAIN "optimizer.max_update=30 run.stop_after=15 && test ! -e run/FINISHED");
    expect_printed("nothing to do");
    must_run("ranks 2 " TRAIN "optimizer.max_update=12 && test -e run/FINISHED");
    expect_printed_once("warning: optimizer.max_update is 12, but 20 updates are already done");
    set_faults("opendir SIGKILL audio");
    expect_status(128 + SIGKILL, TRAIN "optimizer.max_update=30");
    must_run("test ! -e run/FINISHED");
}

Test(stopping, the_count_of_collapsed_updates_survives_and_the_way_back_is_named) {
#define DYING                                                                                     \
    TRAIN "optimizer.max_update=400 run.keep_checkpoints=1 run.validate_interval_updates=0 "      \
          "run.collapse_patience=30 model.extractor_mode=layer_norm model.conv_bias=true "        \
          "model.feature_grad_mult=1 objective.diversity_weight=0 objective.penalty_weight=1000 " \
          "optimizer.lr=0.3 run.save_interval_updates=2 "
    expect_status(3, DYING "run.dir=whole");
    const char *words = "for 30 updates up to ", *death = strstr(last_output(), words);
    cr_assert(death, "%s", last_output());
    const int end = (int)strtol(death + strlen(words), NULL, 10);
    must_run(DYING "run.stop_after=%d", end - 10);
    expect_printed("looks collapsed");
    expect_status(3, DYING);
    expect_printed_once(phrase("%s%d,", words, end).chars);
    expect_printed_once(phrase("/run/checkpoints/%06d and a new run.dir", (end - 30) / 2 * 2).chars);
    must_run("test -d run/checkpoints/%06d", (end - 30) / 2 * 2);
}
