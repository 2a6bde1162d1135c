/* `w2v-eval MODEL...` */
#include "base/alloc.h"
#include "base/text.h"
#include "src/eval/maths/effective_rank.h"
#include "tests/support/npy.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <math.h>

#define UNTRAINED "w2v-train micro.ini run.stop_after=1" /* the first rate is 0 */
#define MODELS SOURCE_DIR "/tests/data/models/transformers5"

TestSuite(eval_score, .init = enter_workspace, .fini = leave_workspace);

/* The caller releases it. */
static json_t *score_from(const char *command) {
    const Outcome outcome = shell("%s --json", command);
    json_t *json = json_loads(outcome.out, 0, NULL);
    cr_assert(outcome.status == 0 && json, "%s%s", outcome.out, outcome.err);
    return json;
}

static void expect_close(const json_t *found, const json_t *expected, const char *key) {
    if (json_is_number(expected))
        cr_expect(json_is_number(found) &&
                      fabs(json_number_value(found) - json_number_value(expected)) < 1e-5,
                  "%s", key);
    for (size_t i = 0; i < json_array_size(expected); i++)
        expect_close(json_array_get(found, i), json_array_get(expected, i), key);
}

Test(eval_score, a_score_depends_on_no_batch_size_rank_or_order) {
    must_run(UNTRAINED " && " UNTRAINED " run.dir=big data.batch_seconds=4.8 data.batches_per_update=1");
    must_run("find audio -name '*.wav' | sort > sorted.txt && rev sorted.txt | sort | rev > shuffled.txt");
    expect_status(1, "cmp -s sorted.txt shuffled.txt");
    json_t *expected = score_from("w2v-eval run --data sorted.txt"), *value;
    cr_expect_eq(json_array_size(json_object_get(expected, "effective_rank")), 3);
    const char *const commands[] = {"w2v-eval big --data sorted.txt", "w2v-eval run --data shuffled.txt",
                                    "ranks 2 w2v-eval run --data audio",
                                    "w2v-eval run --data audio --threads 3"},
                      *key;
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        json_t *found = score_from(commands[i]);
        json_object_foreach (expected, key, value)
            expect_close(json_object_get(found, key), value, key);
        json_decref(found);
    }
    json_decref(expected);
}

Test(eval_score, verdicts_tell_learning_from_chance_and_collapse) {
    must_run(UNTRAINED " run.dir=random model.conv_dim=24");
    write_melodies();
    must_run(LEARN_MELODIES " run.dir=learnt");
    must_run("w2v-train micro.ini run.dir=dead optimizer.max_update=100 optimizer.lr=0.3 "
             "objective.diversity_weight=0 "
             "run.collapse_patience=0 run.save_interval_updates=0 run.validate_interval_updates=0");
    must_run("w2v-eval learnt random dead --data melodies | tr -s ' '");
    expect_printed("model learnt random dead\n");
    expect_printed("verdict healthy at chance collapsed\n");
    expect_printed("bits per masked frame");
    expect_printed("(chance 2.585)");
    must_run("w2v-eval dead --data audio --json");
    expect_printed("\"verdict\": \"collapsed\"");
    cr_expect(printed_number("dead_codes") >= 10 && printed_number("dead_codes") <= 14);
    cr_expect(printed_number("equal_negatives") > 0.75);
    cr_expect_float_eq(printed_number("chance_accuracy"), 1.0 / 6, 1e-8);
}

Test(eval_score, the_effective_ranks_are_those_of_the_features) {
    must_run(UNTRAINED " model.layer_norm_first=true");
    json_t *score = score_from("w2v-eval run --data audio/8.wav");
    for (int layer = 0; layer <= 2; layer++) {
        must_run("w2v-eval features run --data audio/8.wav --out . --layer %d", layer);
        const Matrix features = read_npy("8.wav.npy");
        double gram[16 * 16] = {0};
        add_to_gram(gram, features.values, features.rows, 16);
        cr_expect_float_eq(json_number_value(json_array_get(json_object_get(score, "effective_rank"), layer)),
                           effective_rank(gram, 16), 1e-5);
        free(features.values);
    }
    json_decref(score);
}

Test(eval_score, clips_that_cannot_be_scored_are_counted_and_named) {
    must_run(UNTRAINED " && mkdir odd && cp audio/0.wav odd && echo text > odd/text.wav");
    write_samples("odd/silent.wav", (float[8000]){0}, 8000);
    write_samples("short.wav", (float[1000]){0.1f}, 1000);
    must_run("for n in $(seq 0 11); do cp short.wav odd/short$n.wav || exit; done");
    must_run("ranks 2 w2v-eval run --data odd --json");
    cr_expect_eq(times_printed("short11.wav") + times_printed("short9.wav") + times_printed("text.wav"), 3,
                 "%s", last_output());
    expect_printed_once("1 clip: 1 silent");
    expect_printed_once("odd/silent.wav");
    cr_expect(printed_number("clips") == 1 && printed_number("files_skipped") == 13 &&
              printed_number("clips_skipped") == 1);
    expect_status(2, "w2v-eval run --data odd/silent.wav");
    expect_status(2, "w2v-eval run --data audio/0.wav --min-seconds 0.5");
    expect_printed("too short");
    must_run("w2v-eval run --data audio/0.wav --max-seconds 0.1 --json");
    cr_expect_eq(printed_number("clips"), 4);
}

/* Audio blanked behind the index's back shows only once it is decoded. */
Test(eval_score, the_index_of_a_run_spares_reading_every_header_again) {
    must_run(UNTRAINED " && for file in $(find audio -name '*.wav'); do touch -r $file stamp && "
                       "shred -xzn0 $file && touch -r stamp $file || exit; done");
    expect_status(2, "w2v-eval run");
    expect_printed("every clip to score is silent or damaged");
    expect_status(
        2, "cp -rL run/checkpoints/last published && rm published/state.json && w2v-eval published run");
    expect_printed("every clip to score is silent or damaged");
    expect_status(2, "rm -r run/index && w2v-eval run");
    expect_printed("holds no usable audio");
}

Test(eval_score, a_published_model_is_scored_on_the_task_of_the_run_beside_it) {
    must_run(UNTRAINED " && w2v-eval run --json");
    const double clips = printed_number("clips");
    must_run("w2v-eval run '%s/pretraining' --json", MODELS);
    cr_expect_eq(printed_number("clips"), clips);
    cr_expect_float_eq(printed_number("chance_loss"), log2(6), 1e-8);
    expect_not_printed("different");
    expect_status(2, "w2v-eval '%s/pretraining'", MODELS);
    expect_printed("--data");
    must_run(UNTRAINED " run.dir=other objective.num_negatives=7 data.max_seconds=0.6 && w2v-eval run other");
    expect_printed_once("to 0.6 s; --min-seconds and --max-seconds");
    expect_printed_once("different masks or negatives");
    must_run(UNTRAINED " run.dir=third data.valid=audio objective.diversity_weight=3 && w2v-eval run third");
    expect_printed_once("scored on different clips");
    expect_printed_once("different weights");
}

Test(eval_score, a_published_model_takes_the_loss_weights_of_the_run_beside_it) {
    must_run(UNTRAINED
             " objective.diversity_weight=3 objective.penalty_weight=0 && w2v-eval convert run --out model");
    must_run(UNTRAINED " run.dir=next run.init=model objective.penalty_weight=2 && w2v-eval next --json");
    const double diversity = printed_number("loss_diversity"), penalty = printed_number("loss_penalty");
    must_run("w2v-eval next model --json");
    cr_expect_float_eq(printed_number("loss_diversity"), diversity, 0.01 * diversity);
    cr_expect_float_eq(printed_number("loss_penalty"), penalty, 0.01 * penalty);
    must_run("w2v-eval model --data audio --min-seconds 0.3");
    expect_printed_once("masks and negatives of BASE's recipe");
}

/* A span of one frame cannot overlap another, so mask_prob is then the share itself, but for rounding. */
Test(eval_score, a_score_has_its_masks_and_the_figures_of_each_corpus) {
    must_run("mkdir a b && cp audio/{0,2}.wav a && cp audio/2{0,2}.wav b && " UNTRAINED
             " objective.mask_prob=0.5 objective.mask_length=1");
    cr_expect_float_eq(metric("run", "train", 1, "masked_frames"), 0.5, 0.04);
    json_t *both = score_from("w2v-eval run --data a,b"), *alone = score_from("w2v-eval run --data b"),
           *value;
    json_t *part = json_object_get(json_object_get(both, "corpora"), "b");
    const char *key;
    cr_expect(json_object_get(part, "loss") && !json_object_get(alone, "corpora"));
    json_object_foreach (part, key, value)
        expect_close(json_object_get(alone, key), value, key);
    cr_expect(printed_number("mask_prob") == 0.5 && printed_number("mask_length") == 1 &&
              printed_number("num_negatives") == 5);
    cr_expect_float_eq(printed_number("masked_frames"), 0.5, 0.02);
    const double loss = printed_number("loss");
    must_run("w2v-eval run '%s/ctc' --data a,b | tr -s ' '", MODELS);
    expect_printed_once("\nmask_prob 0.5 -\n");
    expect_printed_once(phrase("\non b\nloss, bits per masked frame %.3f -\n", loss).chars);
    json_decref(both);
    json_decref(alone);
}

Test(eval_score, a_model_with_no_quantizer_gets_its_effective_ranks) {
    json_t *score = score_from("w2v-eval '" MODELS "/ctc' --data audio --min-seconds 0.3");
    cr_expect(json_is_null(json_object_get(score, "loss")) &&
              json_is_null(json_object_get(score, "dead_codes")));
    cr_expect(json_number_value(json_array_get(json_object_get(score, "effective_rank"), 0)) > 2);
    json_decref(score);
    must_run("w2v-eval '%s/ctc' --data audio --min-seconds 0.3", MODELS);
    expect_printed("not collapsed");
    expect_not_printed("contrastive");
}

Test(eval_score, weights_that_overflow_are_not_called_healthy) {
    must_run("cp -r '%s/pretraining' huge && head -c 4000 /dev/zero | tr '\\0' '\\176' | "
             "dd of=huge/model.safetensors bs=1 seek=$(($(stat -c %%s huge/model.safetensors) - 4000)) "
             "conv=notrunc",
             MODELS);
    must_run("w2v-eval huge --data audio --min-seconds 0.3 --json");
    expect_printed("\"verdict\": \"diverged\"");
}

Test(eval_score, bad_usage_is_named) {
    const char *const cases[][2] = {
        {"features run --data audio", "features needs --out"},
        {"probe run --train a.csv", "probe needs --test"},
        {"transcribe a b --data audio", "takes one model"},
        {"report --out page.html", "no run given"},
        {"run --ctc", "score takes no --ctc"},
        {"run --data --json", "--data needs a value"},
        {"run --data a --data b", "given twice"},
        {"features run --data audio --out f --layer 1.5", "--layer must be a whole number"},
        {"features run --data audio --out f --window 0", "--window must be a number"},
        {"probe run --train a.csv --test b.csv --layer codes", "probe takes no --layer codes"},
        {"transcrbe run --data audio --verbatim", "unknown command transcrbe; did you mean transcribe?"},
        {"decode run", "unknown command decode"},
        {"run --device tpu", "--device"},
        {"run --jsn", "unknown option --jsn"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        expect_status(2, "w2v-eval %s", cases[i][0]);
        expect_printed(cases[i][1]);
    }
}
