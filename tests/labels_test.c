/* Audio with transcripts: epochs, vocabularies and bad input, through w2v-train. */
#include "base/text.h"
#include "tests/support/faults.h"
#include "tests/support/sounds.h"

#include <math.h>

#define TRAIN "w2v-train labels.ini "
#define DRY_RUN "w2v-train --dry-run --json labels.ini "
#define FROM_RECOGNISER "run.init='" SOURCE_DIR "/tests/data/models/transformers5/ctc' "

/* The weights stay as they are, so a clip always has the same loss. An epoch is three updates, and a line of
 * the metrics. all.tsv gives each of the 24 files another transcript: 0.wav has "ab a", and 23.wav "ab cd".
 */
static void start(void) {
    enter_workspace();
    write_file(
        "labels.ini",
        "[run]\ndir = run\ndevice = cpu\nthreads = 1\nlog_interval = 3\n"
        "[data]\ntrain = all.tsv\nvalid = all.tsv\nmax_seconds = 1.2\nmax_clips = 3\nbuckets = 3\n"
        "batches_per_update = 3\n"
        "[model]\nconv_dim = 8\nencoder_layers = 1\nencoder_embed_dim = 16\nencoder_ffn_embed_dim = 16\n"
        "encoder_attention_heads = 2\nconv_pos = 8\nconv_pos_groups = 2\ndropout = 0\n"
        "attention_dropout = 0\ndropout_input = 0\nencoder_layerdrop = 0\nfeature_grad_mult = 1\n"
        "[objective]\ntype = ctc\nmask_prob = 0\n"
        "[optimizer]\nlr = 0\nwarmup_updates = 0\nmax_update = 9\n");
    must_run("{ echo $'path\\ttext'; for i in {0..23}; do "
             "echo $(find audio -name $i.wav)$'\\t'ab $(tr 0-9 a-j <<<$i); done; } >all.tsv && "
             "sed '/^.model/,/^feature_grad/d' labels.ini >adapt.ini");
}

TestSuite(labels, .init = start, .fini = leave_workspace);

/* ---- Epochs ---- */

/* Here an epoch is two lines of the metrics, of 12 clips each. */
Test(labels, an_epoch_has_each_clip_once_and_whole_on_any_ranks_and_over_a_resume) {
    must_run("sed -i 's/max_clips = 3/max_clips = 2/; s/log_interval = 3/log_interval = 2/' labels.ini && "
             "ranks 2 " TRAIN "run.stop_after=2 && ranks 3 " TRAIN "data.workers=0");
    const double loss = metric("run", "valid", 9, "loss");
    for (int end = 4; end <= 8; end += 4)
        cr_expect_float_eq(metric("run", "train", end - 2, "loss") + metric("run", "train", end, "loss"),
                           2 * loss, 2e-5 * loss, "update %d", end);
    cr_expect_float_neq(metric("run", "train", 2, "loss"), metric("run", "train", 6, "loss"), 1e-2);
}

Test(labels, time_and_channel_masks_act_in_training_alone) {
    must_run(TRAIN);
    const double loss = metric("run", "valid", 9, "loss");
    const char *const masks[] = {"objective.mask_prob=0.5",
                                 "objective.mask_channel_prob=0.5 objective.mask_channel_length=2"};
    for (int i = 0; i < 2; i++) {
        must_run("rm -r run && " TRAIN "%s", masks[i]);
        cr_expect_eq(metric("run", "valid", 9, "loss"), loss);
        cr_expect_float_neq(metric("run", "train", 3, "loss"), loss, 1e-3, "%s", masks[i]);
        cr_expect_float_neq(metric("run", "train", 3, "loss"), metric("run", "train", 6, "loss"), 1e-3);
    }
}

/* Lengths as in read speech: most are near 3 s, and a few are ten times shorter or longer. */
Test(labels, by_default_little_is_padding) {
    must_run("echo path,offset,duration,text >read.csv");
    write_samples("long.wav", (float[32 * 16000]){0}, 32 * 16000);
    must_run("awk 'BEGIN { for (i = 1; i < 1000; i++) "
             "printf \"long.wav,%%.3f,%%.2f,a\\n\", i / 1000, 3 * (i / (1000 - i)) ^ 0.32 }' >>read.csv");
    must_run(
        "w2v-train --dry-run --json <(grep -v buckets labels.ini) data.train=read.csv data.max_seconds=40");
    cr_expect_eq(printed_number("files_used"), 999);
    cr_expect(printed_number("padded_share") > 0.04 && printed_number("padded_share") < 0.08, "%s",
              last_output());
}

Test(labels, every_form_gives_a_clip_the_same_labels) {
    must_run("mkdir libri && cp audio/{0,2}.wav libri && echo $'2 B  A\\n0 AB' >libri/0.trans.txt");
    write_file("fairseq.tsv", "libri\n0.wav\t6400\n2.wav\t7360\n");
    write_file("fairseq.wrd", "AB\nB A\n");
    write_file("nemo.jsonl", "{\"audio_filepath\": \"libri/2.wav\", \"text\": \"B-a.\"}\n"
                             "{\"audio_filepath\": \"libri/0.wav\", \"text\": \"Ab!\"}\n");
    write_file("named.csv", "path,text,said\nlibri/0.wav,x,ab\nlibri/2.wav,y,b a\n");
    const char *const sources[] = {"libri", "fairseq.tsv", "nemo.jsonl", "named.csv data.label_column=said"};
    for (int i = 0; i < 4; i++) {
        must_run(TRAIN "run.dir=run%d optimizer.lr=0.01 data.valid= data.valid_fraction=0 data.train=%s", i,
                 sources[i]);
        expect_same_weights("run0", phrase("run%d", i).chars);
    }
}

/* ---- Vocabularies ---- */

Test(labels, the_dry_run_lists_the_alphabet_with_digits_and_rare_characters) {
    must_run("sed -i '2s/$/, Z\\xcc\\x8c 7!/' all.tsv && " DRY_RUN);
    expect_printed("a 27 ");
    expect_printed("\"7\": 1, \"a\": 27, \"b\": 37, \"c\": 7, \"d\": 3,");
    expect_printed(
        "\"digits\": [\"7\"], \"rare_characters\": [\"d\", \"e\", \"f\", \"g\", \"h\", \"i\", \"j\", \"ž\"]");
    expect_printed_once("have digits: \"7\" (U+0037) 1 time");
    expect_printed_once("audio/0.wav. Write numbers");
    cr_expect_eq(printed_number("tokens"), 5 + 12);
    must_run(DRY_RUN "data.verbatim=true");
    expect_printed("\"!\": 1, \",\": 1, \"7\": 1,");
    expect_printed("\"Ž\": 1");
}

static void expect_tokens(const char *tokens) {
    must_run("tr -d '\",{}' <run/checkpoints/last/vocab.json | sort -nk2 | cut -d: -f1 | xargs");
    cr_expect_str_eq(last_output(), tokens);
}

Test(labels, a_file_gives_the_tokens_and_their_order) {
    write_file("dict.ltr.txt",
               "| 9\r\nJ 8\r\nI 7\r\nH 6\r\nG 5\r\nF 4\r\nE 3\r\nD 3\r\nC 2\r\nB 1\r\nA 1\r\n");
    must_run(TRAIN "objective.vocabulary=dict.ltr.txt run.stop_after=1");
    expect_not_printed("skipping");
    must_run("rm dict.ltr.txt && " TRAIN "objective.vocabulary=dict.ltr.txt run.stop_after=2");
    expect_tokens("<pad> <s> </s> <unk> | J I H G F E D C B A\n");

    write_file("vocab.json", "{\"a\": 0, \"b\": 1, \"c\": 2, \"|\": 3, \"[UNK]\": 4, \"[PAD]\": 5}");
    expect_status(2, TRAIN "objective.vocabulary=vocab.json");
    must_run("rm -r run && " TRAIN
             "objective.vocabulary=vocab.json data.max_bad_fraction=0.9 data.max_dropped_share=0.9");
    expect_tokens("a b c | [UNK] [PAD]\n");
    must_run("grep pad_token_id run/checkpoints/last/config.json");
    expect_printed(": 5");
}

Test(labels, a_bad_vocabulary_is_refused_with_its_place) {
    const char *const cases[][2] = {{"a 1\nb 2\na 3\n", "tokens:3: \"a\" is already on line 1"},
                                    {"a b c\n", "tokens:1: expected a token and its count"},
                                    {"\n", "tokens lists no tokens"},
                                    {"{\"a\": 0, \"b\": 0}", "\"a\" and \"b\" both have the id 0"},
                                    {"{\"eng\": {\"a\": 0}}", "a vocabulary for each language"},
                                    {"a 1\nb 1\n", "The token for a space is |"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        write_file("tokens", cases[i][0]);
        expect_status(2, DRY_RUN "objective.vocabulary=tokens");
        expect_printed_once(cases[i][1]);
    }
}

/* Its letters are A, B and C. */
Test(labels, a_recogniser_keeps_its_head_if_it_can_spell_the_transcripts) {
    must_run("grep -v '\t.*[d-j]' all.tsv | cat <(head -1 all.tsv) - >abc.tsv && "
             "ranks 2 w2v-train adapt.ini data.train=abc.tsv data.valid=abc.tsv "
             "optimizer.max_update=1 " FROM_RECOGNISER);
    expect_printed_once("8 tokens in the model's own head, which is kept");
    must_run("set -o pipefail; w2v-eval transcribe run --data audio >ours && w2v-eval transcribe "
             "'%s/tests/data/models/transformers5/ctc' "
             "--data audio | cmp - ours && grep -c B ours",
             SOURCE_DIR);
    must_run("w2v-train --dry-run adapt.ini run.dir=new " FROM_RECOGNISER);
    expect_printed_once("lacks 17.4% of the transcripts' characters, so a new head is trained: \"d\" "
                        "(U+0064) 3 times, \"e\"");
    expect_printed("15 tokens in a new head");
}

Test(labels, a_resume_keeps_the_vocabulary_and_tells_of_new_transcripts) {
    must_run(TRAIN "run.stop_after=1 && sed -i '2s/$/b/' all.tsv && " TRAIN "run.stop_after=2");
    expect_printed_once("the transcripts have changed");
    must_run("sed -i '2s/$/z/' all.tsv && " TRAIN "run.stop_after=3");
    expect_printed_once("skipping /");
    expect_printed("audio/0.wav: character outside the vocabulary");
    expect_tokens("<pad> <s> </s> <unk> | a b c d e f g h i j\n");
}

/* ---- Bad input ---- */

/* 0.wav has 19 frames: enough for 18 letters and the end of the word, but not if two neighbours are equal. */
static void write_bad_table(void) {
    write_file("dict.txt", "| 1\na 1\nb 1\n");
    write_file("text.wav", "words");
    write_file("bad.tsv",
               "path\ttext\naudio/0.wav\tababababababababaa\naudio/2.wav\t\naudio/4.wav\t...\n"
               "audio/6.wav\ta xyx\naudio/22.wav\tb a\ntext.wav\ta\nabsent.wav\ta\n"
               "audio/8.wav\ta\naudio/10.wav\tb\naudio/12.wav\tab\naudio/14.wav\tba\naudio/16.wav\ta a\n");
}

#define BAD_TABLE \
    "data.train=bad.tsv objective.vocabulary=dict.txt data.max_seconds=1 data.max_dropped_share=0.5 "

Test(labels, clips_that_cannot_be_trained_on_are_named_and_counted) {
    write_bad_table();
    must_run(DRY_RUN BAD_TABLE "data.valid= data.valid_fraction=0");
    expect_printed_once("audio/0.wav: transcript too long for its audio");
    expect_printed_once("audio/2.wav: empty transcript");
    expect_printed_once("audio/4.wav: empty transcript");
    expect_printed_once("audio/6.wav: character outside the vocabulary");
    expect_printed_once("lacks \"x\" (U+0078) 2 times, \"y\" (U+0079) 1 time\n");
    expect_printed_once("audio/22.wav: too long");
    expect_printed_once("data.max_seconds is 1, which drops 1.1 s");
    expect_printed_once("text.wav: not audio");
    expect_printed_once("absent.wav: no such file");
    cr_expect(printed_number("files_used") == 5 && printed_number("files_skipped") == 7);

    must_run("sed -i 's/aa$/ab/' bad.tsv && " TRAIN BAD_TABLE "data.valid= data.valid_fraction=0");
    expect_printed_once("6 used, 6 skipped");
    cr_expect(isfinite(metric("run", "train", 9, "loss")));
    must_run("tail -n +2 run/skipped.tsv | wc -l");
    cr_expect_str_eq(last_output(), "6\n");
}

Test(labels, too_many_bad_transcripts_stop_the_run) {
    write_bad_table();
    expect_status(2, DRY_RUN BAD_TABLE "data.max_bad_fraction=0.4");
    expect_printed_once("more than data.max_bad_fraction");
}

Test(labels, a_bad_segment_is_named_by_its_start) {
    write_file("cuts.csv", "path,offset,duration,text\naudio/22.wav,0,0.5,ab\naudio/22.wav,0.5,0.5,\n");
    must_run(DRY_RUN "data.train=cuts.csv");
    expect_printed_once("audio/22.wav from 0.50 s: empty transcript");
}

Test(labels, validation_keeps_every_reference_that_transcribe_scores) {
    write_bad_table();
    write_samples("silent.wav", (float[8000]){0}, 8000);
    must_run("grep -e ^path -e deeper all.tsv | sed 's/ .*//' >good.tsv && echo $'silent.wav\\ta b a' "
             ">>bad.tsv && " TRAIN "data.train=good.tsv data.valid=bad.tsv data.max_seconds=1");
    expect_printed_once(
        "2 more cannot be used, so any words of theirs count as deleted: 1 no such file, 1 not audio");
    expect_printed_once("5 validation clips count only in the error rates");
    expect_printed_once(
        "audio/22.wav counts in the error rates of validation, but not in its loss: too long");
    cr_expect(isfinite(metric("run", "valid", 9, "loss")));
    must_run("w2v-eval transcribe run --data bad.tsv --json");
    cr_expect_eq(printed_number("clips"), 13);
    cr_expect_float_eq(metric("run", "valid", 9, "wer"), printed_number("wer"), 1e-6);
    cr_expect_float_eq(metric("run", "valid", 9, "cer"), printed_number("cer"), 1e-6);
}

#define UNVALIDATED TRAIN "data.valid= data.valid_fraction=0"

/* With another clip in its place, or with its transcript over silence, an epoch would have another loss. */
static double loss_without_file_4(void) {
    must_run("grep -v /4.wav all.tsv >rest.tsv && " TRAIN
             "run.dir=rest data.train=rest.tsv data.valid=rest.tsv");
    return metric("rest", "valid", 9, "loss");
}

Test(labels, a_file_that_becomes_unreadable_is_left_out_and_never_replaced) {
    const double loss = loss_without_file_4();
    set_faults("open EACCES audio/4.wav$ skip=3");
    must_run("faulty " UNVALIDATED);
    expect_printed_once("audio/4.wav (0.0 to 0.5 s): permission denied");
    expect_printed_once("1 permission denied");
    cr_expect_float_neq(metric("run", "train", 3, "loss"), loss, 1e-2);
    cr_expect_float_eq(metric("run", "train", 6, "loss"), loss, 1e-5 * loss);
    cr_expect_float_eq(metric("run", "train", 9, "loss"), loss, 1e-5 * loss);
}

Test(labels, silence_under_a_transcript_is_named_and_left_out) {
    const double loss = loss_without_file_4();
    write_samples("audio/4.wav", (float[8320]){0}, 8320);
    must_run(DRY_RUN "--verify");
    expect_printed_once("audio/4.wav: silent");
    must_run(UNVALIDATED);
    expect_printed_once("audio/4.wav (0.0 to 0.5 s): silent");
    cr_expect_float_eq(metric("run", "train", 3, "loss"), loss, 1e-5 * loss);
}

Test(labels, audio_without_labels_is_refused_with_what_is_expected) {
    must_run("cut -f1 all.tsv >paths.tsv && tail -n +2 paths.tsv >list.txt && tar cf audio.tar audio && "
             "echo '{\"audio_filepath\": \"audio/0.wav\"}' >lines.jsonl");
    const char *const sources[] = {"train=audio",     "train=audio/0.wav", "train=audio.tar",
                                   "train=paths.tsv", "train=list.txt",    "train=lines.jsonl",
                                   "valid=audio"};
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++) {
        expect_status(2, DRY_RUN "data.%s", sources[i]);
        expect_printed_once(
            "Each recording needs its transcript, as in a table with the columns path and text");
    }
}

/* ---- Encodings ---- */

#define TO_RUSSIAN "sed -i 's/\tab/\tмир/' all.tsv && "
#define TO_CP1251(file) "iconv -f UTF-8 -t CP1251 " file " >bytes && mv bytes " file " && "

Test(labels, a_run_may_take_an_encoding_on_a_resume_and_is_scored_with_it) {
    must_run(TO_RUSSIAN TRAIN "optimizer.lr=1e-3 run.dir=whole && " TRAIN
                              "optimizer.lr=1e-3 run.stop_after=3");
    expect_status(2, TO_CP1251("all.tsv") "ranks 2 w2v-train run");
    expect_printed_once("all.tsv:2: the text is not UTF-8; name the file's encoding with data.encoding");
    expect_status(2, "w2v-eval run");
    expect_printed_once("with --encoding");
    must_run("w2v-eval run --encoding CP1251 && w2v-train run data.encoding=CP1251");
    expect_printed_once("resume   after update 3");
    expect_not_printed("have changed");
    expect_same_weights("run", "whole");
    must_run("w2v-eval run --json");
    cr_expect_float_eq(printed_number("loss"), metric("run", "valid", 9, "loss"), 1e-4);
    expect_not_printed("lacks");
    expect_status(2, "w2v-eval run --data all.tsv");
    expect_printed_once("with --encoding");
}

Test(labels, a_list_of_tokens_has_the_named_encoding_and_a_vocab_json_never) {
    must_run(TO_RUSSIAN TO_CP1251("all.tsv") "printf '%%s 1\\n' '|' {a..j} м и р >dict && " TO_CP1251(
        "dict") "ranks 2 " TRAIN "data.encoding=CP1251 objective.vocabulary=dict && grep -q м "
                "run/checkpoints/last/vocab.json");
    expect_not_printed("lacks");
    must_run(DRY_RUN "data.encoding=CP1251 run.dir=new objective.vocabulary=run/checkpoints/last/vocab.json");
    expect_not_printed("lacks");
    expect_status(2, "LC_ALL=C sed -i 's/\t.*/\tab/' all.tsv && " DRY_RUN
                     "run.dir=new objective.vocabulary=dict");
    expect_printed_once("dict:12: the text is not UTF-8; name the file's encoding with data.encoding");
}
