/* Training with Muon keeps the promises of training with Adam. */
#include "base/files.h"
#include "model/formats/safetensors.h"
#include "tests/support/programs.h"

TestSuite(muon, .init = enter_workspace, .fini = leave_workspace);

#define MUON "w2v-train micro.ini optimizer.type=muon run.precision=fp32 "
#define SHORT_RUN MUON "data.batches_per_update=6 optimizer.max_update=6 optimizer.clip_norm=0.5 "

static void expect_same_to_rounding(const char *run, const char *other) {
    const double distance = run_distance(run, other);
    cr_expect_lt(distance, 1e-3, "%s: %g", run, distance);
}

Test(muon, any_number_of_ranks_agrees_plain_or_sharded) {
    must_run(SHORT_RUN "run.dir=start run.stop_after=1 && " SHORT_RUN "run.dir=alone");
    for (int ranks = 2; ranks <= 3; ranks++) {
        must_run("rm -rf plain run; ranks %d " SHORT_RUN "run.dir=plain run.shard_optimizer=false", ranks);
        expect_printed_once("run.shard_optimizer has no effect");
        expect_same_to_rounding("plain", "alone");
        must_run("ranks %d " SHORT_RUN "run.shard_optimizer=true", ranks);
        expect_printed_once("sharded");
        expect_same_weights("plain", "run");
    }
}

/* Wrong momenta would change the updates after each stop. Some of the five ranks have no matrix in a round.
 */
Test(muon, a_run_goes_on_with_other_numbers_of_ranks) {
    must_run(SHORT_RUN "run.dir=start run.stop_after=1 && " SHORT_RUN "run.dir=alone");
    must_run("ranks 3 " SHORT_RUN "run.stop_after=2 && " SHORT_RUN "run.stop_after=3 && ranks 5 " SHORT_RUN
             "run.stop_after=4 && ranks 2 " SHORT_RUN);
    expect_same_to_rounding("run", "alone");
}

Test(muon, a_resume_gives_the_same_bytes) {
    for (int ranks = 1; ranks <= 3; ranks++) {
        must_run("rm -rf whole run; ranks %d " MUON "run.dir=whole && ranks %d " MUON "run.stop_after=10",
                 ranks, ranks);
        must_run("ranks %d " MUON, ranks);
        expect_printed_once("resume   after update 10");
        expect_undisturbed_run("whole", "run");
    }
}

static bool is_unchanged(const char *checkpoint, const char *tensor) {
    Safetensors files[2];
    StoredTensor found[2];
    Error error;
    for (int i = 0; i < 2; i++)
        cr_assert(safetensors_open(
                      in_folder(i ? checkpoint : "initial/checkpoints/last", "model.safetensors").chars,
                      &files[i], &error) &&
                      safetensors_get(&files[i], tensor, &found[i], &error),
                  "%s", error.message);
    const bool is_same = memcmp(found[0].bytes, found[1].bytes, found[0].count * sizeof(float)) == 0;
    safetensors_close(&files[0]);
    safetensors_close(&files[1]);
    return is_same;
}

Test(muon, frozen_matrices_stay_and_fine_tuning_resumes_across_the_thaw) {
#define TUNE                                                                            \
    MUON "objective.type=ctc data.train=words.tsv optimizer.freeze_finetune_updates=3 " \
         "optimizer.max_update=6 "                                                      \
         "run.init=initial data.max_seconds=1.2 model.feature_grad_mult=0 optimizer.weight_decay=1 "
#define FEED_FORWARD "wav2vec2.encoder.layers.0.feed_forward.output_dense.weight"
    must_run(
        "for i in {0..23}; do echo $(find audio -name $i.wav)$'\\t'да $(sed y/0123456789/абвабвабва/ <<<$i); "
        "done >words.tsv && sed -i -E '/^(final_dim|latent_|num_negatives|diversity|penalty)/d' micro.ini");
    make_initial_model(TUNE);
    must_run("ranks 2 " TUNE "run.dir=whole && ranks 2 " TUNE "run.stop_after=3");
    cr_expect(is_unchanged("run/checkpoints/last", FEED_FORWARD));
    must_run("ranks 2 " TUNE);
    expect_same_weights("whole", "run");
    cr_expect(!is_unchanged("run/checkpoints/last", FEED_FORWARD));
    cr_expect(is_unchanged("run/checkpoints/last", "wav2vec2.feature_extractor.conv_layers.1.conv.weight"));
}

/* The second update makes the weights so large that every later gradient overflows. */
Test(muon, all_ranks_skip_an_update_whose_gradient_is_not_finite) {
    expect_status(3, "ranks 2 " MUON "optimizer.lr=1e30 optimizer.weight_decay=0 run.max_skipped_updates=3");
    expect_printed("the gradient of update 3 is not finite; it is skipped");
    expect_printed_once("training has diverged");
}

Test(muon, a_run_keeps_its_optimizer_and_its_model_starts_a_run_with_the_other) {
    must_run(MUON "run.stop_after=2");
    expect_status(2, "w2v-train micro.ini");
    expect_printed_once("cannot change on resume: optimizer.type (muon -> adam)");
    must_run("w2v-train micro.ini run.init=run run.dir=next run.stop_after=2 && w2v-eval run");
}

Test(muon, a_checkpoint_has_one_moment_of_a_matrix_and_the_planned_size) {
#define WIDE MUON "model.encoder_ffn_embed_dim=4000 run.stop_after=1 "
    must_run(WIDE "&& head -c 30000 run/checkpoints/last/optimizer.safetensors | grep -ao 'exp_avg[^\"]*'");
    expect_printed_once("exp_avg." FEED_FORWARD);
    expect_not_printed("exp_avg_sq." FEED_FORWARD);
    expect_printed_once("exp_avg_sq.project_q.weight");
    must_run("echo \"{\\\"bytes\\\": $(cat run/checkpoints/last/*.safetensors | wc -c)}\"");
    const double written = printed_number("bytes") / (1 << 20);
    must_run(WIDE "--dry-run --json");
    cr_expect_float_eq(printed_number("checkpoint_mib"), written, 0.02 * written);
}

/* The manual compares the two. */
Test(muon, the_tiny_recipes_differ_only_in_the_optimizer) {
    expect_same_output("sed -E '/^(;|(dir|type|lr|weight_decay) =)/d' '" SOURCE_DIR "'/configs/$1",
                       "tiny.ini", "tiny-muon.ini");
    must_run("w2v-train '%s/configs/tiny-muon.ini' data.train=audio data.min_seconds=0.4 run.device=cpu "
             "run.stop_after=1 && "
             "grep '^type = muon' runs/tiny-muon/config.ini",
             SOURCE_DIR);
}
