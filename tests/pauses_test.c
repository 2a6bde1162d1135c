/* Clips that are mostly pause: the dry run's share of them, and data.min_speech. */
#include "base/random.h"
#include "base/text.h"
#include "data/audio/speech_share.h"
#include "tests/support/faults.h"
#include "tests/support/sounds.h"

#include <stdlib.h>

TestSuite(pauses, .init = enter_workspace, .fini = leave_workspace);

enum { SAMPLES = 10 * 16000, CLIP = 12800 /* of micro.ini */ };

/* The voice for the first `spoken` samples, over noise at −55 dBFS. */
static const float *speak(int spoken, double gain) {
    static float samples[SAMPLES];
    const RandomStream noise = random_stream(random_key(0, 0, 0), RANDOM_TEST_DATA, 0);
    for (int i = 0; i < SAMPLES; i++)
        samples[i] = gain * ((i < spoken ? voice_at(0, i / 16000.0) : 0) +
                             3e-6 * (random_below(noise, i, 2001) - 1000));
    return samples;
}

Test(pauses, the_share_of_speech_does_not_depend_on_the_gain) {
    static const double GAINS[] = {1, 0.05};
    for (int i = 0; i < 2; i++)
        for (int tenths = 0; tenths <= 8; tenths += 2)
            cr_expect_float_eq(speech_share(speak(tenths * SAMPLES / 10, GAINS[i]), SAMPLES), tenths / 10.0,
                               0.02);
    cr_expect_eq(speech_share(speak(SAMPLES, 1), SAMPLES), 1);
    cr_expect_eq(speech_share(speak(SAMPLES, 0), SAMPLES), 0);
}

/* Each file is one clip of speech and three of noise. */
static void write_rooms(void) {
    must_run("mkdir rooms speech");
    for (int i = 0; i < 4; i++) {
        write_samples(phrase("rooms/%d.wav", i).chars, speak(CLIP, 1 - 0.1 * i), 4 * CLIP);
        write_samples(phrase("speech/%d.wav", i).chars, speak(CLIP, 1 - 0.1 * i), CLIP);
    }
}

#define DRY_RUN "w2v-train --dry-run --json micro.ini data.valid_fraction=0 "

Test(pauses, the_dry_run_gives_their_share_and_warns) {
    write_rooms();
    must_run(DRY_RUN "data.train=rooms");
    cr_expect_eq(printed_number("pause_share"), 0.75);
    expect_printed_once("75% of the clips are mostly pause or room noise; data.min_speech=0.5");
    must_run(DRY_RUN);
    cr_expect_eq(printed_number("pause_share"), 0);
    expect_not_printed("min_speech");
}

Test(pauses, min_speech_leaves_them_out_and_decodes_for_that_only_once) {
    write_rooms();
    must_run("w2v-train micro.ini data.train=speech run.stop_after=4 data.valid_fraction=0 run.dir=clean");
    const char *train = "w2v-train micro.ini data.train=rooms data.min_speech=0.5 data.valid_fraction=0";
    must_run("%s run.stop_after=2 && %s run.stop_after=4", train, train);
    expect_printed_once("resume   after update 2");
    expect_printed("leaves out 12 of the 16 clips");
    expect_same_weights("run", "clean");

    set_faults("open PASS rooms/");
    must_run("faulty %s data.workers=0 run.stop_after=5 && test $(wc -l <faults.log) -lt 16", train);
    write_samples("rooms/0.wav", speak(2 * CLIP, 1), 4 * CLIP);
    must_run("ranks 2 " DRY_RUN "data.train=rooms data.min_speech=0.5");
    expect_printed_once("leaves out 11 of the 16 clips");
}

Test(pauses, a_source_with_nothing_else_is_refused) {
    write_samples("room.wav", speak(0, 1), 4 * CLIP);
    expect_status(2, DRY_RUN "data.train=audio,room.wav data.min_speech=0.5");
    expect_printed_once("room.wav has as much speech as data.min_speech");
}
