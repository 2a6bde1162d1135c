/* `w2v-eval compare`, and what no score may leave out. */
#include "tests/support/programs.h"

#define TRANSCRIBE "w2v-eval transcribe model --threads 1"
#define COMPARE "w2v-eval compare "

/* The recogniser writes "B B", "B B B B" and "B B B" for the three clips. */
static void start(void) {
    enter_workspace();
    must_run(
        "cp -r '%s/tests/data/models/transformers5/ctc' model && mkdir three && cp audio/{0,2,22}.wav three",
        SOURCE_DIR);
    write_file("labels.tsv", "three/0.wav\tb c\nthree/2.wav\tb\nthree/22.wav\tB, b b a a\n");
}

TestSuite(eval_compare, .init = start, .fini = leave_workspace);

#define SIX_OF_EIGHT "WER 75.00% (6 of 8 words)"

Test(eval_compare, whatever_transcribe_printed_gets_its_score) {
    write_file("parts.csv",
               "path,offset,duration,channel,text\nthree/22.wav,0,0.5,0,b c\nthree/22.wav,0.5,0.5,0,a a a\n");
    static const char *const DATA[] = {"labels.tsv", "parts.csv"}, *const OPTIONS[] = {"", "--words",
                                                                                       "--json --words"};
    for (int data = 0; data < 2; data++)
        for (int i = 0; i < 3; i++)
            must_run(TRANSCRIBE
                     " --data %s %s >answers 2>log && ranks 2 " COMPARE "answers --data %s >scores &&"
                     "test $(wc -l <scores) = 2 && grep -F \"answers: $(grep ^WER log || echo none)\" scores",
                     DATA[data], OPTIONS[i], DATA[data]);
    must_run(TRANSCRIBE " --data three | " COMPARE "/dev/stdin --data labels.tsv");
    expect_printed_once(SIX_OF_EIGHT);
}

Test(eval_compare, other_systems_tables_are_matched_by_the_ends_of_their_paths_and_need_no_audio) {
    write_file("a.csv", "file,text,hypothesis\n/far/three/22.flac,b b b a a,b b b\n/far/three/0.flac,b "
                        "c,\"b, b\"\n/far/three/2.flac,b,b b b b\n");
    write_file("b.jsonl",
               "{\"audio_filepath\": \"0.wav\", \"text\": \"b c\", \"pred_text\": \"b b\"}\n"
               "{\"audio_filepath\": \"2.wav\", \"text\": \"b\", \"pred_text\": \"b b b b\"}\n"
               "{\"audio_filepath\": \"22.wav\", \"text\": \"b b b a a\", \"pred_text\": \"b b b\"}\n");
    must_run("rm -r three && " COMPARE "a.csv b.jsonl --data labels.tsv --json");
    expect_printed_once("\"wer\": [0.75, 0.75]");
    expect_printed_once("\"difference\": 0.0, \"difference_interval\": [0.0, 0.0]");
}

Test(eval_compare, references_are_never_taken_for_answers) {
    write_file("a.jsonl", "{\"path\": \"three/22.wav\", \"text\": \"b b b a a\"}\n{\"path\": "
                          "\"three/0.wav\", \"text\": \"b c\", \"pred_text\": \"b c\"}\n");
    must_run(COMPARE "a.jsonl --data labels.tsv");
    expect_printed_once(SIX_OF_EIGHT);
    write_file("b.csv", "path,text,whisper\nthree/0.wav,b c,b c\nthree/2.wav,b,x\n");
    expect_status(2, COMPARE "b.csv --data labels.tsv");
    expect_printed_once("--answer-column; it also has \"whisper\"");
    must_run(COMPARE "b.csv --data labels.tsv --answer-column whisper");
    expect_printed_once(SIX_OF_EIGHT);
}

Test(eval_compare, a_missing_answer_is_deleted_and_a_doubtful_one_is_refused) {
    write_file("some.tsv", "three/0.wav\tb c\nthree/9.wav\tb\n");
    must_run(COMPARE "some.tsv --data labels.tsv --json");
    expect_printed_once(SIX_OF_EIGHT);
    expect_printed_once("\"missing\": [2]");
    expect_printed_once("1 answer is left out");
    static const char *const CASES[][2] = {
        {"three/0.wav\tb\nthree/0.wav\tc\n", "two different answers for three/0.wav"},
        {"/far/0.wav\tb\n", "several recordings of --data could be /far/0.wav"},
        {"9.wav\tb\n", "answers none of the recordings"},
        {"\n", "bad has no transcripts"}};
    must_run("echo $'four/0.wav\\tb' >>labels.tsv");
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        write_file("bad", CASES[i][0]);
        expect_status(2, COMPARE "bad --data labels.tsv");
        expect_printed_once(CASES[i][1]);
    }
    expect_status(2, COMPARE "some.tsv some.tsv some.tsv --data labels.tsv");
    expect_printed_once("is a third");
}

/* The clips differ so much that each system's interval is wide, but the second has one error less in every
 * clip. */
Test(eval_compare, the_paired_bootstrap_sees_a_small_and_steady_gain) {
    must_run(
        "for i in {1..20}; do n=$((1 + i %% 2 * 9)); words() { printf \"$i.wav\\t\"; yes a | head -$1 | "
        "xargs; };"
        "words 10 >>ten.tsv; words $((10 - n)) >>first.tsv; words $((11 - n)) >>second.tsv; done &&" COMPARE
        "first.tsv second.tsv --data ten.tsv --json");
    expect_printed_once("\"wer\": [0.55, 0.45]");
    expect_printed_once("\"wer_interval\": [[0.37, 0.73], [0.27, 0.63]], \"difference\": -0.1, "
                        "\"difference_interval\": [-0.1, -0.1]");
    expect_printed_once("second.tsv is better");
}

Test(eval_compare, options_choose_the_spelling) {
    write_file("said.tsv", "0.wav\tS a: ?\n");
    write_file("heard.tsv", "0.wav\ts a\n");
    static const char *const CASES[][2] = {
        {"", "(0 of 2"}, {"--keep :", "(1 of 2"}, {"--verbatim", "(3 of 3"}, {"--phones", "(3 of 3"}};
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        must_run(COMPARE "heard.tsv --data said.tsv %s", CASES[i][0]);
        expect_printed_once(CASES[i][1]);
    }
}

Test(eval_compare, an_empty_transcript_counts_and_an_absent_one_does_not) {
    must_run("echo b b >three/0.txt && : >three/2.txt && " TRANSCRIBE " --data three --json");
    cr_expect(printed_number("insertions") == 4 && printed_number("words") == 2 &&
              printed_number("clips") == 2);
    expect_printed_once("22.wav has no transcript");
    must_run("w2v-eval model --data three --json");
    cr_expect_eq(printed_number("wer"), 2);
    must_run(": >three/0.txt && w2v-eval model --data three --json");
    cr_expect_eq(printed_number("wer"), 6);
    expect_not_printed("diverged");
}

Test(eval_compare, missing_audio_counts_as_deleted_in_every_score) {
    write_file("words.arpa", "\\data\\\nngram 1=2\n\\1-grams:\n-1 B\n-2 <unk>\n\\end\\\n");
    write_file("test.tsv", "three/0.wav\tb b\ngone.wav\ta a a a a a\n");
    must_run("ranks 2 " TRANSCRIBE " --data test.tsv --worst 1");
    expect_printed_once(SIX_OF_EIGHT);
    expect_printed_once("gone.wav: 6 errors in 6 words");
    must_run("ranks 2 w2v-eval model --data test.tsv --threads 1 --json");
    cr_expect_eq(printed_number("wer"), 0.75);
    must_run("ranks 2 " TRANSCRIBE " --tune test.tsv --lm words.arpa --json");
    cr_expect_eq(printed_number("tuned_wer"), 0.75);
    must_run("w2v-eval probe model --ctc --layer 0 --train labels.tsv --test test.tsv --threads 1 --json");
    cr_expect_geq(printed_number("wer"), 0.75);
}

Test(eval_compare, a_folder_of_fairseq_is_never_scored_on_its_training_set) {
    must_run("mkdir lists && printf '%%s/three\\n0.wav\\t6400\\n' $PWD >lists/train.tsv && echo B B "
             ">lists/train.wrd &&" TRANSCRIBE " --data three >answers");
    static const char *const COMMANDS[] = {TRANSCRIBE, "w2v-eval model", COMPARE "answers"};
    for (int i = 0; i < 3; i++) {
        expect_status(2, "%s --data lists", COMMANDS[i]);
        expect_printed_once("no valid.tsv");
    }
    must_run("printf '%%s/three\\n2.wav\\t7360\\n' $PWD >lists/valid.tsv && echo B B >lists/valid.wrd");
    for (int i = 0; i < 3; i++) {
        must_run("set -o pipefail; %s --data lists 2>&1 | grep -E 'WER +100.00'", COMMANDS[i]);
    }
}
