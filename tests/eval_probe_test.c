/* `w2v-eval probe`, and the forms that labels come in. The audio spells its transcripts, with a tone for each
 * letter. */
#include "base/alloc.h"
#include "base/files.h"
#include "base/numbers.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <math.h>

#define PROBE "w2v-eval probe run --threads 1"

enum { LETTER_SAMPLES = 1280, LONGEST = 5 };
static const char *const LETTERS[] = {"a", "\u017e", "\u65e5", " "};

/* A tone fits a whole number of times into a frame's 320 samples, so that even random weights can tell it. */
static void write_tones(const char *path, const int *letters, int count, int voice) {
    float samples[LONGEST * LETTER_SAMPLES];
    for (int i = 0; i < count * LETTER_SAMPLES; i++)
        samples[i] = 0.3 * sin(2 * M_PI * (10 + 37 * letters[i / LETTER_SAMPLES]) * i / 320) +
                     0.05 * voice_at(voice, i / 16000.0);
    write_samples(path, samples, count * LETTER_SAMPLES);
}

/* SET.tsv has transcripts of two words, and SET.csv a class for each clip of one letter. */
static void write_set(const char *set, int first, int count) {
    Text transcripts = {0}, classes = {0};
    for (int clip = first; clip < first + count; clip++) {
        const int letters[LONGEST] = {clip % 3, (clip + 1 + clip / 3 % 2) % 3, 3, clip / 6 % 3,
                                      (clip / 6 + 1) % 3};
        char name[32];
        snprintf(name, sizeof name, "words/%d.wav", clip);
        write_tones(name, letters, LONGEST, clip);
        text_append(&transcripts, "%s\t%s%s %s%s\n", name, LETTERS[letters[0]], LETTERS[letters[1]],
                    LETTERS[letters[3]], LETTERS[letters[4]]);
        snprintf(name, sizeof name, "letters/%d.wav", clip);
        write_tones(name, letters, 1, clip);
        text_append(&classes, "%s,%s\n", name, LETTERS[letters[0]]);
    }
    write_file("transcripts", transcripts.chars);
    write_file("classes", classes.chars);
    must_run("mv transcripts %s.tsv && mv classes %s.csv", set, set);
    free(transcripts.chars);
    free(classes.chars);
}

static void start(void) {
    enter_workspace();
    must_run("mkdir words letters && w2v-train micro.ini run.stop_after=1 run.seed=2 model.conv_dim=32 "
             "model.encoder_embed_dim=32 model.extractor_mode=layer_norm");
    write_set("train", 0, 12);
    write_set("test", 12, 6);
}

TestSuite(eval_probe, .init = start, .fini = leave_workspace);

Test(eval_probe, classes_are_learnt_on_every_layer_and_wrong_ones_are_not) {
    must_run(PROBE " --train train.csv --test test.csv --json");
    cr_expect_eq(times_printed("{\"layer\": "), 3);
    cr_expect_eq(times_printed("\"accuracy\": 1.0, \"random_accuracy\": 1.0"), 4, "%s", last_output());
    cr_expect_float_eq(printed_number("chance_accuracy"), 1.0 / 3, 1e-8);
    must_run("paste -d , <(cut -d , -f 1 test.csv) <(cut -d , -f 2 train.csv | sed -n 2,7p) > wrong.csv");
    must_run(PROBE " --train train.csv --test wrong.csv --layer 1");
    expect_printed("best accuracy: 0.0% at layer 1");
}

Test(eval_probe, characters_are_learnt_alike_on_any_number_of_ranks) {
    must_run(PROBE " --train train.tsv --test test.tsv --ctc --json >one && cat one");
    expect_printed("4 characters");
    cr_expect(printed_number("cer") < 0.1 && printed_number("wer") < 0.2, "%s", last_output());
    must_run("set -o pipefail; tac train.tsv > reversed.tsv && ranks 2 " PROBE
             " --train reversed.tsv --test test.tsv --ctc --json | cmp - one");
    must_run(PROBE " --train train.tsv --test test.tsv --ctc --layer 0 --hours 0.0005 --window 0.25");
    expect_printed("training on 5 of the 12 clips");
}

/* Labels that the audio does not explain leave errors that differ from one set of weights to another. */
Test(eval_probe, the_baseline_is_the_model_before_training) {
    must_run("w2v-train micro.ini run.dir=first run.stop_after=1 && w2v-train micro.ini run.dir=second "
             "run.stop_after=1 run.seed=2");
    must_run("paste <(cut -f 1 train.tsv) <(cut -f 2 train.tsv | sort) > mixed.tsv");
    must_run("w2v-eval probe first --train mixed.tsv --test test.tsv --ctc --layer 2 --threads 1 "
             "--precision fp32 --json");
    const double untrained = printed_number("cer");
    cr_expect_eq(printed_number("random_cer"), untrained);
    must_run("w2v-eval probe second --train mixed.tsv --test test.tsv --ctc --layer 2 --threads 1 "
             "--precision fp32 --json");
    cr_expect_eq(printed_number("random_cer"), untrained);
    cr_expect_neq(printed_number("cer"), untrained);
}

Test(eval_probe, every_faulty_label_is_counted_and_named) {
    must_run("cp letters/0.wav empty.wav && cp letters/0.wav wordy.wav && cp words/12.wav new.wav && cp "
             "letters/12.wav hard.wav");
    write_samples("short.wav", (float[300]){0.1f}, 300);
    write_samples("damaged.wav", (float[3000]){NAN}, 3000);
    must_run("printf 'absent.wav\\ta\\nempty.wav\\t \\nwordy.wav\\taaa\\nshort.wav\\ta\\ndamaged.wav\\ta\\n' "
             ">> train.tsv");
    must_run("printf 'new.wav\\taq\\nhard.wav\\ta a a\\n' >> test.tsv && head -n 1 train.tsv >> test.tsv");
    must_run("ranks 2 " PROBE " --train train.tsv --test test.tsv --ctc --layer 0 --json");
    const char *const warnings[] = {
        "absent.wav: no such file",
        "empty.wav: skipped, since its transcript is empty",
        "wordy.wav: skipped, since its transcript is too long",
        "needs 5 frames, and there are 3\n",
        "hard.wav: errors are certain",
        "short.wav: too short",
        "damaged.wav",
        "new.wav: \"q\" is unseen",
        "1 clip of --train, such as ./words/0.wav, is in --test too, and left out"};
    for (int i = 0; i < COUNT_OF(warnings); i++)
        cr_expect_eq(times_printed(warnings[i]), i == 3 ? 2 : 1, "%s\n%s", warnings[i], last_output());
    const struct {
        const char *key;
        int count;
    } counts[] = {{"train_clips", 11},     {"test_clips", 9},    {"files_skipped", 3}, {"empty_labels", 1},
                  {"long_transcripts", 2}, {"unseen_labels", 1}, {"clips_in_both", 1}};
    for (int i = 0; i < COUNT_OF(counts); i++)
        cr_expect_eq(printed_number(counts[i].key), counts[i].count, "%s", counts[i].key);

    must_run("echo new.wav,other >> test.csv && " PROBE
             " --train train.csv --test test.csv --layer 0 --json");
    expect_printed_once("\"other\" is unseen");
    cr_expect_float_eq(printed_number("accuracy"), 6.0 / 7, 1e-8);
    must_run("sed -i '4s/,a/,A./' train.csv && " PROBE " --train train.csv --test test.csv --layer 0");
    expect_printed_once("\"a\" and \"A.\" differ only in case or punctuation");
}

Test(eval_probe, labels_may_have_another_encoding) {
    must_run("for set in train test; do iconv -f UTF-8 -t GB18030 $set.csv >$set || exit; done");
    expect_status(2, PROBE " --train train --test test");
    expect_printed_once("the text is not UTF-8; name the file's encoding with --encoding");
    must_run(PROBE " --train train --test test --layer 0 --json --encoding GB18030");
    cr_expect_eq(printed_number("accuracy"), 1);
}

Test(eval_probe, labels_read_alike_in_every_form) {
    const char *const forms[] = {
        "cp train.csv form",
        "(printf '\\xef\\xbb\\xbfPath;Label;\\r\\n'; sed 's/,/;/; s/$/;\\r/' train.csv; echo ';;') > form",
        "(echo My clips; echo; echo Datei,Klasse; sed 's/^/\"/; s/,/\",\" /; s/$/\"/' train.csv) > form",
        "tr , '\\t' < train.csv | sed 's|/|\\\\|' | iconv -f UTF-8 -t UTF-16 > form",
        "sed -E 's/(.*),(.*)/0,\"b, c\",\\2,\\1/; 1~6i ,speaker,class,file' train.csv > form",
        "sed -E 's/(.*),(.*)/\\2,b,\\1/; 3s/,b,/,\"b; c\",/; 1i label,note,path' train.csv > form",
        "sed 's/\u017e/z\u030c/' train.csv > form",
        "(echo $PWD/letters; cut -d / -f 2 train.csv) > form",
        "sed 's/^/{\"audio_filepath\": \"/; s/,/\", \"label\": \"/; s/$/\"}/' train.csv > form",
        "(echo wav,start,stop,label; sed 's/letters/words/; s/,/,0,1280,/' train.csv) > form",
        "(echo 'path;offset;duration;label'; sed 's/letters/words/; s/,/;0;0,08;/' train.csv) > form",
    };
    for (int i = 0; i < COUNT_OF(forms); i++) {
        must_run("%s && " PROBE " --train form --test test.csv --layer 0 --json", forms[i]);
        cr_expect(printed_number("accuracy") == 1 && printed_number("train_clips") == 12 &&
                      printed_number("files_skipped") == 0 &&
                      times_printed("3 classes; 12 clips to train on (1.0 s)"),
                  "%s\n%s", forms[i], last_output());
    }
}

Test(eval_probe, fairseq_and_librispeech_work_as_they_are) {
#define CTC PROBE " --test test.tsv --ctc --layer 0 --json --train"
    must_run("(echo $PWD; cut -f 1 train.tsv | sed 's/$/\\t6400/') > fairseq.tsv && cut -f 2 train.tsv > "
             "fairseq.wrd");
    must_run("mkdir -p libri/7/8 && cp $(cut -f 1 train.tsv) libri/7/8 && "
             "sed 's|words/||; s/.wav\\t/ /; s/a/A/g' train.tsv > libri/7/8/7-8.trans.txt");
    must_run("set -o pipefail; " CTC " train.tsv > plain && test -s plain && " CTC
             " fairseq.tsv | cmp - plain && " CTC " libri | cmp - plain");
    must_run("mv libri/7/8/{0,extra}.wav && " CTC " libri");
    expect_printed_once("0.flac: no such file");
    expect_printed_once("extra.wav: skipped, since its transcript is empty");
    expect_status(2, "sed -i 1d fairseq.wrd && " CTC " fairseq.tsv");
    expect_printed("fairseq.wrd has 11 lines, but fairseq.tsv lists 12 files");
    expect_status(2, "rm fairseq.wrd && " CTC " fairseq.tsv");
    expect_printed("there is no fairseq.wrd");
}

Test(eval_probe, a_file_that_cannot_be_read_as_labels_is_refused) {
    const char *const cases[][2] = {
        {"true", "cannot read bad"},
        {": > bad", "bad has no rows"},
        {"cut -d , -f 1 train.csv > bad", "bad has no rows"},
        {"cp audio/0.wav bad", "not a text file"},
        {"sed '3s/$/, or not/' train.csv > bad", "bad:3: the row has 3 columns in place of 2"},
        {"(echo file,age,accent; sed 's/,/,30,/' train.csv) > bad",
         "choose among \"age\", \"accent\" with --column"},
        {"(echo file,offset,label; sed 's/,/,soon,/' train.csv) > bad",
         "bad:2: \"soon\" is not a number of seconds"},
        {"sed 's/letters/nowhere/' train.csv > bad", "bad has no usable audio: 12 no such file"},
        {"sed 's/,.*/,a/' train.csv > bad", "only one class"},
        {"sed 's/,.*/,a b/; s/$/ /' train.csv | paste -d '' - <(seq 12) > bad", "add --ctc"},
        {"rm bad && cp -r audio bad", "trans.txt"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        expect_status(2, "%s && " PROBE " --train bad --test test.csv", cases[i][0]);
        expect_printed(cases[i][1]);
    }
    must_run(
        "for set in train test; do (echo file,age,accent; sed 's/,/,30,/' $set.csv) > $set || exit; done");
    must_run(PROBE " --train train --test test --column Accent --layer 0 --json");
    cr_expect_eq(printed_number("accuracy"), 1);
}

Test(eval_probe, it_is_never_tested_on_its_training_clips_or_their_copies) {
    must_run("cp -r letters copies && sed s/^letters/copies/ train.csv | cat - test.csv >both.csv && " PROBE
             " --train train.csv --test both.csv --layer 0 --json");
    cr_expect(printed_number("train_clips") == 12 && printed_number("test_clips") == 6);
    expect_status(2, PROBE " --train train.csv --test train.csv --layer 0");
    expect_printed_once("--train and --test have the same audio");
}

/* The labels do not fit the audio, so the layer with the fewest errors differs from clip to clip. */
Test(eval_probe, the_test_set_has_no_say_in_the_layer) {
    must_run(
        "paste <(cut -f 1 train.tsv) <(cut -f 2 train.tsv | sort) > mixed.tsv && split -l 1 test.tsv one- && "
        "for test in one-*; do " PROBE
        " --train mixed.tsv --test $test --ctc --json | grep -o '\"best_layer[^,]*'; "
        "done | sort | uniq -c");
    expect_printed_once("      6 \"best_layer");
}
