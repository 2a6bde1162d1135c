/* An objective that was added with nothing but its file and its rows (tests/toy/), through both programs. */
#include "base/text.h"
#include "tests/support/npy.h"
#include "tests/support/programs.h"

#include <math.h>
#include <stdlib.h>

/* micro.ini without the settings of pretraining, but for the one that the toy has too. */
static void start(void) {
    enter_workspace();
    must_run("grep -vE '^(latent_|num_negatives|diversity_|penalty_)' micro.ini >toy.ini");
}

TestSuite(objectives, .init = start, .fini = leave_workspace);

static void expect_whole_way(const char *type) {
    const Phrase train =
        phrase("toy-train toy.ini objective.type=%s optimizer.lr=2e-2 data.max_dropped_share=0.5", type);
    must_run("%s --dry-run && %s run.dir=whole && %s run.stop_after=5", train.chars, train.chars,
             train.chars);
    must_run("toy-train run");
    expect_printed_once("resume   after update 5");
    expect_printed("| distance");
    expect_undisturbed_run("run", "whole");
    const double loss = metric("run", "valid", 20, "loss");
    cr_expect_lt(loss, metric("run", "train", 5, "loss") / 4);

    must_run("ranks 2 toy-eval run --json");
    cr_expect_float_eq(printed_number("loss"), loss, 1e-6);
    must_run("toy-eval convert run --out copy && grep Wav2Vec2ForToy copy/config.json && "
             "cmp {run/checkpoints/last,copy}/model.safetensors && toy-eval report run --out page.html && "
             "grep 'Distance from one' page.html");
    must_run("toy-eval features copy --data audio/0.wav --layer logits --out scores");
    const Matrix scores = read_npy("scores/0.wav.npy");
    cr_expect_eq(scores.cols, 8);
    cr_expect_float_eq(scores.values[0], 1, 0.5);
    free(scores.values);

    must_run("w2v-eval features copy --data audio/0.wav --out states"); /* to which its head is unknown */
    must_run("%s run.dir=again run.init=copy optimizer.max_update=1 && %s --bench", train.chars, train.chars);
    expect_not_printed("ignored");
}

Test(objectives, one_that_reads_every_frame_of_cropped_clips) {
    expect_whole_way("toy");
    must_run("toy-train toy.ini objective.type=toy run.dir=unmasked objective.mask_prob=0");
    expect_printed("which crop");
}

Test(objectives, one_that_takes_whole_clips_without_targets) {
    expect_whole_way("whole_toy");
    expect_status(0, "toy-train run --dry-run");
    expect_printed("is padding");
}

Test(objectives, it_has_its_own_words_and_settings) {
    must_run("toy-train --help && toy-train --help-config");
    expect_printed("  toy        learns to say one\n");
    expect_printed(" toy learns to say one.");
    expect_status(2, "toy-train micro.ini objective.type=toy");
    expect_printed("objective.type is toy, which does not use objective.latent_vars,");
    expect_status(2, "w2v-train toy.ini objective.type=toy");
    expect_printed("objective.type must be wav2vec2 or ctc");
}
