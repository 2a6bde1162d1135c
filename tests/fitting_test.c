/* Settings that follow the data, those that are put right, the head's stage, and the end by run.patience. */
#include "base/text.h"
#include "model/objectives/registry.h"
#include "src/monitor/contest.h"
#include "src/monitor/progress.h"
#include "src/store/pretrained.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <math.h>
#include <sndfile.h>

#define RECOGNISER SOURCE_DIR "/tests/data/models/transformers5/ctc"
#define ADAPT "w2v-train adapt.ini run.device=cpu run.threads=1 "
#define NEW_HEAD "run.init=pretrained data.train=greek.tsv run.dir=run "
#define KEPT_HEAD "run.init='" RECOGNISER "' data.train=latin.tsv run.dir=run "
#define DRY_RUN "--dry-run --json "

/* The published recogniser has the letters A, B and C. */
static void start(void) {
    enter_workspace();
    must_run("for i in {0..23}; do echo $(find audio -name $i.wav)$'\\t'abc $(tr 0-9 abcabcabca <<<$i); done "
             ">latin.tsv && "
             "sed 's/\\t.*/\\tα βγ/' latin.tsv >greek.tsv && cp '%s'/configs/{adapt,finetune}.ini . && "
             "w2v-train micro.ini run.dir=pretrained optimizer.max_update=2",
             SOURCE_DIR);
}

TestSuite(fitting, .init = start, .fini = leave_workspace);

/* 0 if the dry run has not chosen it. */
static double chosen(const char *command, const char *name) {
    json_t *report = json_loads(shell("%s", command).out, 0, NULL);
    cr_assert(report, "%s", last_output());
    const double value = json_number_value(json_object_get(json_object_get(report, "chosen"), name));
    json_decref(report);
    return value;
}

/* ---- adapt.ini ---- */

Test(fitting, the_recipe_follows_the_head_and_the_hours_but_not_the_machine) {
    cr_expect_eq(chosen(ADAPT DRY_RUN NEW_HEAD, "optimizer.head_lr"), 0.01);
    cr_expect_float_eq(printed_number("passes"), 30, 1.5);
    cr_expect_gt(printed_number("estimated_seconds"), 0);
    cr_expect_eq(chosen(ADAPT DRY_RUN KEPT_HEAD, "optimizer.head_lr"), 0);
    expect_same_output("{ test $1 = 1 && " ADAPT DRY_RUN NEW_HEAD "|| ranks 3 " ADAPT DRY_RUN NEW_HEAD
                       "--gpus 8 --gpu-memory 40; } | grep -o '\"chosen[^}]*'",
                       "1", "8");

    write_sound("long.wav", (Sound){10, 8000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16});
    must_run("yes $'long.wav\\tα βγ' | head -n 6000 >hours.tsv");
    const char *large =
        ADAPT DRY_RUN NEW_HEAD "data.train=hours.tsv data.valid=greek.tsv --gpus 1 --gpu-memory 40";
    cr_expect_eq(chosen(large, "data.batches_per_update"), 4);
    cr_expect_float_eq(printed_number("passes"), 3, 0.1);
    expect_not_printed("estimated_seconds");
    expect_not_printed("has no effect");
    cr_expect_lt(chosen(large, "objective.mask_prob"), chosen(ADAPT DRY_RUN NEW_HEAD, "objective.mask_prob"));
}

Test(fitting, a_resumed_run_keeps_what_it_chose_until_its_length_is_given) {
    must_run(ADAPT NEW_HEAD "optimizer.max_epochs=2 run.stop_after=3 && sed -i 1,6d greek.tsv");
    expect_printed_once("optimizer.max_update=40");
    must_run(ADAPT NEW_HEAD "optimizer.max_epochs=2 run.stop_after=4");
    expect_printed(" 4/40 ");
    must_run("w2v-train run optimizer.max_update=50 run.stop_after=5");
    expect_printed(" 5/50 ");
    must_run("w2v-train run optimizer.max_epochs=5 run.stop_after=6");
    expect_printed_once("optimizer.max_update (50 -> ");
    expect_status(2, "w2v-train micro.ini optimizer.lr=auto");
    expect_printed_once("optimizer.lr can be auto only in fine-tuning");
}

/* ---- The head ---- */

#define STAGES ADAPT NEW_HEAD "optimizer.max_update=25 optimizer.lr=1e-3 run.log_interval=1 run.patience=0 "
#define SAME_FEATURES                                                                                       \
    "rm -rf now && w2v-eval features run/checkpoints/last --data audio/0.wav --out now && diff -r -x .w2v " \
    "before "                                                                                               \
    "now"

Test(fitting, a_new_head_learns_first_at_its_own_rate_and_resumes_exactly) {
    must_run("w2v-eval features pretrained --data audio/0.wav --out before && " STAGES "run.dir=whole");
    expect_printed_once("only the head learns until update 10");
    cr_expect_float_eq(metric("whole", "train", 3, "lr"), 1e-2, 1e-8);
    cr_expect_float_eq(metric("whole", "train", 11, "lr"), 1e-5, 1e-9);
    cr_expect_float_eq(metric("whole", "train", 14, "lr"), 1e-3, 1e-9);
    must_run(STAGES "run.stop_after=4 && w2v-train run run.stop_after=10 && " SAME_FEATURES);
    must_run(STAGES "run.stop_after=11");
    expect_status(1, SAME_FEATURES);
    expect_printed("differ");
    must_run(STAGES);
    expect_undisturbed_run("whole", "run");
    must_run("w2v-train finetune.ini --dry-run objective.mask_channel_length=4 " NEW_HEAD "run.dir=fairseq");
    expect_not_printed("head_lr");
}

/* 100 updates took 2 s each, half of it in the forward pass. After the thaw, each takes 2 s more. */
Test(fitting, the_time_left_allows_for_the_thaw) {
    ProgressLog log = {.last_update = 1000, .thaw = 400, .forward_seconds = 100};
    cr_expect_eq(seconds_left(&log, 100, 200), 300 * 2 + 600 * 4);
    log.last_update = 300;
    cr_expect_eq(seconds_left(&log, 100, 200), 200 * 2);
    log.last_update = 1000;
    log.start_update = 400;
    cr_expect_eq(seconds_left(&log, 500, 400), 500 * 4);
}

static float *weights_of(const char *path, const char *name, int64_t *count) {
    Pretrained model;
    Error error;
    cr_assert(pretrained_open(path, &model, &error), "%s", error.message);
    const Parameters *parameters = &model.match.parameters;
    float *flat = NEW(float, parameters->length);
    cr_assert(pretrained_read(&model, parameters, 1, flat, &error), "%s", error.message);
    const ParameterEntry *entry = parameters->entries;
    while (strcmp(entry->name, name) != 0)
        entry++;
    memmove(flat, flat + entry->offset, (*count = entry->count) * sizeof(float));
    pretrained_close(&model);
    return flat;
}

Test(fitting, a_trained_head_grows_rows_that_change_no_answer_until_they_learn) {
    must_run("sed -i '3s/$/ 2/; 5s/$/ä/' latin.tsv && ranks 2 " ADAPT KEPT_HEAD
             "data.valid_fraction=0 optimizer.lr=0 optimizer.max_update=1 && tr -d ' \\n' "
             "<run/checkpoints/last/vocab.json");
    expect_printed_once("which is kept and grows by 2");
    expect_printed("\"2\":8,\"Ä\":9");
    expect_not_printed("skipping");
    expect_same_output("w2v-eval transcribe \"$1\" --data audio", "run", RECOGNISER);
    int64_t before, after;
    float *old = weights_of(RECOGNISER, "lm_head.weight", &before),
          *grown = weights_of("run", "lm_head.weight", &after);
    cr_expect_eq(after, before / 8 * 10);
    cr_expect_arr_eq(grown, old, before * sizeof(float));
    free(old);
    free(grown);
    must_run(ADAPT DRY_RUN KEPT_HEAD "run.dir=other data.train=greek.tsv");
    expect_printed("so a new head is trained");
    must_run("sed 's/$/ 0123456789/' latin.tsv >digits.tsv && " ADAPT DRY_RUN KEPT_HEAD
             "run.dir=other data.train=digits.tsv");
    expect_printed("which is kept and grows by 11");
}

Test(fitting, another_corpus_in_another_alphabet_is_refused_as_such) {
    write_melodies();
    must_run(ADAPT KEPT_HEAD "run.stop_after=1 && ls melodies/* | sed 's/$/\\tяд/' >russian.tsv");
    expect_status(2, "ranks 2 " ADAPT KEPT_HEAD "data.train=russian.tsv");
    expect_printed_once("give a new run.dir");
}

Test(fitting, a_column_of_phones_gives_a_head_of_phones) {
    must_run("sed '1i path\\tphones' greek.tsv >phones.tsv && " ADAPT DRY_RUN NEW_HEAD
             "data.train=phones.tsv");
    expect_printed("from the transcripts' phones");
}

/* ---- The best, and the end ---- */

/* So high a rate makes it worse soon after the head's stage. */
#define SPOILT                                                                                        \
    ADAPT NEW_HEAD                                                                                    \
        "optimizer.lr=0.5 optimizer.head_lr=0.05 optimizer.head_updates=20 optimizer.max_update=200 " \
        "run.validate_interval_updates=4 run.log_interval=1 run.patience=3 data.batches_per_update=2 "

Test(fitting, patience_ends_a_run_at_the_same_update_however_it_was_stopped) {
    must_run(SPOILT "run.dir=whole && test -e whole/FINISHED");
    expect_printed_once("the last 3 validations brought no new best");
    const char *words = "finished after update ";
    const int end = (int)strtol(strstr(last_output(), words) + strlen(words), NULL, 10);
    cr_assert(end >= 20 + 3 * 4 && end < 200);
    must_run(SPOILT "run.stop_after=%d && " SPOILT "run.stop_after=%d && test ! -e run/FINISHED && " SPOILT,
             end - 5, end - 1);
    expect_undisturbed_run("whole", "run");
    must_run(SPOILT);
    expect_printed_once("nothing to do");
    expect_printed_once("; the best is ");
    must_run("w2v-train whole optimizer.max_update=300 run.stop_after=%d", end + 1);
    expect_printed_once(phrase("stopped after update %d", end + 1).chars);
    must_run("w2v-train run run.patience=0 run.stop_after=%d && test ! -e run/FINISHED", end + 1);
    expect_printed_once(phrase("stopped after update %d", end + 1).chars);
}

Test(fitting, a_run_means_its_best_validation_whether_or_not_a_save_was_planned) {
    must_run(ADAPT KEPT_HEAD
             "optimizer.max_update=30 optimizer.lr=0.05 "
             "run.validate_interval_updates=1 run.patience=0 run.keep_checkpoints=1 | tail -n 1");
    int best = 1;
    for (int update = 2; update <= 30; update++) {
        const double wer = fmin(metric("run", "valid", update, "wer"), 0.9),
                     lowest = fmin(metric("run", "valid", best, "wer"), 0.9);
        if (wer < lowest ||
            (wer == lowest && metric("run", "valid", update, "cer") <= metric("run", "valid", best, "cer")))
            best = update;
    }
    cr_assert_lt(best, 30);
    expect_printed(
        phrase("/run/checkpoints/%06d, with WER %.2f%%", best, 100 * metric("run", "valid", best, "wer"))
            .chars);
    must_run("w2v-eval run --json");
    cr_expect_eq(printed_number("update"), best);
    expect_printed_once("best checkpoint is used");
    must_run(ADAPT KEPT_HEAD "run.init=run run.dir=next optimizer.lr=0 optimizer.max_update=1 && "
                             "cmp {run/checkpoints/best,next/checkpoints/last}/model.safetensors");
    must_run("w2v-train run run.dir=on run.resume_from=run optimizer.max_update=31");
    expect_printed_once("resume   after update 30");

    must_run("cp -rL run copy && rm run/checkpoints/{best,last}");
    for (int is_copy = 0; is_copy < 2; is_copy++) {
        must_run("w2v-eval %s --json", is_copy ? "copy" : "run");
        cr_expect_eq(printed_number("update"), best);
    }
    must_run("w2v-train copy && test -L copy/checkpoints/best");
    expect_printed_once(phrase("/copy/checkpoints/%06d, with WER", best).chars);
}

static Score rates(double wer, double cer) {
    ModelConfig config = {0};
    while (!is_recogniser(&config))
        config.objective.type++;
    return (Score){statistics_of(&config), {1, 1, 0.2, wer, cer}};
}

Test(fitting, a_model_that_spells_beats_one_of_blanks_and_neither_is_healthy) {
    const Score best_first[] = {rates(0.3, 0.2), rates(0.4, 0.1), rates(1.5, 0.3), rates(0.99, 0.98),
                                rates(1, 1)};
    for (int i = 0; i < COUNT_OF(best_first); i++)
        for (int j = 0; j < COUNT_OF(best_first); j++)
            cr_expect_eq(is_better(&best_first[i], &best_first[j]), i < j, "%d and %d", i, j);
    must_run("sed 's/\\t.*/\\tabcabcabc cbacbacba bacbacbac/' latin.tsv >other.tsv && w2v-eval '" RECOGNISER
             "' --data other.tsv");
    expect_printed("few words right");
}

Test(fitting, a_falling_loss_is_progress_only_while_hardly_a_word_is_right) {
    Settings settings = {.run.patience = 2};
    while (!is_recogniser(&settings.model))
        settings.model.objective.type++;
    for (int is_useful = 0; is_useful < 2; is_useful++) {
        Contest contest = {0};
        for (int update = 1; update <= 3; update++) {
            Score score = rates(is_useful ? 0.5 : 0.99, 0.3 + 0.01 * update);
            score.values[0] = 10 - update;
            cr_expect_eq(contest_enter(&contest, &settings, update, &score), update == 1);
        }
        cr_expect_eq(is_out_of_patience(&contest, &settings), is_useful);
    }
}

/* ---- Putting right ---- */

Test(fitting, no_stage_outlasts_the_run) {
#define SHORT                                                                             \
    "w2v-train finetune.ini run.device=cpu run.log_interval=1 data.batches_per_update=1 " \
    "objective.mask_channel_length=4 " NEW_HEAD
    must_run(SHORT "optimizer.max_update=6 run.stop_after=4");
    expect_printed_once("optimizer.freeze_finetune_updates is 10000, but the run has only 6 updates for "
                        "that, so it becomes 3");
    must_run(SHORT "optimizer.max_update=12 run.stop_after=5");
    expect_printed_once("so it becomes 3");
    must_run(SHORT "run.dir=head optimizer.max_update=2 optimizer.freeze_finetune_updates=2");
    expect_not_printed("becomes");
    expect_printed_once("only the head learns, in all of this run");
    must_run("w2v-train micro.ini run.dir=warm run.log_interval=1 optimizer.warmup_updates=32000 "
             "optimizer.max_update=25");
    cr_expect_float_eq(metric("warm", "train", 3, "lr"), 2e-3, 1e-9);
}

Test(fitting, a_random_extractor_learns_and_resumes_exactly) {
#define FROZEN "w2v-train micro.ini run.log_interval=1 model.feature_grad_mult=0 "
    must_run(FROZEN "run.stop_after=3 && " FROZEN);
    cr_expect_eq(times_printed("model.feature_grad_mult is 0"), 2);
    must_run("w2v-train micro.ini run.log_interval=1 model.feature_grad_mult=1 run.dir=learning");
    expect_undisturbed_run("run", "learning");
}

Test(fitting, a_setting_without_effect_is_named) {
    static const char *const CASES[][2] = {
        {"optimizer.schedule=tri_stage", "optimizer.warmup_updates"},
        {"optimizer.phase_ratio=0.2,0.4,0.4", "optimizer.phase_ratio"},
        {"data.valid=audio/deeper data.valid_fraction=0.5", "data.valid_fraction"},
        {"data.valid_fraction=0 run.patience=1", "run.patience"},
        {"data.mix_exponent=0.5", "data.mix_exponent"},
        {"optimizer.max_epochs=1 optimizer.max_update=9", "optimizer.max_update"},
        {"optimizer.muon_momentum=0.9", "optimizer.muon_momentum"},
        {"run.stop_after=21", "run.stop_after"},
        {"run.all_reduce_type=bf16", "run.all_reduce_type"},
    };
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        must_run("w2v-train --dry-run micro.ini %s", CASES[i][0]);
        expect_printed_once(phrase("warning: %s has no effect", CASES[i][1]).chars);
        expect_printed_once("has no effect");
    }
    must_run("w2v-train micro.ini data.valid=audio/deeper optimizer.max_epochs=1 run.stop_after=1 && "
             "w2v-train run");
    expect_not_printed("has no effect");
}

Test(fitting, long_clips_are_kept_and_a_large_loss_is_refused) {
    write_sound("long.wav", (Sound){20, 8000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16});
    must_run("echo $'long.wav\\tα βγ' >>greek.tsv");
#define PLAIN "w2v-train plain.ini data.valid_fraction=0 " NEW_HEAD
    write_file("plain.ini", "[run]\ndevice = cpu\n[data]\nbatches_per_update = 1\n[objective]\ntype = "
                            "ctc\n[optimizer]\nmax_update = 3\n");
    must_run(PLAIN "--dry-run && " ADAPT DRY_RUN NEW_HEAD "data.valid_fraction=0");
    cr_expect_eq(times_printed("25 used, 0 skipped"), 2);
    expect_status(2, PLAIN "data.batch_seconds=10");
    expect_printed_once("53% of the audio");
    must_run(PLAIN "data.batch_seconds=10 data.max_dropped_share=0.6 run.stop_after=1 && " PLAIN
                   "data.batch_seconds=10");
    expect_printed_once("resume   after update 1");
    expect_status(2, "w2v-train micro.ini run.dir=short data.min_seconds=0.8");
    expect_printed_once("Lower data.min_seconds (0.8)");
}
