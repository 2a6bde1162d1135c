/* Audio that goes away, or changes, while a program is reading it. */
#include "base/numbers.h"
#include "base/text.h"
#include "tests/support/faults.h"
#include "tests/support/sounds.h"

#include <math.h>
#include <signal.h>
#include <sndfile.h>
#include <stdlib.h>

TestSuite(outage, .init = enter_workspace, .fini = leave_workspace, .timeout = 120);

/* Ends a rule that holds from update 1 on. With no workers, nothing is read before that. */
#define IN_TRAINING " if=run/skipped.tsv"
#define TRAIN "faulty w2v-train micro.ini data.workers=0 "
#define ENDLESS TRAIN "optimizer.max_update=1000000 run.save_interval_updates=0 run.log_interval=1 "
#define BRIEFLY "data.outage_patience=0.1 "

static void wait_for_the_wait(void) {
    wait_until("grep -qs 'seems to be down' .err*");
}

static void expect_end(pid_t process, int status) {
    cr_assert_eq(shell_wait(process).status, status, "%s", last_output());
}

static void expect_undisturbed(void) {
    expect_same_weights("whole", "run");
    expect_same_output("grep valid $1/metrics.jsonl", "whole", "run");
    must_run("cmp "
             "{whole,run}/skipped.tsv");
}

/* The program stands still at its first read of training, while the command runs. */
static pid_t change_in_mid_run(const char *train, const char *command) {
    set_faults("open BLOCK *.[wt]a[vr]" IN_TRAINING);
    const pid_t process = shell_start("rm -f faults.log; exec %s", train);
    wait_until("grep -qs BLOCK faults.log");
    must_run("%s && rm faults.log", command);
    set_faults("");
    return process;
}

Test(outage, errors_that_pass_change_nothing) {
    static const char *const RULES[] = {
        "open ENOENT audio/ skip=20 times=150" IN_TRAINING,
        "open ENOENT audio/deeper/ skip=9 times=80" IN_TRAINING,
        "open EACCES audio/ skip=20 times=150" IN_TRAINING,
        "read EIO audio/ skip=307 times=60" IN_TRAINING,
        "stat ESTALE audio/ skip=20 times=30" IN_TRAINING,
        "read EIO audio/deeper/1 skip=40 times=8" IN_TRAINING,
        "open ENOENT audio/deeper/21.wav times=6" IN_TRAINING,
    };
    must_run(TRAIN "run.dir=whole");
    for (int i = 0; i < COUNT_OF(RULES); i++) {
        set_faults(RULES[i]);
        must_run("rm -rf run faults.log; " TRAIN
                 "data.max_bad_fraction=0 data.workers=%d && test -s faults.log",
                 i % 3);
        expect_not_printed("skipping");
        expect_undisturbed();
    }
}

Test(outage, a_mount_that_vanishes_is_waited_for) {
    static const char *const MOVES[][2] = {
        {"mv audio away", "mv away audio"},
        {"mv audio/deeper away && mkdir audio/deeper", "mv -T away audio/deeper"}};
    must_run(TRAIN "run.dir=whole");
    for (int i = 0; i < COUNT_OF(MOVES); i++) {
        must_run("rm -rf run && truncate -s 0 .err*");
        const pid_t process = change_in_mid_run(TRAIN, MOVES[i][0]);
        wait_for_the_wait();
        must_run("%s", MOVES[i][1]);
        expect_end(process, 0);
        expect_printed_once("waiting for up to 10.0 min (data.outage_patience)");
        expect_printed_once("the storage is back");
        expect_undisturbed();
    }
}

/* The naps of 15 tries add up to 8 s. Only rank 2 waits for the storage, and the others for it. */
Test(outage, waiting_is_progress_on_every_rank) {
    must_run("ranks 3 " TRAIN "run.dir=whole data.batches_per_update=3");
    set_faults("open EIO audio/ skip=4 times=60 rank=2" IN_TRAINING);
    must_run("ranks 3 " TRAIN "data.batches_per_update=3 run.timeout=3");
    const char *back = strstr(last_output(), "back after ");
    cr_assert(back && strtod(back + strlen("back after "), NULL) > 4, "%s", last_output());
    expect_undisturbed();
}

Test(outage, past_the_patience_the_run_is_saved_and_resumes_exactly) {
    for (int ranks = 1; ranks <= 2; ranks++) {
        set_faults("");
        must_run("rm -rf run whole; ranks %d " TRAIN "run.dir=whole", ranks);
        set_faults(ranks == 1 ? "open ENOENT audio/ skip=14" IN_TRAINING
                              : "open EIO audio/ skip=9 rank=1" IN_TRAINING);
        expect_status(1, "ranks %d " TRAIN BRIEFLY, ranks);
        expect_printed_once("which is longer than data.outage_patience");
        expect_not_printed("skipping");
        set_faults("");
        must_run("ranks %d " TRAIN, ranks);
        expect_printed_once("resume   after update");
        expect_undisturbed();
    }
}

Test(outage, a_stop_signal_is_obeyed_by_a_rank_that_waits_and_through_one_that_does_not) {
    must_run("ranks 2 " TRAIN "run.dir=whole");
    set_faults("open SIGTERM audio/ skip=9 times=1 rank=0" IN_TRAINING
               "\nopen EIO audio/ skip=9 rank=0" IN_TRAINING);
    must_run("ranks 2 " TRAIN);
    expect_printed_once("stopped by a signal");
    set_faults("open EIO audio/ skip=9 rank=0" IN_TRAINING);
    must_run("rm -r run && truncate -s 0 .err*");
    const pid_t launcher =
        shell_start("exec ranks 2 bash -c 'echo $$ >pid$OMPI_COMM_WORLD_RANK; exec " TRAIN "'");
    wait_for_the_wait();
    must_run("kill -USR1 $(<pid1)");
    expect_end(launcher, 0);
    expect_printed_once("stopped by a signal");
    set_faults("");
    must_run("ranks 2 " TRAIN);
    expect_printed_once("resume   after update");
    expect_undisturbed();
}

Test(outage, a_validation_waits_too_and_gives_no_score_for_a_part) {
    must_run("cp -r audio/deeper valid && " TRAIN "data.valid=valid run.dir=whole");
    set_faults("open ENOENT valid/ skip=5 times=50" IN_TRAINING);
    must_run(TRAIN "data.valid=valid data.workers=2");
    expect_printed("seems to be down");
    expect_undisturbed();
    set_faults("open ENOENT valid/ skip=5" IN_TRAINING);
    expect_status(1, "rm -r run && " TRAIN BRIEFLY "data.valid=valid");
    expect_printed_once("which is longer than data.outage_patience");
    cr_expect(isnan(metric("run", "valid", 10, "loss")));
    set_faults("");
    must_run(TRAIN "data.valid=valid");
    expect_printed_once("resume   after update 10");
    expect_undisturbed();
}

/* A slow machine stops before the outage, and for the same reason. */
Test(outage, the_time_limit_ends_a_wait_in_time_to_save) {
    set_faults("open EIO audio/ skip=14" IN_TRAINING);
    must_run(TRAIN "run.time_limit=2.5 && test -e run/checkpoints/last");
    expect_printed_once("stopped for run.time_limit");
}

Test(outage, a_file_that_stays_gone_is_replaced_and_a_read_error_is_not_counted) {
    set_faults("read EIO audio/deeper/21.wav" IN_TRAINING);
    must_run(TRAIN BRIEFLY "data.max_bad_fraction=0 data.valid_fraction=0 && cat run/skipped.tsv");
    expect_printed_once("s): read error");
    expect_printed_once("read error\t");
    expect_not_printed("seems to be down");
}

/* Each half of the rules takes 5 of the 24 files, and the limit lies between 5 and 10. */
Test(outage, files_that_are_back_no_longer_count) {
    set_faults("open ENOENT audio/[02468].wav" IN_TRAINING);
    const pid_t process = shell_start(
        "exec " ENDLESS "data.outage_patience=0.01 data.valid_fraction=0 data.max_bad_fraction=0.3");
    wait_until("(( $(grep -cs 'no such' run/skipped.tsv) + 0 == 5 ))");
    set_faults("open PASS audio/[02468].wav");
    wait_until("(( $(grep -c PASS faults.log) > 50 ))");
    set_faults("open ENOENT audio/deeper/[13579].wav");
    wait_until("(( $(grep -c 'no such' run/skipped.tsv) == 10 ))");
    kill(process, SIGUSR1);
    expect_end(process, 0);
}

Test(outage, the_bad_fraction_is_that_of_each_corpus) {
    must_run("mkdir small && mv audio/{0,2,4,6}.wav small");
    expect_end(change_in_mid_run(ENDLESS BRIEFLY
                                 "data.train=audio,small data.valid_fraction=0 optimizer.max_update=100",
                                 "rm small/{0,2,4}.wav"),
               2);
    expect_printed_once("/small is bad");
}

Test(outage, a_file_or_shard_that_changes_is_noticed) {
    write_sound("other.wav",
                (Sound){0.46, 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16, 99}); /* as long as 2.wav */
    expect_end(change_in_mid_run(TRAIN "data.valid_fraction=0",
                                 "touch -r audio/2.wav other.wav && cp -p other.wav audio/2.wav"),
               0);
    expect_printed_once("audio/2.wav (0.0 to 0.5 s): changed since it was indexed");

    /* Its members are all of one size, so each place in it still holds a whole file. */
    must_run("rm -r run && mkdir same");
    for (int i = 1; i <= 4; i++)
        write_sound(phrase("same/%d.wav", i).chars,
                    (Sound){0.5, 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16, i});
    must_run("tar -cf shard.tar same/{1,2,3,4}.wav");
    expect_end(change_in_mid_run(TRAIN "data.train=shard.tar data.valid_fraction=0",
                                 "tar -cf shard.tar same/{2,1,3,4}.wav"),
               0);
    cr_expect_eq(times_printed("s): changed since it was indexed"), 2, "%s", last_output());
}

Test(outage, files_that_are_only_touched_are_still_used) {
    must_run(TRAIN "run.dir=whole");
    expect_end(change_in_mid_run(TRAIN, "touch -d tomorrow audio/*.wav"), 0);
    expect_printed_once("changed or touched");
    expect_undisturbed();
}

Test(outage, the_list_of_skipped_files_survives_a_resume_and_a_full_disk) {
    write_samples("audio/silent.wav", (float[12000]){0}, 12000);
    write_file("audio/text.wav", "words");
    set_faults("write HALF run/skipped.tsv$ times=1\nwrite ENOSPC run/skipped.tsv$ times=1");
    must_run(TRAIN "data.valid_fraction=0 run.stop_after=15 && cp run/skipped.tsv before");
    expect_printed_once("No space left");
    set_faults("");
    must_run("cut -f1 before | paste -sd, && printf 'torn\\tli' >>run/skipped.tsv");
    expect_printed("cause,not audio,silent\n");
    must_run(TRAIN "data.valid_fraction=0 run.stop_after=16 && cmp before run/skipped.tsv");
    must_run(TRAIN "data.valid_fraction=0 optimizer.max_update=40 && cmp before run/skipped.tsv");
    expect_printed("1 silent");
}

/* Each command opens the 24 files to index them, and then again to read them. */
Test(outage, verifying_and_evaluating_wait_too) {
    static const char *const COMMANDS[][2] = {
        {"w2v-train --dry-run --verify --json micro.ini run.dir=none", "data.outage_patience=0.05"},
        {"w2v-eval run --data audio --json", "--outage-patience 0.05"},
        {"w2v-eval features run --data audio --out features --json", "--outage-patience 0.05"},
        {"w2v-eval probe run --train some.csv --test others.csv --json", "--outage-patience 0.05"},
        {"w2v-eval transcribe '" SOURCE_DIR "/tests/data/models/transformers5/ctc' --data audio",
         "--outage-patience 0.05"},
    };
    must_run(TRAIN
             "run.stop_after=1 && { echo path,label; find audio -name '*.wav' -printf '%%p,%%h\\n'; } "
             ">labels.csv && sed -n '1p; 2~2p' labels.csv >some.csv && sed -n '1~2p' labels.csv >others.csv");
    for (int i = 0; i < COUNT_OF(COMMANDS); i++) {
        const int skip = 34;
        must_run("%s >expected && rm -rf features", COMMANDS[i][0]);
        set_faults(phrase("open ENOENT audio/ skip=%d times=100", skip).chars);
        must_run("faulty %s >found && sed -i 's/\"peak_memory_mib[^,]*//; s/\"estimated_seconds[^,]*//; "
                 "s/\"warnings.*//' expected found "
                 "&& cmp expected found",
                 COMMANDS[i][0]);
        expect_printed("the storage is back");
        const bool is_one_task =
            strstr(COMMANDS[i][0], " features ") || strstr(COMMANDS[i][0], " transcribe ");
        set_faults(phrase("open EIO audio/ skip=%d rank=%d", (skip - 10) / 2 + 3, !is_one_task).chars);
        expect_status(
            1, "rm -rf features; ranks 2 faulty %s %s >found; status=$?; test -s found || exit $status",
            COMMANDS[i][0], COMMANDS[i][1]);
        expect_printed_once(strstr(COMMANDS[i][0], "w2v-eval") ? "which is longer than --outage-patience"
                                                               : "which is longer than data.outage_patience");
        expect_not_printed("skipping");
    }
}
