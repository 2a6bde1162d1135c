/* What data.train may be, and what happens to files that cannot be used. */
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <math.h>
#include <sndfile.h>

TestSuite(corpus, .init = enter_workspace, .fini = leave_workspace);

Test(corpus, the_dry_run_counts_files_and_hours_and_writes_nothing) {
    must_run(
        "w2v-train --dry-run --json micro.ini 2>/dev/null >report && cat report && test ! -e run -a $(wc -l "
        "<report) = 1");
    cr_expect_eq(printed_number("files_used"), 24);
    cr_expect_eq(printed_number("files_skipped"), 0);
    cr_expect_float_eq(printed_number("hours") * 3600, 24 * 0.4 + 0.03 * 23 * 12, 1e-3);
}

Test(corpus, a_scan_passes_over_what_is_not_audio) {
    must_run("cd audio && echo x >notes.txt && echo x >._0.wav && ln -s .. deeper/loop && mv 2.wav UPPER.WAV "
             "&& mkdir empty.wav");
    must_run("w2v-train --dry-run --json micro.ini");
    cr_expect(printed_number("files_used") == 24 && printed_number("files_skipped") == 0);
}

static void add_bad_files(void) {
    static float samples[12000];
    write_samples("audio/silent.wav", samples, 12000);
    samples[6000] = NAN;
    write_samples("audio/nan.wav", samples, 12000);
    write_sound("audio/short.wav", (Sound){0.1, 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16});
    write_file("audio/text\033[2J.wav", "words");
}

Test(corpus, bad_files_are_named_once_and_skipped) {
    add_bad_files();
    must_run("ranks 2 w2v-train micro.ini data.valid_fraction=0");
    expect_printed_once("audio/short.wav: too short");
    expect_printed_once("audio/text\\x1b[2J.wav: not audio");
    expect_printed_once("26 used, 2 skipped");
    expect_printed_once("audio/nan.wav");
    cr_expect(isfinite(metric("run", "train", 20, "loss")));
    must_run("cut -f1 run/skipped.tsv | sort | paste -sd,");
    expect_printed("cause,non-finite samples,not audio,silent,too short\n");

    must_run("w2v-train micro.ini data.valid_fraction=0 run.dir=resumed run.stop_after=7");
    must_run("w2v-train micro.ini data.valid_fraction=0 run.dir=resumed data.workers=3");
    expect_printed_once("resume   after update 7");
    must_run("w2v-train micro.ini data.valid_fraction=0 run.dir=whole");
    expect_same_weights("resumed", "whole");
}

Test(corpus, verify_finds_what_headers_do_not_show) {
    add_bad_files();
    must_run("w2v-train --dry-run --verify --json micro.ini");
    expect_printed_once("audio/nan.wav: non-finite samples");
    cr_expect_eq(printed_number("files_skipped"), 3);
}

Test(corpus, nothing_usable_is_one_clear_error) {
    expect_status(2, "mkdir empty && ranks 2 w2v-train micro.ini data.train=empty");
    expect_printed_once("empty holds no audio files");
    expect_status(2, "ranks 2 w2v-train micro.ini data.train=absent");
    expect_printed_once("absent: No such file");
    expect_status(2, "ranks 2 w2v-train micro.ini data.min_seconds=1.5 data.max_seconds=1.5");
    expect_printed_once("holds no usable audio: 24 too short");
    write_samples("empty/silent.wav", (float[12000]){0}, 12000);
    expect_status(2, "ranks 2 w2v-train micro.ini data.train=empty");
    expect_printed_once("error: ");
}

Test(corpus, too_many_bad_files_stop_the_run) {
    add_bad_files();
    expect_status(2, "ranks 2 w2v-train micro.ini data.max_bad_fraction=0.01");
    expect_printed_once("more than data.max_bad_fraction (0.01): 1 not audio, 1 too short");
    expect_status(2, "ranks 2 w2v-train micro.ini data.max_bad_fraction=0.05 data.valid_fraction=0");
    expect_printed_once("is bad");
    expect_printed_once("Of the clips read: 1 non-finite samples");
}

Test(corpus, several_corpora_are_mixed_and_validated_each) {
    must_run("mv audio/deeper other && echo 'data.train=audio,other data.weights=3,1' >mix");
    must_run("ranks 2 w2v-train micro.ini $(cat mix) run.dir=whole");
    expect_printed_once("75.0% of the training audio");
    must_run("ranks 2 w2v-train micro.ini $(cat mix) run.stop_after=7 data.workers=7");
    must_run("ranks 2 w2v-train micro.ini $(cat mix) data.workers=0");
    expect_printed_once("resume   after update 7");
    expect_same_weights("run", "whole");
    must_run("tail -1 run/metrics.jsonl | sed 's/.*\"other\": //; s/}}$//'");
    const double loss = printed_number("loss");
    must_run("w2v-train micro.ini run.init=run run.dir=alone data.train=other optimizer.lr=0 "
             "optimizer.max_update=1");
    cr_expect_float_eq(metric("alone", "valid", 1, "loss"), loss, 1e-5);
    expect_status(2, "w2v-train micro.ini run.dir=new data.weights=3,1");
    expect_printed_once("data.weights has 2 numbers, but data.train names 1 source");
}

Test(corpus, without_bucket_sync_ranks_and_workers_still_change_nothing) {
    must_run("echo data.sync_buckets=false data.batches_per_update=4 run.stop_after=5 >set && w2v-train "
             "micro.ini $(cat set) data.workers=0");
    must_run("ranks 3 w2v-train micro.ini $(cat set) run.dir=three data.workers=3");
    must_run("w2v-train micro.ini $(cat set) run.dir=synced data.sync_buckets=true");
    cr_expect_float_eq(metric("three", "train", 5, "loss"), metric("run", "train", 5, "loss"), 1e-4);
    cr_expect_float_neq(metric("synced", "train", 5, "loss"), metric("run", "train", 5, "loss"), 1e-3);
}

Test(corpus, one_file_is_a_corpus) {
    write_sound("long.flac", (Sound){20, 44100, 2, SF_FORMAT_FLAC | SF_FORMAT_PCM_16});
    must_run("w2v-train micro.ini data.train=long.flac");
    cr_expect(isfinite(metric("run", "valid", 20, "loss")));
}

Test(corpus, a_validation_set_of_its_own_is_all_that_training_loses) {
    must_run("w2v-train micro.ini data.valid=audio/deeper && w2v-eval --json run");
    cr_expect_eq(printed_number("clips"), 14);
    expect_printed("hours in 13 clips;");
}

/* A run resumes on the same batches only if this matches its checkpoint's. The value is version 0.1.0's. */
Test(corpus, the_fingerprint_of_segments_and_skipped_files_never_changes) {
    must_run("mkdir pinned");
    write_sound("pinned/long.wav", (Sound){2, 8000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16});
    write_sound("pinned/short.wav", (Sound){0.1, 8000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16});
    write_file("pinned.csv", "wav,start,stop\npinned/long.wav,8000,14000\npinned/long.wav,0,6000\n"
                             "pinned/short.wav,0,0\npinned/absent.wav,800,6000\n");
    must_run("w2v-train micro.ini data.train=pinned.csv data.max_bad_fraction=0.5 optimizer.max_update=2 && "
             "cat run/checkpoints/last/state.json");
    expect_printed("\"fingerprint\": \"819ca4098f14bfd1\"");
}
