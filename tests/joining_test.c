/* run.batches_per_pass on the CPU. */
#include "kernels/cpu/cpu.h"
#include "tests/support/joining.h"
#include "tests/support/programs.h"

static void start(void) {
    enter_workspace();
    write_joining_configs();
}

TestSuite(joining, .init = start, .fini = leave_workspace);

Test(joining, changes_gradients_only_by_rounding) {
    expect_joined_gradients_agree(cpu_open(2, cpu_best_level()), 1e-5);
}

Test(joining, changes_no_run_of_pretraining) {
    expect_joined_runs_agree("w2v-train pretrain.ini run.device=cpu");
}

Test(joining, changes_no_run_of_fine_tuning) {
    expect_joined_runs_agree("w2v-train finetune.ini run.device=cpu");
}

Test(joining, a_cpu_takes_one_at_a_time_unless_asked) {
    must_run("w2v-train --dry-run --json micro.ini");
    cr_expect_eq(printed_number("batches_per_pass"), 1);
    must_run("w2v-train --dry-run --json micro.ini run.batches_per_pass=100 data.batches_per_update=7");
    cr_expect_eq(printed_number("batches_per_pass"), 7);
    must_run("w2v-train --dry-run --json micro.ini run.batches_per_pass=6 data.batches_per_update=7");
    cr_expect_eq(printed_number("batches_per_pass"), 4, "two even passes");
}

/* Of BASE on 8 GPUs with so many GiB. */
static void plan(double gibibytes, const char *settings) {
    must_run("w2v-train --dry-run --json --gpus 8 --gpu-memory %g '%s/configs/base.ini' %s", gibibytes,
             SOURCE_DIR, settings);
}

Test(joining, auto_takes_what_memory_allows_and_falls_to_one_before_anything_is_saved) {
    const struct { double gibibytes, batches; } cards[] = {{80, 8}, {16, 4}, {8, 2}, {5, 1}};
    for (int i = 0; i < 4; i++) {
        plan(cards[i].gibibytes, "");
        cr_expect_eq(printed_number("batches_per_pass"), cards[i].batches, "%s", last_output());
        cr_expect_leq(printed_number("device_memory_mib"), printed_number("device_memory_available_mib"));
        expect_printed_once("the optimizer is not sharded, and the layers are not recomputed");
    }
    expect_printed_once("passes   1 of a rank's 8 micro-batches in each");
    plan(3.5, "");
    expect_printed_once("the optimizer is sharded, and the layers are recomputed");
    cr_expect_eq(printed_number("batches_per_pass"), 1);
    plan(5, "run.batches_per_pass=8");
    expect_printed("run.batches_per_pass=auto would fit");
}

Test(joining, a_benchmark_has_a_row_for_each_shape_of_multiplication) {
    must_run("set -o pipefail; w2v-train --bench micro.ini run.batches_per_pass=2 model.encoder_layerdrop=0 "
             "| tr -s ' '");
    cr_expect_eq(printed_number("batches_per_pass"), 2);
    expect_printed_once("\n156 x 48 x 16 NT 2 "); /* 2 x 2 clips of 39 frames, in each of two layers */
    expect_printed_once("\n48 x 16 x 156 TN 2 ");
}
