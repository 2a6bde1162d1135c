/* `w2v-eval transcribe`, with a tiny CTC model that transformers saved. */
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <math.h>

#define CTC_MODEL SOURCE_DIR "/tests/data/models/transformers5/ctc"
#define TRANSCRIBE "w2v-eval transcribe '" CTC_MODEL "' --threads 1"

/* What transformers 5.9 makes of these clips. */
#define TRANSCRIPTS "three/0.wav\tB B\nthree/2.wav\tB B B B\nthree/22.wav\tB B B\n"

static void start(void) {
    enter_workspace();
    must_run("mkdir three && cp audio/{0,2,22}.wav three");
}

TestSuite(eval_transcribe, .init = start, .fini = leave_workspace);

Test(eval_transcribe, the_output_is_the_text_of_transformers_and_nothing_else) {
    write_file("listed.csv", "path,duration\nthree/22.wav,1.06\nthree/0.wav,0.4\nthree/2.wav,0.46\n");
    write_file("fairseq.tsv", ".\nthree/22.wav\t16960\nthree/0.wav\t6400\nthree/2.wav\t7360\n");
    const char *const commands[] = {TRANSCRIBE " --data three",
                                    "ranks 2 " TRANSCRIBE " --data three",
                                    TRANSCRIBE " --data listed.csv",
                                    TRANSCRIBE " --data fairseq.tsv",
                                    TRANSCRIBE " --data <(ls three/{0,2,22}.wav)",
                                    TRANSCRIBE " --data three/0.wav,three/2.wav,three/22.wav"};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        const Outcome outcome = shell("set -o pipefail; %s | sed 's|.*three/|three/|'", commands[i]);
        cr_expect(outcome.status == 0 && strcmp(outcome.out, TRANSCRIPTS) == 0, "%s\n%s", commands[i],
                  last_output());
        expect_not_printed("WER");
    }
}

/* 22.wav gives three insertions, and absent.wav a deletion. */
Test(eval_transcribe, references_give_the_error_rates) {
    write_file("labels.csv",
               "file,sentence\nthree/0.wav,\"b, b!\"\nthree/2.wav,B a B\nthree/22.wav,\nabsent.wav,B\n");
    must_run("ranks 2 " TRANSCRIBE " --data labels.csv --json");
    cr_expect_float_eq(printed_number("wer"), 6.0 / 6, 1e-8);
    cr_expect_float_eq(printed_number("cer"), 9.0 / 9, 1e-8);
    cr_expect(printed_number("clips") == 4 && printed_number("files_skipped") == 1 &&
              printed_number("empty_labels") == 1);
    expect_printed_once("2.wav\", \"text\": \"B B B B\", \"reference\": \"b a b\", \"word_errors\": 2}");
    expect_printed_once("22.wav\", \"text\": \"B B B\", \"reference\": \"\", \"word_errors\": 3}");
    expect_printed_once("1 substitution, 1 deletion, 4 insertions");
    expect_printed_once("absent.wav: no such file");
    must_run(TRANSCRIBE " --data labels.csv --verbatim");
    expect_printed("WER 133.33% (8 of 6 words)");
    expect_status(2, TRANSCRIBE " --data labels.csv --column words");
    expect_printed("no column \"words\"");
}

/* Of the 8 words, 1 is replaced and 2 are missing, and 3 more are put in. */
#define TWO_CORPORA " --data first.tsv,second.tsv"
static void write_two_corpora(void) {
    write_file("first.tsv", "three/0.wav\tb c\nthree/2.wav\tb\n");
    write_file("second.tsv", "three/22.wav\tb b b a a\n");
}

Test(eval_transcribe, errors_are_given_by_kind_and_by_corpus) {
    write_two_corpora();
    must_run(TRANSCRIBE TWO_CORPORA " --json");
    cr_expect(printed_number("substitutions") == 1 && printed_number("deletions") == 2 &&
              printed_number("insertions") == 3);
    expect_printed_once("\"wer_interval\": [0.4, 3.0], \"corpora\": {\"first.tsv\": {\"wer\": 1.33");
    expect_printed_once(
        "\"substitutions\": 1, \"deletions\": 0, \"insertions\": 3, \"wer_interval\": [0.5, 3.0]}");
    expect_printed_once("\"substitutions\": 0, \"deletions\": 2, \"insertions\": 0, \"wer_interval\": null}");
    expect_printed_once("second.tsv: WER 40.00% (2 of 5 words)");
    expect_printed_once("1 substitution, 2 deletions, 3 insertions; 95% interval 40.00% to 300.00%");
    expect_not_printed("\"worst\"");
    must_run(TRANSCRIBE " --data first.tsv --json");
    expect_not_printed("\"corpora\"");
}

Test(eval_transcribe, the_worst_clips_are_shown_aligned_with_any_number_of_ranks) {
    write_two_corpora();
    must_run(TRANSCRIBE TWO_CORPORA " --worst 2 --json | tee one");
    expect_printed_once("2.wav: 3 errors in 1 word, from 0.00 to 0.46 s\n"
                        "  reference  b * * *\n"
                        "  answer     b b b b\n"
                        "               I I I\n");
    expect_printed_once("22.wav: 2 errors in 5 words, from 0.00 to 1.06 s\n");
    expect_not_printed("0.wav: 1 error");
    expect_printed_once("\"word_errors\": 3, \"words\": 1, \"alignment\": [[\"b\", \"b\"], [null, \"b\"], ");
    must_run("ranks 2 " TRANSCRIBE TWO_CORPORA " --worst 2 --json | diff one -");
    must_run(TRANSCRIBE " --data three --worst 2");
    expect_printed_once("no transcripts, so --worst has nothing to show");
}

Test(eval_transcribe, a_damaged_clip_leaves_nothing_in_the_next) {
    float samples[48000];
    for (int i = 0; i < 48000; i++)
        samples[i] = i == 40000 ? NAN : voice_at(3, i / 16000.0);
    write_samples("three/1.wav", samples, 48000);
    const Outcome outcome = shell(TRANSCRIBE " --data three --window 1.1 | sed 's|.*three/|three/|'");
    cr_expect_str_eq(outcome.out, TRANSCRIPTS);
    expect_printed_once("1.wav");
    expect_status(2, TRANSCRIBE " --data three/1.wav");
}

Test(eval_transcribe, odd_names_stay_text) {
    must_run("mkdir odd && cp three/0.wav odd/$'a\\tb\\n\"%%s\\xff.wav' && " TRANSCRIBE " --data odd");
    expect_printed("odd/a\\x09b\\x0a\"%s\\xff.wav\tB B\n");
    must_run(TRANSCRIBE " --data odd --json");
    expect_printed("odd/a\\tb\\n\\\"%s\\\\xff.wav\", \"text\": \"B B\"}");
}

Test(eval_transcribe, a_model_needs_a_head_and_a_vocabulary) {
    expect_status(2, "w2v-eval transcribe '%s/tests/data/checkpoint-v1' --data three", SOURCE_DIR);
    expect_printed("is not a recogniser");
    expect_status(2, "cp -r '%s' bare && rm bare/vocab.json && w2v-eval transcribe bare --data three",
                  CTC_MODEL);
    expect_printed("no vocabulary");
}
