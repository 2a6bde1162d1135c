/* data.channel, --channel, a manifest's channels, and channels that cancel. */
#include "base/text.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <sndfile.h>

#define MODELS "'" SOURCE_DIR "/tests/data/models/transformers5'"
#define FEATURES "w2v-eval features " MODELS "/pretraining --threads 1 "

enum { SAMPLES = 12000, CALLS = 6 };

/* calls/N.wav has two voices. left/, right/ and mix/ have one channel of each, or their mean. */
static void write_calls(void) {
    static float left[SAMPLES], right[SAMPLES], mix[SAMPLES];
    enter_workspace();
    must_run("mkdir calls left right mix");
    for (int call = 0; call < CALLS; call++) {
        for (int i = 0; i < SAMPLES; i++) {
            left[i] = voice_at(call, i / 16000.0);
            right[i] = voice_at(CALLS + call, i / 16000.0);
            mix[i] = (left[i] + right[i]) / 2;
        }
        write_stereo(phrase("calls/%d.wav", call).chars, left, right, SAMPLES);
        write_samples(phrase("left/%d.wav", call).chars, left, SAMPLES);
        write_samples(phrase("right/%d.wav", call).chars, right, SAMPLES);
        write_samples(phrase("mix/%d.wav", call).chars, mix, SAMPLES);
    }
}

TestSuite(channels, .init = write_calls, .fini = leave_workspace);

Test(channels, features_are_of_the_mix_or_one_channel_or_each) {
    must_run("for side in left right mix; do " FEATURES "--data $side --out of-$side || exit; done");
    must_run(FEATURES "--data calls --out usual && diff -r -x .w2v usual of-mix");
    must_run(FEATURES "--data calls --out second --channel 1 && diff -r -x .w2v second of-right");
    must_run("cp mix/0.wav calls/1mono.wav && ranks 2 " FEATURES
             "--data calls --out each --channel each --json");
    cr_expect_eq(printed_number("files_used"), 2 * CALLS + 1);
    must_run("cmp each/1mono.wav.npy of-mix/0.wav.npy && for i in {0..5}; do "
             "cmp each/$i.wav#0.npy of-left/$i.wav.npy && cmp each/$i.wav#1.npy of-right/$i.wav.npy || exit; "
             "done");

    must_run(FEATURES "--data calls --out fewer --channel 1");
    expect_printed_once("1mono.wav: no such channel");
    expect_status(2, FEATURES "--data calls --out none --channel left");
    expect_printed("mix, each or a channel");
}

Test(channels, transcripts_name_their_channel) {
    must_run("w2v-eval transcribe " MODELS "/ctc --threads 1 --data calls/0.wav --channel each --json");
    expect_printed_once("\"channel\": 0");
    expect_printed_once("\"channel\": 1");
}

Test(channels, training_on_a_channel_is_training_on_a_copy_of_it) {
    must_run("w2v-train micro.ini run.stop_after=3 data.train=right run.dir=copy");
    must_run("w2v-train micro.ini run.stop_after=3 data.train=calls data.channel=1");
    expect_same_weights("run", "copy");
    must_run("w2v-eval copy --json");
    const double loss = printed_number("loss");
    must_run("w2v-eval run --json");
    cr_expect_eq(printed_number("loss"), loss);
    expect_status(2, "w2v-train micro.ini data.train=calls data.channel=0");
    expect_printed("data.channel");
}

Test(channels, a_manifests_channel_comes_first) {
    write_file("sides.csv", "path,channel\ncalls/0.wav,A\ncalls/1.wav,B\n");
    must_run(FEATURES "--data left/0.wav --out want && " FEATURES "--data right/1.wav --out want");
    must_run(
        "for choice in mix each 1; do " FEATURES "--data sides.csv --out $choice --channel $choice && "
        "cmp $choice/calls/0.wav#0.npy want/0.wav.npy && cmp $choice/calls/1.wav#1.npy want/1.wav.npy && "
        "test $(ls $choice/calls | wc -l) = 2 || exit; done");
}

Test(channels, the_channels_of_a_file_are_held_out_together) {
    for (int call = 0; call < 2 * CALLS; call++) /* so that the hours tell which were held out */
        write_sound(phrase("calls/%d.wav", call).chars,
                    (Sound){0.4 + 1e-4 * (1 << call), 16000, 2, SF_FORMAT_WAV | SF_FORMAT_PCM_16});
    must_run("w2v-train --dry-run --json micro.ini data.train=calls data.valid_fraction=0.5");
    const double train = printed_number("train_hours"), valid = printed_number("valid_hours");
    must_run(
        "w2v-train --dry-run --json micro.ini data.train=calls data.valid_fraction=0.5 data.channel=each");
    cr_expect_float_eq(printed_number("train_hours"), 2 * train, 1e-9);
    cr_expect_float_eq(printed_number("valid_hours"), 2 * valid, 1e-9);
}

Test(channels, of_those_that_cancel_in_the_mix_one_is_read) {
    static float voice[SAMPLES], opposed[SAMPLES], silence[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        voice[i] = voice_at(0, i / 16000.0);
        opposed[i] = -0.9 * voice[i];
    }
    write_stereo("calls/opposed.wav", voice, opposed, SAMPLES);
    write_stereo("calls/one-sided.wav", voice, silence, SAMPLES);
    must_run(FEATURES "--data calls --out mixed && " FEATURES "--data calls --out first --channel 0");
    must_run("cmp {mixed,first}/opposed.wav.npy && cmp first/{opposed,0}.wav.npy");
    must_run("test -e mixed/one-sided.wav.npy && ! cmp {mixed,first}/0.wav.npy");
    must_run("w2v-train --dry-run --verify --json micro.ini data.train=calls");
    cr_expect(printed_number("files_skipped") == 0 && printed_number("silent_clips") == 0);
}
