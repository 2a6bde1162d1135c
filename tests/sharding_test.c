/* The sharded optimizer: the same run as without it, whatever the ranks. */
#include "tests/support/programs.h"

#include <math.h>

TestSuite(sharding, .init = enter_workspace, .fini = leave_workspace);

#define SHARDED " run.shard_optimizer=true "
#define SHORT_RUN                                                                                            \
    "micro.ini run.log_interval=1 data.batches_per_update=8 optimizer.max_update=6 optimizer.clip_norm=0.5 " \
    "run.precision=fp32 "

static void expect_same_to_rounding(const char *run, const char *other, int64_t update) {
    const double norm = metric(other, "train", update, "grad_norm");
    cr_expect_lt(run_distance(run, other), 1e-3, "%s: %g", run, run_distance(run, other));
    cr_expect_float_eq(metric(run, "train", update, "grad_norm"), norm, 1e-4 * norm, "%s", run);
}

static void train_plainly(const char *recipe) {
    must_run("w2v-train %s run.dir=start run.stop_after=1 && w2v-train %s run.dir=plain", recipe, recipe);
}

Test(sharding, any_number_of_ranks_agrees_with_a_plain_run_that_clips) {
    train_plainly(SHORT_RUN);
    cr_assert_gt(metric("plain", "train", 5, "grad_norm"), 0.5);
    const int counts[] = {1, 2, 3, 8};
    for (int i = 0; i < 4; i++) {
        must_run("rm -rf run; ranks %d w2v-train " SHORT_RUN SHARDED, counts[i]);
        cr_expect_eq(times_printed("sharded"), counts[i] > 1, "%s", last_output());
        expect_same_to_rounding("run", "plain", 5);
    }
}

Test(sharding, so_does_a_model_of_several_chunks_with_a_frozen_extractor) {
#define WIDE                                                                                    \
    "micro.ini run.log_interval=1 model.encoder_ffn_embed_dim=40000 model.feature_grad_mult=0 " \
    "optimizer.max_update=5 run.precision=fp32 run.init=initial "
    make_initial_model("w2v-train " WIDE);
    train_plainly(WIDE);
    must_run("ranks 3 w2v-train " WIDE SHARDED "run.stop_after=3 && ranks 2 w2v-train " WIDE SHARDED);
    expect_same_to_rounding("run", "plain", 5);
    must_run("ranks 3 w2v-train " WIDE SHARDED "run.dir=bf16 run.all_reduce_type=bf16");
    cr_expect(run_distance("bf16", "run") > 0 && run_distance("bf16", "run") < 0.05, "%g",
              run_distance("bf16", "run"));
}

/* Wrong moments would change the updates after each stop. */
Test(sharding, sharded_and_plain_jobs_resume_into_each_other) {
    train_plainly(SHORT_RUN);
    must_run("ranks 3 w2v-train " SHORT_RUN SHARDED "run.stop_after=2 && ranks 2 w2v-train " SHORT_RUN
             "run.stop_after=3 && ranks 8 w2v-train " SHORT_RUN SHARDED
             "run.stop_after=4 && w2v-train " SHORT_RUN);
    expect_same_to_rounding("run", "plain", 5);
    expect_same_output("cd $1 && wc -c *.safetensors", "run/checkpoints/000004", "plain/checkpoints/last");
}

Test(sharding, a_resume_gives_the_same_bytes) {
    must_run("ranks 3 w2v-train micro.ini" SHARDED "run.dir=whole");
    must_run("ranks 3 w2v-train micro.ini" SHARDED
             "run.stop_after=10 && ranks 3 w2v-train micro.ini" SHARDED);
    expect_printed_once("resume   after update 10");
    expect_undisturbed_run("whole", "run");
}

Test(sharding, fine_tuning_agrees_and_resumes_across_the_thaw) {
#define TUNE                                                                                 \
    "micro.ini objective.type=ctc data.train=words.tsv optimizer.freeze_finetune_updates=3 " \
    "optimizer.max_update=6 run.precision=fp32 run.init=initial "                            \
    "data.max_seconds=1.2 data.batches_per_update=3 model.feature_grad_mult=0 "
    must_run("for i in {0..23}; do echo $(find audio -name $i.wav)$'\\t'ab $(tr 0-9 abcabcabca <<<$i); done "
             ">words.tsv && "
             "sed -i -E '/^(final_dim|latent_|num_negatives|diversity|penalty)/d' micro.ini");
    make_initial_model("w2v-train " TUNE);
    train_plainly(TUNE);
    must_run("ranks 3 w2v-train " TUNE SHARDED "run.dir=whole");
    expect_same_to_rounding("whole", "plain", 5);
    must_run("ranks 3 w2v-train " TUNE SHARDED "run.stop_after=2 && ranks 3 w2v-train " TUNE SHARDED);
    expect_printed_once("resume   after update 2");
    expect_same_weights("whole", "run");
}

/* The second update makes the weights so large that every later gradient overflows. */
Test(sharding, all_ranks_skip_an_update_whose_gradient_is_not_finite) {
#define DIVERGING "w2v-train micro.ini optimizer.lr=1e30 optimizer.weight_decay=0 run.max_skipped_updates=3 "
    expect_status(3, "ranks 3 " DIVERGING "run.dir=plain 2>plain.log");
    expect_status(3, "ranks 3 " DIVERGING SHARDED "2>sharded.log");
    expect_same_output("grep 'not finite' $1", "plain.log", "sharded.log");
    must_run("cat sharded.log");
    expect_printed("the gradient of update 3 is not finite; it is skipped");
    expect_printed_once("training has diverged");
}
