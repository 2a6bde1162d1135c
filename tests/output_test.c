/* Output is whole, or the status says so. */
#include "base/numbers.h"
#include "base/text.h"
#include "tests/support/faults.h"

#include <math.h>
#include <signal.h>

TestSuite(output, .init = enter_workspace, .fini = leave_workspace, .timeout = 120);

#define TRAIN "faulty w2v-train micro.ini data.workers=0 "

#define DISK_FILLS_IN_LINE_2 \
    "write HALF run/metrics.jsonl$ skip=1 times=1\nwrite ENOSPC run/metrics.jsonl$ skip=1"

Test(output, a_disk_that_is_full_for_a_moment_tears_and_loses_no_line) {
    must_run(TRAIN "run.dir=whole");
    set_faults(DISK_FILLS_IN_LINE_2 " times=3");
    must_run(TRAIN);
    expect_printed_once("metrics.jsonl: No space left on device");
    expect_undisturbed_run("whole", "run");
}

Test(output, lines_that_cannot_be_written_give_status_1_and_come_back_from_the_checkpoint) {
    must_run(TRAIN "run.dir=whole");
    for (int stop = 10; stop <= 20; stop += 10) {
        set_faults(DISK_FILLS_IN_LINE_2);
        expect_status(1, "rm -rf run; " TRAIN "data.outage_patience=0.05 run.stop_after=%d", stop);
        expect_printed_once("error: cannot write");
        cr_expect(isfinite(metric("run", "train", 5, "loss"))); /* which also parses every line */
        set_faults("");
        must_run("test ! -e run/FINISHED && " TRAIN "&& " TRAIN "&& test -e run/FINISHED");
        expect_undisturbed_run("whole", "run");
    }
}

Test(output, metrics_that_cannot_be_read_are_not_emptied) {
    must_run(TRAIN "run.stop_after=10 && cp run/metrics.jsonl before");
    set_faults("open,stat EIO run/metrics.jsonl$");
    expect_status(1, TRAIN);
    must_run("cmp before run/metrics.jsonl");
}

Test(output, a_failed_write_to_standard_output_is_status_1) {
    static const char *const COMMANDS[] = {"w2v-train micro.ini",     "w2v-train --dry-run --json micro.ini",
                                           "w2v-train --help-config", "w2v-train --version",
                                           "w2v-eval --help",         "w2v-eval run",
                                           "w2v-eval run --json",     "w2v-eval transcribe ctc --data audio"};
    must_run("ln -s '%s/tests/data/models/transformers5/ctc' .", SOURCE_DIR);
    for (int i = 0; i < COUNT_OF(COMMANDS); i++) {
        expect_status(1, "%s >/dev/full", COMMANDS[i]);
        expect_printed_once("cannot write to standard output: No space left on device");
    }
    must_run("test -e run/FINISHED && mkfifo pipe");
    expect_status(1, "exec 3<>pipe >pipe 3<&-; w2v-eval run");
    expect_printed_once("Broken pipe");
    expect_status(1, "w2v-train micro.ini run.dir=closed >&-");
    must_run("test -s closed/metrics.jsonl");
    expect_status(1, "grep -r 'audio s/s' closed");
}

Test(output, odd_names_survive_in_the_config_and_in_checkpoints) {
    must_run("w2v-train micro.ini run.dir=whole");
    must_run("odd=$'a\\tb\\nc\\xff\\'\\\\x41 ;#\\xc3\\xa9' && mv audio \"$odd\" && w2v-train micro.ini "
             "\"data.train=$odd\" run.stop_after=10");
    must_run("iconv -f UTF-8 -t UTF-8 run/config.ini | grep ^train");
    expect_printed("/a\\x09b\\x0ac\\xff\\x27\\x5cx41 ;#\xc3\xa9'\n");
    must_run("w2v-train run/config.ini run.stop_after=0");
    expect_printed("changed since the checkpoint: run.stop_after (10 -> 0)\n");
    expect_undisturbed_run("whole", "run");
    must_run("w2v-eval run && w2v-eval report run --out report.html");
    write_file("bad.ini", "data.train = $'a\\n'\n");
    expect_status(2, "w2v-train bad.ini");
    expect_printed_once("bad.ini:1: in $'...', a backslash");
}

/* It stands still in the checkpoint that it has found, while training goes on and removes that one. */
static void expect_evaluation_to_follow(const char *rule, const char *evaluate, int update) {
    set_faults(rule);
    const pid_t process = shell_start("exec %s", evaluate);
    wait_until("grep -qs BLOCK faults.log");
    must_run(
        "w2v-train micro.ini run.keep_checkpoints=1 data.valid_fraction=0 run.stop_after=%d && rm faults.log",
        update);
    set_faults("");
    cr_assert_eq(shell_wait(process).status, 0, "%s", last_output());
    cr_expect_eq(printed_number("update"), update);
    const double loss = printed_number("loss");
    must_run("w2v-eval run --data audio --json");
    cr_expect_float_eq(printed_number("loss"), loss, 1e-6);
}

Test(output, a_run_is_evaluated_while_it_trains) {
    must_run("w2v-train micro.ini data.valid_fraction=0 run.stop_after=1");
    expect_evaluation_to_follow("open BLOCK run/checkpoints/*/model times=1",
                                "faulty w2v-eval run --data audio --json", 2);
    expect_evaluation_to_follow("open BLOCK run/checkpoints/*/model skip=1 times=1",
                                "faulty w2v-eval run/checkpoints/last --data audio --json", 3);
    expect_evaluation_to_follow("open BLOCK run/checkpoints/*/model skip=1 times=1 rank=1",
                                "ranks 2 faulty w2v-eval run --data audio --json", 4);
}
