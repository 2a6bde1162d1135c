/* What the summary says of the data, and the choice of data.sync_buckets. */
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <sndfile.h>

#define DRY_RUN "w2v-train --dry-run --json micro.ini "

TestSuite(advice, .init = enter_workspace, .fini = leave_workspace);

/* 1,200 clips, of 0.4 s in short.csv and 0.8 s in long.csv; and other.wav, of over a minute. */
static void write_large_corpora(void) {
    write_sound("other.wav", (Sound){61, 8000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16, 1});
    write_sound("all.wav", (Sound){61, 8000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16, 2});
    must_run("set -e; "
             "list() { echo path,offset,duration; seq -f \"all.wav,%%.2f,$1\" $2 0.1 59.99; }; "
             "export LC_ALL=C; list 0.4 0 >short.csv; list 0.8 0.05 >long.csv; "
             "{ cat short.csv; tail -n +2 long.csv; } >both.csv");
}

Test(advice, sound_data_gets_no_warning_and_keeps_the_sync) {
    write_large_corpora();
    must_run(DRY_RUN "data.train=both.csv data.valid=other.wav");
    expect_printed("\"sync_buckets\": true");
    expect_not_printed("warning");
}

Test(advice, auto_gives_up_the_sync_where_it_harms) {
    write_large_corpora();
    must_run(DRY_RUN "data.train=short.csv,long.csv");
    expect_printed("\"sync_buckets\": false");
    expect_printed_once("a single one keeps corpora of different lengths apart");
    must_run(DRY_RUN);
    expect_printed("\"sync_buckets\": false");
    expect_printed_once("a single one repeats clips within updates");
    must_run(DRY_RUN "data.sync_buckets=yes");
    expect_printed("\"sync_buckets\": true");
    expect_printed_once("from one bucket, which repeats clips");
}

Test(advice, a_resumed_run_keeps_its_sync) {
    must_run("w2v-train micro.ini data.sync_buckets=true run.dir=whole run.stop_after=6");
    must_run("w2v-train micro.ini data.sync_buckets=true run.stop_after=2 && "
             "w2v-train micro.ini run.stop_after=4 && " DRY_RUN);
    expect_printed("\"sync_buckets\": true");
    expect_not_printed("from several buckets");
    must_run("cp -a run other && w2v-train micro.ini data.sync_buckets=false run.dir=other run.stop_after=5");
    expect_printed_once("starts a new epoch");
    must_run("cp -a run two && w2v-train micro.ini run.stop_after=6");
    expect_same_weights("run", "whole");
    must_run("ranks 2 w2v-train micro.ini run.dir=two run.stop_after=6");
    cr_expect_float_eq(metric("two", "train", 6, "loss"), metric("whole", "train", 6, "loss"), 1e-4);
}

Test(advice, the_limit_that_binds_a_micro_batch_is_named) {
    must_run(DRY_RUN);
    expect_printed("100% of the micro-batches are limited by data.batch_seconds (1.6)\n");
    must_run(DRY_RUN "data.max_clips=1");
    expect_printed("100% of the micro-batches are limited by data.max_clips (1)\n");
    must_run(DRY_RUN "data.batch_seconds=100");
    expect_printed("100% of the micro-batches are limited by the few clips of their bucket\n");
}

Test(advice, the_audio_that_min_seconds_drops_is_given) {
    must_run(DRY_RUN "data.min_seconds=0.5");
    expect_printed("data.min_seconds is 0.5, which drops 1.8 s, 10.0% of the audio");
    cr_expect_float_eq(3600 * printed_number("hours_too_short"), 0.4 + 0.43 + 0.46 + 0.49, 1e-3);
}

Test(advice, thousands_of_epochs_and_a_tiny_validation_set_are_warned_of) {
    must_run(DRY_RUN "optimizer.max_update=10000");
    expect_printed_once("the run makes 2,162 epochs");
    expect_printed_once("the validation set is tiny");
    must_run(DRY_RUN "optimizer.max_update=1000 data.valid_fraction=0");
    expect_not_printed("warning");
}

Test(advice, a_small_update_is_warned_of_for_a_large_model) {
    must_run(DRY_RUN "model.encoder_layers=12 model.encoder_embed_dim=768");
    expect_printed_once("of the 93.3 min in the paper's BASE recipe");
}

Test(advice, a_key_given_twice_is_warned_of_and_the_last_counts) {
    must_run(DRY_RUN "data.train=absent Data.Train=audio");
    expect_printed_once("data.train is given twice on the command line");
    cr_expect_eq(printed_number("files_used"), 24);
}
