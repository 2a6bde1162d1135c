/* Names and text from files cannot start a line or steer the terminal, and programs can still read them. */
#include "base/numbers.h"
#include "tests/support/programs.h"

#include <stdlib.h>

#define TRANSCRIBE "w2v-eval transcribe model --threads 1"

/* A line feed, ESC, DEL, CSI, the line separator, a bidi override, a bidi isolate, and half a character. */
#define ODD "\\x0aWER\\x1b\\x7f\\xc2\\x9b\\xe2\\x80\\xa8\\xe2\\x80\\xae\\xe2\\x81\\xa6\\xc3"

/* Persian with a non-joiner and a right-to-left mark, Hindi with a joiner, and Chinese. */
#define SCRIPTS "می\u200cروم\u200fक्\u200dष语音"

static void start(void) {
    enter_workspace();
    must_run("cp -r '%s/tests/data/models/transformers5/ctc' model && mkdir odd", SOURCE_DIR);
}

TestSuite(odd_names, .init = start, .fini = leave_workspace);

static void expect_nothing_raw(void) {
    static const char *const RAW[] = {"\nWER\\", "\x1b",         "\x7f",        "\xc2\x9b",
                                      "\u2028",  "\xe2\x80\xae", "\xe2\x81\xa6"};
    for (int64_t i = 0; i < COUNT_OF(RAW); i++)
        cr_expect_null(strstr(last_output(), RAW[i]), "%s", last_output());
}

Test(odd_names, messages_escape_what_is_not_text_and_keep_every_script) {
    must_run("cp audio/0.wav odd && echo text >odd/$'" SCRIPTS ODD ".wav'");
    static const char *const COMMANDS[] = {TRANSCRIBE " --data odd",
                                           "w2v-train --dry-run micro.ini data.train=odd",
                                           "w2v-eval odd/*WER*", "w2v-train odd/*WER*"};
    for (int64_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        shell("%s", COMMANDS[i]);
        expect_printed(SCRIPTS ODD ".wav");
        expect_nothing_raw();
    }
}

Test(odd_names, many_escapes_do_not_push_the_cause_out_of_a_message) {
    expect_status(2, "w2v-train $(for i in {1..15}; do printf '\\1%%.0s' {1..200}; printf /; done)x.ini");
    expect_printed_once("\\x01/x.ini: No such file");
}

Test(odd_names, tables_give_the_name_back) {
    must_run("name=$'" SCRIPTS ODD
             "\\\\n\\\\x41' && cp audio/0.wav \"odd/$name.wav\" && echo text >\"odd/$name.flac\"");
    must_run(TRANSCRIBE
             " --data odd >answers && cat answers && test -f \"$(printf %%b \"$(cut -f1 answers)\")\"");
    expect_printed("odd/" SCRIPTS ODD "\\x5cn\\x5cx41.wav\tB B\n");
    expect_nothing_raw();
    must_run("w2v-train micro.ini data.train=audio,odd data.valid=audio/0.wav run.stop_after=1 && cat "
             "run/skipped.tsv &&"
             "test -f \"$(printf %%b \"$(grep flac run/skipped.tsv | cut -f2)\")\"");
    expect_nothing_raw();
}

Test(odd_names, json_has_the_exact_name_and_no_raw_control_character) {
#define NAME "odd/" SCRIPTS "\n\x7f\xc2\x9b\u2028\\x41.wav"
    const Outcome outcome = shell("cp audio/0.wav '%s' && " TRANSCRIBE " --data odd --json", NAME);
    json_t *line = json_loads(outcome.out, 0, NULL);
    cr_assert_not_null(line, "%s", last_output());
    cr_expect_not_null(strstr(json_string_value(json_object_get(line, "path")), NAME));
    json_decref(line);
    expect_printed(SCRIPTS);
    expect_nothing_raw();
    must_run("mv odd/* odd/$'" SCRIPTS "\\xff.wav' && " TRANSCRIBE " --data odd --json");
    expect_printed(SCRIPTS "\\\\xff.wav");
}

Test(odd_names, compare_finds_the_recordings_that_transcribe_named) {
    must_run("for name in $'a\\eb' 'a\\x1bb' $'a\\xffb' 'a\\b'; do cp audio/0.wav \"odd/$name.wav\";"
             "echo 'b c' >\"odd/$name.txt\"; done; tar cf odd.tar --sort=name odd");
    for (int json = 0; json < 2; json++) {
        must_run(TRANSCRIBE " --data odd.tar %s >answers 2>log && w2v-eval compare answers --data odd.tar |"
                            "grep -F \"$(grep ^WER log || echo none)\"",
                 json ? "--json" : "");
        expect_printed_once("on 4 clips");
        expect_not_printed("warning");
    }
}

Test(odd_names, transcripts_and_names_of_columns_are_escaped_too) {
    write_file("labels.jsonl",
               "{\"path\": \"audio/0.wav\", \"text\": \"b\\u001b[2J\\u009b\\u202e\\u2028c\\nWER\\\\\","
               " \"x\\nWER\\u009b\": 1}\n");
    must_run("w2v-train --dry-run '%s/configs/finetune.ini' data.train=labels.jsonl", SOURCE_DIR);
    expect_printed("b\\x1b[2J");
    expect_printed("x\\x0aWER\\xc2\\x9b");
    expect_nothing_raw();
    static const char *const COMMANDS[] = {TRANSCRIBE " --data labels.jsonl --worst 1 --json",
                                           TRANSCRIBE " --data labels.jsonl --worst 1 --words --verbatim"};
    for (int64_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        must_run("%s", COMMANDS[i]);
        expect_printed("reference");
        expect_nothing_raw();
    }
}
