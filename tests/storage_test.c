/* A run folder on storage that fails: nothing is deleted on doubt. */
#include "base/numbers.h"
#include "base/text.h"
#include "src/store/state_file.h"
#include "tests/support/faults.h"

#include <math.h>
#include <signal.h>

TestSuite(storage, .init = enter_workspace, .fini = leave_workspace, .timeout = 120);

#define TRAIN "faulty w2v-train micro.ini data.workers=0 "
#define KEEP_ONE TRAIN "optimizer.max_update=60 run.keep_checkpoints=1 "

static void expect_checkpoints(const char *names) {
    must_run("cd run/checkpoints && echo *");
    cr_expect_str_eq(last_output(), phrase("%s\n", names).chars);
}

Test(storage, a_checkpoint_whose_state_cannot_be_read_is_kept_with_its_title) {
    must_run(KEEP_ONE "run.stop_after=10");
    must_run(KEEP_ONE "run.stop_after=20 run.validate_interval_updates=0");
    set_faults("open ESTALE run/checkpoints/000010/state.json");
    must_run(KEEP_ONE "run.stop_after=40 run.validate_interval_updates=0 && readlink run/checkpoints/best");
    expect_printed_once("Stale file handle; that checkpoint is kept");
    expect_printed("\n000010\n");
    expect_checkpoints("000010 000040 best last");

    set_faults("");
    must_run(": >run/checkpoints/000010/state.json && " KEEP_ONE
             "run.stop_after=50 && readlink run/checkpoints/best");
    expect_printed_once("that checkpoint is kept");
    expect_printed("\n000050\n");
    expect_checkpoints("000010 000050 best last");
}

Test(storage, a_resume_waits_for_its_checkpoint) {
    must_run(TRAIN "run.dir=whole && " TRAIN "run.stop_after=15 && cp -a run before");
    set_faults("open,read EIO run/checkpoints/0");
    expect_status(1, "ranks 2 " TRAIN "data.outage_patience=0.05");
    expect_printed_once("which is longer than data.outage_patience");
    must_run("diff -r -x .lock run before");
    set_faults("open EIO run/skipped.tsv$");
    expect_status(1, "ranks 2 " TRAIN "data.outage_patience=0.05");
    set_faults("opendir EIO run/checkpoints times=2\nopen ESTALE run/checkpoints/0 times=5\nread EIO "
               "run/checkpoints/000015/model times=2");
    must_run(TRAIN);
    expect_printed_once("after update 15, from");
    expect_same_weights("whole", "run");
}

Test(storage, a_checkpoint_that_is_passed_over_is_not_overwritten) {
    must_run(TRAIN "&& cp -a run whole");
    set_faults("read EIO run/checkpoints/000020/optimizer");
    must_run(TRAIN "data.outage_patience=0.05");
    expect_printed_once("trying the checkpoint before it");
    expect_checkpoints("000010 000020 000020.unread best last");
    must_run("diff -r whole/checkpoints/000020 run/checkpoints/000020.unread");
    expect_undisturbed_run("whole", "run");
}

Test(storage, failed_tidying_is_a_warning) {
    static const char *const RULES[] = {"rename EBUSY run/checkpoints/*.partial$",
                                        "unlink EBUSY run/checkpoints/0", "symlink EIO run/checkpoints/",
                                        "opendir EIO run/checkpoints$ skip=1"};
    must_run(KEEP_ONE "run.dir=whole");
    for (int i = 0; i < COUNT_OF(RULES); i++) {
        set_faults(RULES[i]);
        must_run("rm -rf run; " KEEP_ONE "&& test -e run/FINISHED && w2v-eval run --json");
        expect_printed_once("could not be cleaned up");
        expect_not_printed("not saved");
        cr_expect_eq(printed_number("update"), 60);
        set_faults("");
        must_run(KEEP_ONE);
        expect_undisturbed_run("whole", "run");
    }
}

Test(storage, it_works_without_symbolic_links) {
    must_run(KEEP_ONE "run.dir=whole");
    set_faults("symlink EPERM run/");
    must_run(KEEP_ONE "run.stop_after=25 && " KEEP_ONE);
    expect_not_printed("cleaned up");
    expect_same_output("ls $1/checkpoints", "whole", "run");
    must_run("test -z \"$(find run -type l)\" && "
             "readlink whole/checkpoints/best | cmp - run/checkpoints/best");
    expect_same_output("for name in '' /checkpoints/best /checkpoints/last/; do w2v-eval $1$name --json | "
                       "sed s/run/whole/ || exit; done",
                       "whole", "run");
    must_run(KEEP_ONE "run.dir=next run.init=run/checkpoints/best run.stop_after=1 && cmp "
                      "{whole/checkpoints/best,next/checkpoints/last}/model.safetensors");
}

Test(storage, a_save_is_tried_again_and_makes_no_folder_under_a_lost_mount) {
    must_run(TRAIN "run.dir=whole");
    set_faults(
        "write ENOSPC run/checkpoints/000010 skip=3 times=3\nfsync EIO run/checkpoints$ skip=3 times=1");
    must_run(TRAIN);
    expect_printed_once("No space left on device; trying again");
    expect_printed_once("Input/output error; trying again");
    expect_checkpoints("000010 000020 best last");
    expect_undisturbed_run("whole", "run");

    set_faults("mkdir BLOCK run/checkpoints$ if=run/skipped.tsv");
    const pid_t process = shell_start("rm -r run && exec " TRAIN "2>warnings");
    wait_until("grep -qs BLOCK faults.log");
    must_run("mv run away && : >faults");
    wait_until("grep -q 'trying again' warnings");
    must_run("test ! -e run && mv away run");
    cr_expect_eq(shell_wait(process).status, 0);
    expect_undisturbed_run("whole", "run");
}

Test(storage, a_job_reads_each_state_once) {
    set_faults("open PASS run/checkpoints/*[0-9]/state.json$");
    must_run(TRAIN "run.save_interval_updates=1 run.keep_checkpoints=0 && wc -l <faults.log");
    expect_printed("\n20\n");
}

Test(storage, a_setting_of_a_later_release_is_not_taken_for_damage) {
    json_t *state;
    Error error;
    must_run(TRAIN);
    cr_assert(state_file_read("run/checkpoints/000020", VERIFY_STATE, &state, &error));
    json_object_set_new(json_object_get(state, "settings"), "run.novelty", json_string("1"));
    cr_assert(state_file_replace("run/checkpoints/000020", state, &error));
    expect_status(2, TRAIN);
    expect_printed_once("unknown setting run.novelty");
    expect_checkpoints("000010 000020 best last");
}

Test(storage, a_dry_run_sees_a_folder_that_cannot_be_written) {
    set_faults("stat EROFS run/checkpoints$");
    must_run("faulty w2v-train --dry-run micro.ini");
    expect_printed_once("this would be refused: run.dir: cannot write");
}

/* If the second try removed it first, a kill at that moment would leave half of it. */
Test(storage, a_checkpoint_that_is_in_place_but_not_synced_is_not_removed_by_the_next_try) {
    set_faults("fsync EIO run/checkpoints$ times=1\n"
               "unlink SIGKILL run/checkpoints/000010/\n");
    must_run("faulty w2v-train micro.ini run.stop_after=10");
    expect_printed_once("cannot sync");
    must_run("rm faults && w2v-train micro.ini");
    expect_printed("resume   after update 10");
}
