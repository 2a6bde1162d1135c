/* Listing and indexing on storage that fails, and what a resume makes of a corpus that has shrunk. */
#include "base/files.h"
#include "base/numbers.h"
#include "src/store/state_file.h"
#include "tests/support/faults.h"

#include <stdlib.h>

TestSuite(indexing, .init = enter_workspace, .fini = leave_workspace);

#define DRY_RUN "faulty w2v-train --dry-run --json micro.ini data.index_cache=cache "
#define MAKE_SOURCES                                                                                         \
    "mkdir shards lists && tar -cf shards/0.tar -C audio deeper && tar -cf shards/1.tar -C audio --exclude " \
    "deeper . && tar -cf one.tar audio && find audio -name '*.wav' >lists/all && mkdir links && ln -s "      \
    "../audio links"

static void expect_files(int used, int skipped) {
    cr_expect(printed_number("files_used") == used && printed_number("files_skipped") == skipped, "%s",
              last_output());
}

static int faults_logged(const char *pattern) {
    must_run("test -s faults.log && echo \"{\\\"n\\\": $(grep -c '%s' faults.log)}\"", pattern);
    return (int)printed_number("n");
}

Test(indexing, an_error_that_passes_shortens_no_source) {
    static const char *const CASES[][2] = {
        {"audio", "stat EIO audio$ times=2"},
        {"audio", "opendir ESTALE audio/deeper times=2"},
        {"audio", "opendir ENOENT audio/deeper times=2"},
        {"audio", "readdir EIO audio/deeper skip=5 times=2"},
        {"audio", "readdir NO_TYPE audio\nstat EIO audio/deeper$ times=2"},
        {"audio", "open ENOENT audio/ skip=5 times=23"},
        {"audio", "open ENOENT audio/deeper/ times=60"},
        {"audio", "read EIO audio/2.wav skip=3 times=6"},
        {"audio", "stat ESTALE audio/2.wav times=3"},
        {"audio", "read HALF audio/"},
        {"links", "stat EIO links/audio$ times=2"},
        {"shards", "read EIO shards/0.tar skip=4 times=4"},
        {"shards", "open ESTALE shards/1.tar times=2"},
        {"shards", "open,opendir ENOENT shards skip=1 times=4"},
        {"one.tar", "read EIO one.tar times=4"},
        {"lists/all", "read EIO lists/all skip=2 times=2"},
        {"lists/all", "open ENOENT audio/ skip=5 times=23"},
    };
    must_run(MAKE_SOURCES);
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        set_faults(CASES[i][1]);
        must_run("rm -rf cache faults.log; " DRY_RUN "data.train=%s && test -s faults.log", CASES[i][0]);
        cr_expect(printed_number("files_used") == 24 &&
                      times_printed("skipping") + times_printed("cut short") == 0,
                  "%s:\n%s", CASES[i][1], last_output());
    }
    set_faults("stat EIO audio/0.wav times=4"); /* on which the choice of the root folder rests */
    must_run("echo audio/0.wav >lists/one && " DRY_RUN "data.train=lists/one");
}

Test(indexing, an_error_that_lasts_ends_with_status_1_and_leaves_no_verdict) {
    static const char *const CASES[][2] = {
        {"audio", "readdir EIO audio/deeper skip=5"}, {"audio", "read EIO audio/deeper/"},
        {"audio", "open ENOENT audio/ skip=5"},       {"links", "stat EIO links/audio$"},
        {"shards", "read EIO shards/0.tar skip=4"},   {"lists/all", "open ESTALE lists/all"},
    };
    must_run(MAKE_SOURCES);
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        set_faults(CASES[i][1]);
        expect_status(1, "rm -rf cache; %s" DRY_RUN "data.train=%s data.outage_patience=0.05",
                      i == 1 ? "ranks 2 " : "", CASES[i][0]);
        expect_printed_once("which is longer than data.outage_patience");
        set_faults("");
        must_run(DRY_RUN "data.train=%s", CASES[i][0]);
        expect_files(24, 0);
    }
}

Test(indexing, one_unreadable_file_is_skipped_but_neither_cached_nor_counted) {
    static const char *const RULES[] = {"read EIO audio/2.wav skip=2", "open ESTALE audio/2.wav"};
    for (int i = 0; i < COUNT_OF(RULES); i++) {
        set_faults(RULES[i]);
        must_run("rm -rf cache; " DRY_RUN "data.outage_patience=0.05 data.max_bad_fraction=0");
        expect_printed_once("audio/2.wav: read error");
        expect_files(23, 1);
        set_faults("");
        must_run(DRY_RUN);
        expect_files(24, 0);
        cr_expect_eq(printed_number("headers_read"), 1);
    }
    set_faults("read EIO cache/");
    must_run(DRY_RUN);
    cr_expect_eq(printed_number("headers_read"), 24);
}

/* With the default patience, so a wait would outlast the test. */
Test(indexing, files_that_never_were_are_not_waited_for, .timeout = 60) {
    must_run("{ find audio -name '*.wav'; seq -f gone/%%g.wav 10; } >list && " DRY_RUN "data.train=list");
    expect_files(24, 10);
    expect_status(2, "seq -f gone/%%g.wav 10 >list && " DRY_RUN "data.train=list");
    must_run("mkdir audio/annex && for i in $(seq 10); do ln -s absent audio/annex/$i.wav || exit; done && "
             "ln -s loop.wav audio/loop.wav && ln -s /absent audio/mount && " DRY_RUN);
    expect_files(24, 11);
    expect_printed_once("audio/mount is a broken link");
}

Test(indexing, a_stop_signal_ends_the_wait_at_the_start) {
    set_faults("opendir SIGUSR1 audio/deeper skip=3 times=1\nreaddir EIO audio/deeper");
    must_run("ranks 2 faulty w2v-train micro.ini && test ! -e run/metrics.jsonl");
    expect_printed_once("stopped while waiting");
}

Test(indexing, a_corpus_is_listed_once_for_the_job_and_with_no_needless_stat) {
    must_run(MAKE_SOURCES " && touch audio/notes.txt");
    set_faults("opendir,stat PASS audio\nopen PASS lists/all");
    must_run("ranks 3 " DRY_RUN);
    expect_files(24, 0);
    cr_expect_eq(faults_logged("^opendir"), 2);
    cr_expect_eq(faults_logged("notes.txt"), 0);
    cr_expect_eq(faults_logged("^stat.*wav"),
                 24 + 21 + 5 + 7); /* indexed, searched for pauses, held out, sampled */
    must_run("ranks 3 " DRY_RUN "data.train=lists/all");
    cr_expect(faults_logged("lists/all 0") > 0 && faults_logged("lists/all [12]") == 0);

    must_run("for source in shards audio; do ranks 2 w2v-train micro.ini run.stop_after=3 data.train=$source "
             "run.dir=from-$source || exit; done");
    expect_same_weights("from-shards", "from-audio");
}

Test(indexing, hidden_folders_are_left_out) {
    must_run("cp -r audio copy && mv copy audio/.snapshots && mv audio/2.wav audio/.2.wav && " DRY_RUN);
    expect_files(24, 0);
    expect_printed_once("left out 1 hidden folder");
    must_run(DRY_RUN "data.train=audio/.snapshots");
    expect_files(24, 0);
}

#define RESUME "w2v-train micro.ini run.keep_checkpoints=1 "

Test(indexing, a_resume_with_too_much_missing_is_refused_until_that_is_meant) {
    must_run(RESUME
             "run.stop_after=2 && cp -a run before && mkdir away && mv audio/deeper/* audio/{0,2}.wav away");
    expect_status(2, "ranks 2 " RESUME);
    expect_printed_once(
        "audio is missing, which is more than data.max_bad_fraction (0.5): the run had 24 files");
    must_run("diff -r run before && w2v-train --dry-run micro.ini");
    expect_printed_once("this would be refused: 58% of");
    must_run(RESUME "run.stop_after=4 data.max_bad_fraction=0.7");
    expect_printed_once("the corpus has changed");
    must_run(RESUME "run.stop_after=6");
}

Test(indexing, a_read_error_is_no_loss_on_a_resume) {
    must_run(RESUME "run.stop_after=2 && rm -r run/index");
    set_faults("read EIO audio/2.wav");
    must_run("faulty " RESUME "data.max_bad_fraction=0 data.outage_patience=0.05");
    expect_printed_once("audio/2.wav: read error");
}

Test(indexing, losses_add_up_over_resumes) {
    must_run(RESUME "run.stop_after=2 && rm audio/{0,2,4,6,8,10,12,14}.wav && " RESUME "run.stop_after=4");
    expect_status(2, "rm audio/deeper/{1,3,5,7,9}.wav && " RESUME);
    expect_printed_once("the run had 24 files");
}

Test(indexing, a_small_corpus_or_the_validation_set_cannot_vanish_on_a_resume) {
    const char *train = RESUME "data.train=audio,small data.valid=valid";
    must_run("mkdir small away && mv audio/{0,2,4,6}.wav small && cp -r small valid && %s run.stop_after=2",
             train);
    expect_status(2, "mv small/{0,2,4}.wav away && %s", train);
    expect_printed_once("/small is missing");
    expect_status(2, "mv away/* small && rm valid/{0,2,4}.wav && %s", train);
    expect_printed_once("/valid is missing");
    must_run("%s data.valid=small run.stop_after=3", train);
}

/* Its sizes may be those of another way of listing, so they prove no loss. */
Test(indexing, a_stored_run_whose_files_are_now_left_out_starts_a_new_epoch) {
    must_run("mkdir -p run/checkpoints && cp -r '%s/tests/data/checkpoint-v1' run/checkpoints/000010 && "
             "mv audio/{0,2}.wav audio/deeper && mv audio/deeper audio/.deeper",
             SOURCE_DIR);
    json_t *state;
    Error error;
    cr_assert(state_file_read("run/checkpoints/000010", VERIFY_STATE, &state, &error));
    char *here = path_absolute("audio");
    json_object_set_new(json_object_get(state, "settings"), "data.train", json_string(here));
    free(here);
    json_object_set_new(json_object_get(state, "corpus"), "listing_rules", json_integer(1));
    cr_assert(state_file_write("run/checkpoints/000010", state, &error));
    must_run("w2v-eval run --json");
    expect_printed_once("\"clean\": false");
    must_run(RESUME "run.stop_after=12");
    expect_printed_once("resume   after update 10");
    expect_printed_once("starts a new epoch");
    expect_printed_once("validation is not clean");
    expect_status(2, "rm audio/{4,6,8,10,12,14}.wav && " RESUME);
    expect_printed_once("the run had 10 files");
}

Test(indexing, any_name_survives_in_the_list_of_skipped_files) {
    must_run("for name in $'tab\\there' $'two\\nlines' $'caf\\xe9' 'café' 'back\\x41'; do echo words "
             ">\"audio/$name.wav\"; done");
    for (int stop = 1; stop <= 2; stop++) {
        must_run("w2v-train micro.ini run.stop_after=%d", stop);
        must_run("iconv -f UTF-8 -t UTF-8 run/skipped.tsv && test $(wc -l <run/skipped.tsv) = 6 && "
                 "tail -n +2 run/skipped.tsv | while IFS=$'\\t' read -r cause path; do "
                 "test -f \"$(printf %%b \"$path\")\" || exit; done");
        expect_printed_once("café.wav");
    }
}
