/* A run is never lost: crashes, signals, full disks, stalls, divergence and collapse. */
#include "base/random.h"
#include "base/text.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <math.h>
#include <signal.h>
#include <sndfile.h>
#include <stdlib.h>
#include <unistd.h>

TestSuite(survival, .init = enter_workspace, .fini = leave_workspace);

#define WITHOUT_END " micro.ini optimizer.max_update=1000000 run.save_interval_updates=0 run.log_interval=1"
#define ENDLESS "w2v-train" WITHOUT_END

static void wait_for_training(void) {
    wait_until("test -s run/metrics.jsonl");
}

/* One of the launcher's own children: the ranks, in the order in which it started them. */
static pid_t rank_of(pid_t launcher, int rank) {
    const Outcome found =
        shell("tr ' ' '\\n' </proc/%d/task/%d/children | sed -n %dp", launcher, launcher, rank + 1);
    const pid_t process = (pid_t)strtol(found.out, NULL, 10);
    cr_assert(process > 0);
    return process;
}

/* Every other kill comes at a step of writing to the disk, of which a save has about twenty. */
Test(survival, twenty_kills_at_random_moments_change_nothing) {
#define RECIPE                                                                                          \
    " micro.ini optimizer.max_update=400 run.save_interval_updates=3 run.validate_interval_updates=30 " \
    "run.log_interval=1"
    const char *command = "ranks 2 w2v-train" RECIPE;
    int during_a_save = 0;
    for (int round = 0; round < 20; round++) {
        const int step = 1 + random_below((RandomStream){{4, 0}}, round, round % 2 ? 60 : 20);
        const pid_t launcher = shell_start("%s=%d exec ranks 2 scripted-train" RECIPE,
                                           round % 2 ? "HALT_AT_DISK" : "HALT_AT_BACKWARD", step);
        wait_until("test -e halted");
        const pid_t ranks[] = {rank_of(launcher, 0), rank_of(launcher, 1)};
        kill(ranks[0], SIGKILL);
        kill(ranks[1], SIGKILL);
        shell_wait(launcher);
        during_a_save += shell("rm halted; compgen -G 'run/checkpoints/*.partial'").status == 0 && round % 2;
    }
    cr_expect(during_a_save >= 3, "only %d kills came during a save", during_a_save);
    must_run("test ! -e run/FINISHED && %s", command);
    expect_printed("resume   after update");
    expect_not_printed("trying the checkpoint before");
    must_run("%s run.dir=whole", command);
    expect_same_weights("whole", "run");
    expect_same_output("cut -d, -f1-9 $1/metrics.jsonl && ls $1/checkpoints", "whole", "run");
}

Test(survival, other_ranks_threads_and_workers_continue_the_same_experiment) {
    const char *train = "w2v-train micro.ini data.batches_per_update=6 run.log_interval=1 run.precision=fp32";
    must_run("ranks 2 %s run.dir=stopped run.stop_after=7 && cp -a stopped two && cp -a stopped one && cp -a "
             "stopped three",
             train);
    must_run("ranks 2 %s run.dir=two run.stop_after=12", train);
    must_run("%s run.dir=one run.stop_after=12 run.threads=3 data.workers=0", train);
    must_run("ranks 3 %s run.dir=three run.stop_after=12 data.workers=2", train);
    cr_expect(weight_distance("one/checkpoints/last", "two/checkpoints/last", "stopped/checkpoints/last") <
              1e-3);
    cr_expect(weight_distance("three/checkpoints/last", "two/checkpoints/last", "stopped/checkpoints/last") <
              1e-3);
    for (int update = 8; update <= 12;
         update++) { /* other clips, masks or negatives would move these by far more */
        cr_expect_float_eq(metric("one", "train", update, "loss"), metric("two", "train", update, "loss"),
                           1e-5);
        cr_expect_eq(metric("three", "train", update, "accuracy"),
                     metric("two", "train", update, "accuracy"));
    }
}

static void expect_clean_stop(pid_t process, const char *reason) {
    const Outcome outcome = shell_wait(process);
    cr_expect_eq(outcome.status, 0, "%s", outcome.err);
    expect_printed_once(reason);
    must_run("test ! -e run/FINISHED && w2v-eval run --json");
    cr_expect(isfinite(metric("run", "train", printed_number("update"), "loss")));
    cr_expect(isnan(metric("run", "train", printed_number("update") + 1, "loss")));
    must_run("rm -r run");
}

Test(survival, signals_save_and_stop) {
    const int signals[] = {SIGUSR1, SIGTERM, SIGINT};
    for (int i = 0; i < 3; i++) {
        const pid_t process = shell_start("exec " ENDLESS);
        wait_for_training();
        kill(process, signals[i]);
        expect_clean_stop(process, "stopped by a signal");
    }
    for (int to_one_rank = 0; to_one_rank < 2; to_one_rank++) {
        const pid_t launcher = shell_start("exec ranks 2 " ENDLESS);
        wait_for_training();
        kill(to_one_rank ? rank_of(launcher, 1) : launcher, to_one_rank ? SIGTERM : SIGUSR1);
        expect_clean_stop(launcher, "stopped by a signal");
    }
}

/* An update takes 10 s. The job keeps time for two more in hand, and 10 s to spare, so it stops at 100 s. */
Test(survival, the_clock_can_call_for_saves_and_for_the_end) {
    must_run("BACKWARD_SECONDS=10 ranks 2 scripted-train" WITHOUT_END
             " run.time_limit=0:02:05 run.save_interval_time=35s run.keep_checkpoints=0 "
             "run.validate_interval_updates=0");
    expect_printed_once("stopped for run.time_limit after update 10,");
    must_run("cd run/checkpoints && echo 0*");
    expect_printed("000004 000008 000010\n");
}

Test(survival, two_jobs_cannot_share_a_folder_and_a_killed_one_leaves_no_lock) {
    const pid_t first = shell_start("SLURM_JOB_ID=41 exec " ENDLESS);
    wait_for_training();
    expect_status(2, "w2v-train micro.ini");
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    expect_printed_once("another job is using the run folder");
    expect_printed_once(phrase("/run: process %d on %s, in Slurm job 41", first, host).chars);
    kill(first, SIGKILL);
    shell_wait(first);
    must_run("w2v-train micro.ini");
}

Test(survival, a_failed_write_is_reported_and_harms_no_older_checkpoint) {
    must_run(
        "w2v-train micro.ini run.dir=whole && w2v-train micro.ini run.stop_after=4 run.keep_checkpoints=1");
    expect_status(1, "ulimit -f 40 && w2v-train micro.ini run.keep_checkpoints=1");
    expect_printed("a checkpoint was not saved");
    expect_printed_once("error: cannot write");
    expect_printed("train 20/20");
    expect_status(1,
                  "ulimit -f 40 && w2v-train micro.ini optimizer.max_update=1000000 run.log_interval=1000");
    must_run("test ! -e run/FINISHED && echo run/checkpoints/*");
    expect_printed("run/checkpoints/000004 run/checkpoints/last\n");
    must_run("w2v-train micro.ini");
    expect_same_weights("whole", "run");
}

Test(survival, a_full_disk_is_survived) {
    if (shell("mkdir disk && unshare -rm mount -t tmpfs none disk").status != 0)
        cr_skip_test("cannot mount a small disk here");
    must_run("unshare -rm bash -c 'mount -t tmpfs -o size=200k none disk && w2v-train micro.ini "
             "run.dir=disk/run data.outage_patience=0.1;"
             "test $? = 1 && w2v-eval disk/run --json'");
    expect_printed("No space left on device");
    cr_expect_eq(printed_number("update"), 10);
}

Test(survival, a_stalled_or_dead_rank_ends_the_job) {
    pid_t launcher =
        shell_start("MPIEXEC_TIMEOUT=60 exec ranks 2 scripted-train" WITHOUT_END " run.timeout=2");
    wait_for_training();
    const pid_t stalling = rank_of(launcher, 1);
    kill(stalling, SIGSTOP);
    must_run("until grep -q stopped /proc/%d/status; do sleep 0.01; done; touch stalled", stalling);
    cr_expect_eq(shell_wait(launcher).status, 1);
    expect_printed("no progress for 2 s (run.timeout)");
    expect_printed("(rank 0, update ");

    must_run("rm -r run");
    launcher = shell_start("exec ranks 2 " ENDLESS);
    wait_for_training();
    kill(rank_of(launcher, 0), SIGKILL);
    cr_expect_neq(shell_wait(launcher).status, 0);
}

Test(survival, files_that_vanish_in_mid_run_leave_the_ranks_in_step) {
    const pid_t launcher = shell_start("exec ranks 2 " ENDLESS " data.outage_patience=0.2");
    wait_for_training();
    must_run("rm audio/{0,2,4,6}.wav && truncate -s 3000 audio/{8,10}.wav");
    wait_until("grep -q 'no such file.*audio/2.wav' run/skipped.tsv && grep -q 'truncated.*audio/8.wav' "
               "run/skipped.tsv");
    must_run("wc -l <run/metrics.jsonl >lines"); /* and several passes more, which meet them again */
    wait_until("(( $(wc -l <run/metrics.jsonl) > $(<lines) + 50 ))");
    kill(launcher, SIGUSR1);
    cr_expect_eq(shell_wait(launcher).status, 0);
    expect_printed_once("audio/2.wav");
    expect_printed_once("audio/8.wav");
}

/* Update 2 is the first with a rate, and throws the weights so far that every later gradient overflows. */
Test(survival, non_finite_gradients_are_skipped_and_then_end_the_run) {
    expect_status(3, "ranks 2 w2v-train micro.ini optimizer.lr=1e25 run.save_interval_updates=1 "
                     "run.max_skipped_updates=4");
    cr_expect_eq(times_printed("the gradient of update 3 is not finite; it is skipped"), 3);
    expect_printed_once("not finite 4 times in a row, first in project_q.weight");
    expect_printed("/audio/");
    must_run("readlink run/checkpoints/last");
    expect_printed("000002");
    write_sound("long.wav", (Sound){8, 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16});
    expect_status(3, "w2v-train micro.ini optimizer.lr=1e25 run.dir=windows data.train=long.wav");
    cr_expect(strstr(last_output(), "were from /") && strstr(last_output(), "long.wav\n"), "%s",
              last_output());
    expect_not_printed("long.wav, ");
}

Test(survival, a_skipped_update_leaves_the_weights_and_moments_untouched) {
    must_run("w2v-train micro.ini optimizer.lr=1e25 run.stop_after=2 run.dir=before");
    const pid_t process =
        shell_start("exec w2v-train micro.ini optimizer.lr=1e25 run.max_skipped_updates=1000000 2>warnings");
    wait_until("grep -qs skipped warnings");
    kill(process, SIGUSR1);
    cr_expect_eq(shell_wait(process).status, 0);
    expect_same_weights("before", "run");
    must_run("cmp {before,run}/checkpoints/last/optimizer.safetensors");
    expect_status(1, "grep '\"attempt\": 2,' "
                     "run/checkpoints/last/state.json");
}

Test(survival, nothing_non_finite_is_saved) {
    must_run("w2v-train micro.ini run.stop_after=3");
    /* A step of lr·decay·weight passes the largest float while the gradient is still finite. */
    expect_status(3, "w2v-train micro.ini run.stop_after=4 optimizer.lr=1e36 optimizer.weight_decay=1000");
    expect_printed_once("is not finite, so it is not saved");
    must_run("readlink run/checkpoints/last");
    expect_printed("000003");
}

#define LONG_RUN \
    "w2v-train micro.ini optimizer.max_update=400 run.log_interval=10 run.validate_interval_updates=0"

Test(survival, a_collapse_ends_the_run_and_keeps_the_last_healthy_checkpoint) {
    expect_status(
        3,
        "ranks 2 " LONG_RUN " model.extractor_mode=layer_norm model.conv_bias=true model.feature_grad_mult=1 "
        "objective.diversity_weight=0 objective.penalty_weight=1000 optimizer.lr=0.3 "
        "run.save_interval_updates=2 run.keep_checkpoints=1 run.collapse_patience=40 run.log_interval=1");
    expect_printed_once("the codebook has collapsed");
    expect_printed("raise objective.diversity_weight");
    must_run("w2v-eval run --json");
    cr_expect(isfinite(metric("run", "train", printed_number("update") + 40, "loss")));
}

Test(survival, a_loss_that_stays_at_chance_gets_one_warning) {
    must_run(LONG_RUN " optimizer.lr=1e-9");
    expect_printed_once("still at chance");
    expect_not_printed("collapsed");
}
