/* Nothing that was trained on is validated on, whatever happens to the corpus or the settings. */
#include "base/numbers.h"
#include "base/text.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <sndfile.h>

#define TRAIN "w2v-train micro.ini "
#define DRY_RUN "w2v-train --dry-run --json micro.ini "
#define OLD_RUN \
    "mkdir -p run/checkpoints && cp -r '" SOURCE_DIR "/tests/data/checkpoint-v1' run/checkpoints/000010"

TestSuite(split, .init = enter_workspace, .fini = leave_workspace);

static double seconds_of(const char *key) {
    return 3600 * printed_number(key);
}

static void write_long_recordings(int count, double seconds) {
    must_run("mkdir -p long");
    for (int i = 0; i < count; i++)
        write_sound(phrase("long/%d.wav", i).chars,
                    (Sound){seconds, 8000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16, 100 + i});
}

/* ---- Choosing ---- */

/* Each recording has its own letter, so the alphabet shows which are trained on. */
Test(split, whole_recordings_are_held_out_of_a_table_of_segments) {
    write_long_recordings(20, 2);
    Text table = {0};
    text_append(&table, "path,start,end,text\n");
    for (int i = 0; i < 20 * 4; i++)
        text_append(&table, "long/%d.wav,%d.%d,%d.%d,%s\n", i / 4, i % 4 / 2, i % 2 * 5, (i % 4 + 1) / 2,
                    (i + 1) % 2 * 5, character_text(0x0e01 + i / 4).chars);
    write_file("segments.csv", table.chars);
    free(table.chars);
    must_run("grep -vE '^(latent_|num_neg|diversity_|penalty_|final_)' micro.ini >ctc.ini && "
             "w2v-train --dry-run --json ctc.ini objective.type=ctc data.train=segments.csv");
    const double held = seconds_of("valid_hours");
    cr_expect_gt(held, 0);
    cr_expect_float_eq(printed_number("tokens"), 5 + 20 - held / 2, 1e-4);
    expect_not_printed("too few recordings");
}

Test(split, a_few_long_recordings_give_parts_and_say_so) {
    write_long_recordings(2, 16);
    must_run(DRY_RUN "data.train=long");
    expect_printed_once("too few recordings to hold out whole ones");
    cr_expect(seconds_of("valid_hours") > 2 && seconds_of("valid_hours") < 12);
    cr_expect_float_eq(seconds_of("hours"), 32, 1e-4);
}

Test(split, copies_and_overlapping_sources_of_held_out_audio_are_left_out_of_training) {
    must_run(DRY_RUN);
    const double trained = seconds_of("train_hours"), held = seconds_of("valid_hours");
    must_run("cp -r audio twice && for i in {0..23}; do cp $(find audio -name $i.wav) twice/запись-$i.wav; "
             "done && "
             "ranks 2 " DRY_RUN "data.train=twice");
    expect_printed_once("whose audio is in the validation set");
    cr_expect_float_eq(seconds_of("train_hours") / 2 + seconds_of("valid_hours"), trained + held, 1e-4);
    must_run("ln -s audio link && " DRY_RUN "data.train=audio,link");
    cr_expect_float_eq(seconds_of("train_hours"), 2 * trained, 1e-4);
    cr_expect_float_eq(seconds_of("valid_hours"), held, 1e-4);
}

/* They have one size and the same first bytes. */
Test(split, files_that_begin_with_silence_are_not_taken_for_copies) {
    must_run("mkdir padded");
    for (int i = 0; i < 20; i++) {
        float samples[8000] = {0};
        for (int at = 4000; at < 8000; at++)
            samples[at] = voice_at(i, at / 16000.0);
        write_samples(phrase("padded/%d.wav", i).chars, samples, 8000);
    }
    must_run(DRY_RUN "data.train=padded");
    cr_expect(seconds_of("valid_hours") > 0 && seconds_of("valid_hours") < 5);
    cr_expect_float_eq(seconds_of("hours"), 10, 1e-4);
    expect_not_printed("not clean");
}

Test(split, the_side_that_has_more_gives_up_what_both_have) {
    must_run(DRY_RUN "data.valid=audio/deeper");
    const double outer = seconds_of("train_hours"), inner = seconds_of("valid_hours");
    expect_printed_once("training leaves out 14 clips");
    must_run(DRY_RUN "data.train=audio/deeper data.valid=audio");
    expect_printed_once("validation leaves out 14 clips");
    cr_expect_float_eq(seconds_of("train_hours"), inner, 1e-4);
    cr_expect_float_eq(seconds_of("valid_hours"), outer, 1e-4);
    expect_not_printed("not clean");

    must_run("find audio -name '*.wav' ! -name 2.wav >most.txt && " DRY_RUN "data.valid=most.txt");
    cr_expect_float_eq(seconds_of("train_hours"), 0.46, 1e-4);

    write_file("train.csv", "path,offset,duration\naudio/22.wav,0,0.5\naudio/20.wav,0,0.5\n");
    write_file("valid.csv", "path,offset,duration\naudio/22.wav,0.5,0.5\naudio/20.wav,0.4,0.5\n");
    must_run(DRY_RUN "data.train=train.csv data.valid=valid.csv");
    expect_printed_once("leaves out 1 clip whose audio is in the validation set");
    expect_printed_once("/audio/20.wav\n");
}

/* ---- Keeping ---- */

static void expect_clean(bool is_clean, const char *change) {
    cr_expect_eq(times_printed("validation is not clean"), !is_clean, "%s\n%s", change, last_output());
    cr_expect_eq(times_printed(" | not clean") > 0, !is_clean, "%s\n%s", change, last_output());
    must_run("tail -1 run/metrics.jsonl && w2v-eval run && w2v-eval report run --out page.html && cat "
             "page.html && "
             "w2v-eval run --json");
    cr_expect_eq(times_printed("\"clean\": false"), 2 * !is_clean, "%s", change);
    cr_expect_eq(times_printed("(not clean)"), !is_clean, "%s", change);
    cr_expect_eq(times_printed("may have trained on some of its validation clips"), 3 * !is_clean, "%s",
                 change);
}

Test(split, no_change_moves_the_validation_set) {
    static const char *const CASES[][3] = {
        {"", "cp -r melodies audio", ""},
        {"", "mv audio moved", "data.train=moved"},
        {"", "mv audio/deeper audio/renamed", ""},
        {"", "cp -r audio/deeper audio/a-copy", ""},
        {"", "true", "data.train=melodies,audio"},
        {"data.train=audio/deeper", "true", ""}, /* names now begin one folder higher */
        {"data.valid=melodies", "true", ""},
        {"data.valid=melodies", "mv audio/2.wav melodies/moved.wav", "data.valid=melodies"},
    };
    write_melodies();
    must_run("mkdir sounds && mv audio melodies sounds");
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        const Phrase change = phrase("%s; %s; %s", CASES[i][0], CASES[i][1], CASES[i][2]);
        must_run("rm -rf run audio melodies && cp -r sounds/* . && " TRAIN
                 "run.stop_after=2 %s && w2v-eval run --json",
                 CASES[i][0]);
        const double clips = printed_number("clips");
        must_run("%s && " TRAIN "run.stop_after=10 %s", CASES[i][1], CASES[i][2]);
        expect_printed_once("resume   after update 2");
        cr_expect_eq(times_printed("starts again"), 0, "%s\n%s", change.chars, last_output());
        expect_clean(true, change.chars);
        cr_expect_eq(printed_number("clips"), clips, "%s", change.chars);
        cr_expect_float_eq(printed_number("loss"), metric("run", "valid", 10, "loss"), 1e-4, "%s",
                           change.chars);
    }
}

/* The files get other bytes and another extension. */
Test(split, a_corpus_that_is_converted_in_place_holds_out_the_same_audio) {
    must_run(TRAIN "run.stop_after=2 && w2v-train --dry-run --json run");
    const double held = seconds_of("valid_hours");
    must_run("for f in audio/*.wav audio/*/*.wav; do echo >>$f && mv $f ${f%%.wav}.flac; done && " DRY_RUN
             "--strict");
    cr_expect_float_eq(seconds_of("valid_hours"), held, 1e-4);
}

Test(split, other_windows_hold_out_the_same_audio) {
    write_long_recordings(2, 16);
    must_run(TRAIN "data.train=long run.stop_after=2 && w2v-train --dry-run --json run");
    const double held = seconds_of("valid_hours");
    must_run("w2v-train --dry-run --json run data.max_seconds=0.55");
    cr_expect(seconds_of("valid_hours") > held / 2 && seconds_of("valid_hours") < held + 1e-4);
    cr_expect_lt(seconds_of("train_hours"), 32 - held + 1e-4);
    expect_not_printed("not clean");
}

Test(split, a_new_data_valid_loses_what_the_run_has_trained_on) {
    write_melodies();
    must_run(TRAIN "data.valid=melodies run.stop_after=2 && mkdir apart && mv audio/{0,2}.wav apart && "
                   "cp melodies/0.wav apart/melody.wav");
    must_run("ranks 2 " TRAIN "data.valid=apart run.stop_after=10");
    expect_printed_once("validation leaves out 2 clips whose audio is trained on");
    expect_clean(true, "moved");
    cr_expect_eq(printed_number("clips"), 1);
    must_run("rm apart/melody.wav && w2v-train run");
    expect_clean(false, "nothing else");
}

Test(split, one_source_for_both_is_labelled_until_other_audio_is_named) {
    write_melodies();
    must_run(TRAIN
             "data.valid=audio run.stop_after=4 && ranks 2 w2v-train run run.stop_after=10 2>&1 | tee log");
    expect_not_printed("new epoch");
    must_run("cat log");
    expect_clean(false, "the same");
    must_run("w2v-eval convert run --out copy && grep 'which is not clean' copy/README.md");
    must_run("w2v-eval run --data melodies --json");
    expect_not_printed("clean");
    must_run("w2v-train run data.valid=melodies");
    expect_clean(true, "named");
}

Test(split, the_set_of_a_checkpoint_without_a_record_is_found_once_and_then_kept) {
    must_run(OLD_RUN " && " TRAIN "run.stop_after=11 && w2v-eval run --json");
    const double clips = printed_number("clips");
    expect_not_printed("starts again");
    must_run("mv audio/deeper audio/renamed && " TRAIN);
    expect_not_printed("starts again");
    expect_clean(true, "migrated");
    cr_expect_eq(printed_number("clips"), clips);
    must_run("rm -r run && " OLD_RUN " && mv run old && " TRAIN "run.resume_from=old");
    expect_clean(false, "renamed before it was found");
}

Test(split, a_run_that_starts_from_another_does_not_validate_on_what_that_has_learnt) {
#define NEXT "run.init=first run.dir=next "
    write_melodies();
    must_run(TRAIN "run.dir=first run.stop_after=2 && w2v-train --dry-run --json first");
    const double held = seconds_of("valid_hours");
    must_run("mv audio/deeper audio/renamed && ranks 2 " DRY_RUN NEXT "data.valid_fraction=0.5");
    cr_expect_float_eq(seconds_of("valid_hours"), held, 1e-4);
    must_run(DRY_RUN NEXT "data.train=audio,melodies");
    cr_expect_gt(seconds_of("valid_hours"), held + 1);
    expect_not_printed("not clean");
    must_run(DRY_RUN NEXT "data.valid_fraction=0");
    cr_expect_eq(printed_number("valid_hours"), 0);
    must_run(DRY_RUN NEXT "data.train=melodies data.valid=audio");
    cr_expect_float_eq(seconds_of("valid_hours"), held, 1e-4);

    must_run(TRAIN "run.dir=all data.valid_fraction=0 run.stop_after=2 && " TRAIN
                   "run.init=all run.stop_after=2 >/dev/null 2>&1 && w2v-train run");
    expect_clean(false, "nothing is left that it has not learnt");
}

Test(split, so_it_is_for_an_initial_model_without_a_record_or_named_by_its_weights) {
    must_run(OLD_RUN " && mv run old && w2v-train --dry-run --json micro.ini run.resume_from=old");
    const double held = seconds_of("valid_hours");
    must_run(DRY_RUN "run.init=old/checkpoints/000010/model.safetensors data.valid_fraction=0.6");
    cr_expect_float_eq(seconds_of("valid_hours"), held, 1e-4);
    expect_not_printed("not clean");
}

/* ---- Other audio ---- */

Test(split, a_config_does_not_carry_a_run_over_to_another_corpus) {
    write_melodies();
    must_run(TRAIN "optimizer.max_update=2 && cp -a run before");
    for (int more = 0; more < 2; more++) {
        expect_status(2, "ranks 2 " TRAIN "data.train=melodies optimizer.max_update=%d", 2 + more);
        expect_printed_once("give a new run.dir");
        expect_printed_once("run.resume_from=");
        must_run("diff -r {run,before}/checkpoints && cmp {run,before}/config.ini");
    }
    must_run("w2v-train run data.train=melodies optimizer.max_update=4");
    expect_printed_once("the corpus has changed");
    expect_clean(true, "another corpus");
    cr_expect_gt(printed_number("clips"), 0);
    must_run("rm -r run audio/* && mv before run && mv melodies audio/new");
    expect_status(2, TRAIN "optimizer.max_update=2");
    expect_printed_once("has none of its recordings");
}

Test(split, nor_to_other_recordings_under_the_same_names) {
    write_long_recordings(4, 1);
    must_run(TRAIN "data.train=long run.stop_after=1");
    write_long_recordings(4, 1.5);
    expect_status(2, TRAIN "data.train=long");
    expect_printed_once("has none of its recordings");
}

Test(split, a_resume_tells_of_a_recording_that_was_replaced) {
    must_run(TRAIN
             "data.valid_fraction=0 run.stop_after=2 && touch audio/*.wav && w2v-train run run.stop_after=3");
    expect_not_printed("replaced");
    write_sound("audio/2.wav", (Sound){0.46, 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16, 99});
    must_run("w2v-train run run.stop_after=4");
    expect_printed_once("recordings have been replaced");
    expect_not_printed("new epoch");
}
