/* Dry runs that plan for other machines, or gate a job. */
#include "tests/support/faults.h"

#include <stdlib.h>

TestSuite(planning, .init = enter_workspace, .fini = leave_workspace);

#define PLAN "w2v-train --dry-run --json "
#define BASE " '" SOURCE_DIR "/configs/base.ini' "
#define TWO_BILLION \
    " '" SOURCE_DIR "/configs/xls-r-1b.ini' model.encoder_embed_dim=1920 model.encoder_ffn_embed_dim=7680 "

static double part(const char *name) {
    const char *parts = strstr(last_output(), "\"device_memory_parts_mib\""),
               *key = parts ? strstr(parts, name) : NULL;
    cr_assert(key, "%s", last_output());
    return strtod(strchr(key, ':') + 1, NULL);
}

Test(planning, the_parts_add_up_and_follow_from_the_parameters) {
    must_run(PLAN "--gpus 8 --gpu-memory 80GB" BASE "run.device=cuda");
    const double flat = 4 * printed_number("parameters") / (1 << 20);
    cr_expect_float_eq(part("weights") + part("gradients") + part("moments") + part("activations") +
                           part("scratch") + part("audio"),
                       printed_number("device_memory_mib"), 1e-3);
    cr_expect_float_eq(part("weights"), 1.5 * flat, 1);
    cr_expect_float_eq(part("moments"), 2 * flat, 1);
    cr_expect_float_eq(printed_number("checkpoint_mib"), 3 * flat, 1e-3);
    cr_expect_float_eq(printed_number("total_flop") / printed_number("flop_per_update"), 400000, 1);
    expect_printed("\"fits\": true");
    must_run(PLAN "--gpus 8 --gpu-memory 80" BASE "run.shard_optimizer=true");
    cr_expect_float_eq(part("moments"), 2 * flat / 8, 1);
    must_run("test ! -e runs");
}

/* 6% of BASE's parameters are left to Adam. */
Test(planning, muon_has_one_moment_of_its_matrices_and_the_ranks_share_those) {
    for (int ranks = 1; ranks <= 8; ranks *= 8) {
        must_run(PLAN "--gpus %d --gpu-memory 80" BASE "optimizer.type=muon", ranks);
        const double flat = 4 * printed_number("parameters") / (1 << 20);
        cr_expect_float_eq(part("moments"), (2 * 0.06 + 0.94 / ranks) * flat, 0.02 * flat);
        expect_printed(ranks > 1 ? "\"shard_optimizer\": true" : "\"shard_optimizer\": false");
    }
}

Test(planning, two_billion_parameters_fit_8_cards_of_40_at_full_speed_only_when_sharded) {
    must_run(PLAN "--gpus 8 --gpu-memory 40" TWO_BILLION);
    expect_printed("\"shard_optimizer\": true");
    expect_printed("\"recompute\": false");
    expect_printed("\"fits\": true");
    must_run(PLAN "--gpus 8 --gpu-memory 40" TWO_BILLION "run.shard_optimizer=false run.recompute=false");
    expect_printed("\"fits\": false");
}

Test(planning, the_largest_micro_batch_fits_and_a_larger_one_does_not) {
#define SMALL_CARD PLAN "--gpus 2 --gpu-memory 8" BASE "run.recompute=false "
    must_run(SMALL_CARD);
    const double largest = printed_number("largest_batch_seconds");
    must_run(SMALL_CARD "data.batch_seconds=%g", largest);
    expect_printed("\"fits\": true");
    must_run(SMALL_CARD "data.batch_seconds=%g", largest + 16); /* one clip more */
    expect_printed("\"fits\": false");
}

Test(planning, a_corpus_gives_the_loaders_threads) {
    must_run(PLAN "--strict --gpus 2 --gpu-memory 24 micro.ini");
    cr_expect_geq(printed_number("loader_threads"), 1);
    cr_expect_gt(printed_number("host_memory_rank_0_mib"), printed_number("host_memory_mib"));
    expect_printed("\"would_start\": true");
}

static void expect_gate_shut(const char *arguments, const char *reason) {
    must_run("faulty " PLAN "%s", arguments);
    expect_printed("\"would_start\": false");
    expect_printed("with --strict it would be 2");
    expect_status(2, "faulty w2v-train --dry-run --strict %s", arguments);
    expect_printed(reason);
}

Test(planning, strict_refuses_what_the_real_command_would) {
    must_run("w2v-train micro.ini run.stop_after=3 && cp -a run before");
    must_run(PLAN "--strict micro.ini data.batch_seconds=0.8 optimizer.lr=1 optimizer.lr=2");
    cr_expect_eq(printed_number("resumes_after"), 3);
    cr_expect(strstr(last_output(), "\"warnings\": [\"optimizer.lr is given twice"), "%s", last_output());
    expect_gate_shut("micro.ini run.seed=2", "cannot change on resume: run.seed (1 -> 2)");
    expect_gate_shut("micro.ini run.dir=micro.ini/run", "Not a directory");
    expect_gate_shut("micro.ini --gpus 2 --gpu-memory 0.5", "a rank needs");
    set_faults("stat EACCES run$");
    expect_status(2, "faulty w2v-train --dry-run --strict micro.ini");
    expect_printed("Permission denied");
    must_run("diff -r run before");
}

Test(planning, wrong_flags_are_refused) {
    static const char *const CASES[][2] = {
        {"--dry-run --gpus 8", "give both --gpus and --gpu-memory"},
        {"--gpus 8 --gpu-memory 40", "use mpirun -np N"},
        {"--strict", "go with --dry-run"},
        {"--dry-run --gpus 0 --gpu-memory 40", "--gpus takes a number from 1"},
        {"--dry-run --gpus 8 --gpu-memory 40960", "takes the GiB of one GPU"},
        {"--dry-run --gpus 8 --gpu-memory nan", "takes the GiB of one GPU"},
        {"--dry-run --gpus 8 --gpu-memory 40MB", "takes the GiB of one GPU"},
    };
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        expect_status(2, "w2v-train micro.ini %s", CASES[i][0]);
        expect_printed_once(CASES[i][1]);
    }
}
