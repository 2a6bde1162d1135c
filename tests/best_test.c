/* `best` compares like with like. */
#include "base/numbers.h"
#include "base/text.h"
#include "tests/support/faults.h"
#include "tests/support/sounds.h"

#include <math.h>
#include <signal.h>

TestSuite(best, .init = enter_workspace, .fini = leave_workspace, .timeout = 120);

#define TRAIN "faulty w2v-train micro.ini data.workers=0 "
#define ON_VALID \
    TRAIN "data.valid=valid data.outage_patience=0.05 optimizer.max_update=60 run.keep_checkpoints=1 "

static void expect_best(const char *name) {
    shell("readlink run/checkpoints/best");
    cr_expect_str_eq(last_output(), *name ? phrase("%s\n", name).chars : "");
}

Test(best, a_validation_that_lost_clips_does_not_decide) {
    must_run("cp -r audio/deeper valid");
    set_faults("open EIO valid/21.wav if=run/skipped.tsv");
    must_run(ON_VALID "run.stop_after=10");
    expect_printed_once("the validation of update 10 lost 2 clips, so it does not decide");
    cr_expect(isfinite(metric("run", "valid", 10, "loss")));
    expect_best("");
    set_faults("");
    must_run(ON_VALID "run.stop_after=20");
    expect_not_printed("starts again");
    expect_best("000020");
}

/* Only decoding finds that these are silent. */
Test(best, clips_that_are_always_left_out_do_not_stand_in_the_way) {
    must_run("cp -r audio/deeper valid");
    write_samples("valid/silent.wav", (float[12000]){0}, 12000);
    must_run(ON_VALID "run.stop_after=10");
    expect_not_printed("does not decide");
    expect_best("000010");
    must_run("dd if=/dev/zero of=valid/21.wav bs=1 seek=4096 count=$(( $(stat -c%%s valid/21.wav) - 4096 )) "
             "conv=notrunc");
    must_run(ON_VALID "run.stop_after=20 && grep valid_loss run/checkpoints/last/state.json");
    expect_printed_once("the validation of update 20 lost 1 clip,");
    expect_printed(": null");
    expect_best("000010");
}

/* Many more negatives give a higher loss, which would never win. */
Test(best, a_new_loss_or_validation_set_starts_it_afresh) {
    must_run("cp -r audio/deeper valid && " ON_VALID "run.stop_after=10 && mv valid moved");
    must_run(ON_VALID "run.stop_after=11 data.valid=moved optimizer.lr=1e-3 && mv moved valid");
    expect_not_printed("starts again");
    must_run("ranks 2 " ON_VALID "run.stop_after=20 objective.num_negatives=50");
    expect_printed_once("a setting of the loss has changed, so the search for `best` starts again");
    cr_expect(metric("run", "valid", 20, "loss_contrastive") >
              metric("run", "valid", 10, "loss_contrastive"));
    expect_best("000020");
    must_run("rm valid/1.wav && " ON_VALID "run.stop_after=21 objective.num_negatives=50");
    expect_printed_once("the validation set has changed, so the search for `best` starts again");
    expect_best("");
    must_run(ON_VALID "run.stop_after=30 objective.num_negatives=50 && cd run/checkpoints && echo 0*");
    expect_not_printed("starts again");
    expect_printed("000010 000020 000030\n");
    expect_best("000030");
}

Test(best, a_checkpoint_with_no_record_of_its_validation_competes_on_the_same_terms) {
    must_run(
        "mkdir -p run/checkpoints && cp -r '%s/tests/data/checkpoint-v1' run/checkpoints/000010 && " TRAIN
        "run.stop_after=11",
        SOURCE_DIR);
    expect_not_printed("starts again");
    expect_best("000010");
    must_run("rm -r run/checkpoints/000011 && " TRAIN "run.stop_after=11 objective.mask_length=2");
    expect_printed_once("starts again");
    expect_best("");
}

/* The signal comes with the line of training, just before the validation: in mid-run, and at the very end. */
Test(best, a_validation_that_a_stop_cut_off_is_made_on_resume) {
    must_run("ranks 2 " TRAIN "run.dir=whole");
    for (int update = 10; update <= 20; update += 10) {
        set_faults(phrase("write SIGUSR1 run/metrics.jsonl$ skip=%d times=1", update == 10 ? 1 : 4).chars);
        must_run("rm -rf run; ranks 2 " TRAIN "&& test ! -e run/FINISHED");
        expect_printed_once(phrase("stopped by a signal after update %d", update).chars);
        cr_expect(isnan(metric("run", "valid", update, "loss")));
        set_faults("rename SIGKILL run/checkpoints/*[0-9]/state.json"); /* after its line is written */
        expect_status(128 + SIGKILL, "OMPI_MCA_odls_base_sigkill_timeout=0 ranks 2 " TRAIN);
        set_faults("");
        must_run("ranks 2 " TRAIN "&& test -e run/FINISHED");
        expect_printed_once("resume   after update");
        expect_undisturbed_run("whole", "run");
        expect_same_output("grep -h valid_loss $1/checkpoints/0*/state.json", "whole", "run");
    }
}
