/* Decoding and resampling. */
#include "base/alloc.h"
#include "tests/support/decoding.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <FLAC/stream_encoder.h>
#include <inttypes.h>
#include <math.h>
#include <sndfile.h>
#include <stdlib.h>

TestSuite(audio, .init = enter_workspace, .fini = leave_workspace);

enum { SAMPLES = 3 * 16000 };

static const struct {
    const char *name;
    Sound sound;
    double error; /* of a sample, against the voice */
} KINDS[] = {
    {"plain.wav", {3, 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16}, 1e-4},
    {"float.wav", {3, 16000, 1, SF_FORMAT_WAV | SF_FORMAT_FLOAT}, 1e-6},
    {"stereo.wav", {3, 44100, 2, SF_FORMAT_WAVEX | SF_FORMAT_PCM_24}, 1e-3},
    {"six channels; \xe9.wav", {3, 48000, 6, SF_FORMAT_RF64 | SF_FORMAT_PCM_32}, 1e-3},
    {"phone.wav", {3, 8000, 1, SF_FORMAT_WAV | SF_FORMAT_ULAW}, 0.02},
    {"odd rate.flac", {3, 22051, 1, SF_FORMAT_FLAC | SF_FORMAT_PCM_16}, 1e-3},
    {"really flac.wav", {3, 11025, 1, SF_FORMAT_FLAC | SF_FORMAT_PCM_16}, 1e-3},
    {"sphere.sph", {3, 16000, 1, SF_FORMAT_NIST | SF_FORMAT_PCM_16}, 1e-4},
    {"vorbis.ogg", {3, 22050, 2, SF_FORMAT_OGG | SF_FORMAT_VORBIS}, 0.1},
    {"opus.opus", {3, 48000, 1, SF_FORMAT_OGG | SF_FORMAT_OPUS}, 0.1},
    {"layer 3.mp3", {3, 44100, 2, RECORDED_MP3}, 0.1},
};

/* Returns its length. */
static int64_t read_whole(const char *name, float whole[3 * SAMPLES]) {
    const Wave wave = read_wave((AudioFile){name});
    cr_assert(wave.count <= 3 * SAMPLES, "%s", name);
    memcpy(whole, wave.samples, wave.count * sizeof *whole);
    free(wave.samples);
    return wave.count;
}

Test(audio, every_kind_gives_the_same_sound_and_a_crop_is_a_slice_of_it) {
    static float voice[SAMPLES], whole[3 * SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        voice[i] = voice_at(0, i / 16000.0);
    for (size_t k = 0; k < sizeof KINDS / sizeof *KINDS; k++) {
        const char *name = KINDS[k].name;
        write_sound(name, KINDS[k].sound);
        cr_assert_eq(read_whole(name, whole), SAMPLES, "%s", name);
        cr_expect(largest_difference(whole + 800, voice + 800, SAMPLES - 1600) <= KINDS[k].error, "%s", name);
    }
}

Test(audio, files_whose_headers_mislead_are_read_whole) {
    static float plain[3 * SAMPLES], whole[3 * SAMPLES];
    write_sound("a.wav", (Sound){3, 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16});
    write_sound("a.flac", (Sound){3, 16000, 1, SF_FORMAT_FLAC | SF_FORMAT_PCM_16});
    write_sound("a.mp3", (Sound){3, 16000, 1, RECORDED_MP3});
    write_sound("gsm.wav", (Sound){3, 8000, 1, SF_FORMAT_WAV | SF_FORMAT_GSM610});
    must_run("set -e; " PATCH
             "patch a.wav zero.wav 40 '\\0\\0\\0\\0'; patch a.wav piped.wav 40 '\\xff\\xff\\xff\\xff';"
             "patch a.flac piped.flac 22 '\\0\\0\\0\\0'; patch a.mp3 bare.mp3 13 '\\0\\0\\0\\0'; cat a.mp3 "
             "a.mp3 >joined.mp3;"
             "{ printf 'ID3\\4\\0\\0\\0\\0\\0\\4tags'; cat piped.flac; printf 'TAG%%125s'; } >tagged.flac");
    const char *const exact[][2] = {
        {"a.wav", "zero.wav"}, {"a.wav", "piped.wav"}, {"a.flac", "piped.flac"}, {"a.flac", "tagged.flac"}};
    for (int i = 0; i < 4; i++) {
        cr_assert(read_whole(exact[i][0], plain) == SAMPLES && read_whole(exact[i][1], whole) == SAMPLES,
                  "%s", exact[i][1]);
        cr_expect_eq(largest_difference(plain, whole, SAMPLES), 0, "%s", exact[i][1]);
    }
    const int64_t bare = read_whole("bare.mp3", whole);
    cr_expect(bare > SAMPLES && bare < SAMPLES + 2400);
    cr_expect_float_eq(read_whole("joined.mp3", whole), 2 * SAMPLES, 2400);
    cr_expect_float_eq(read_whole("gsm.wav", whole), SAMPLES, 2400);
}

/* The files have holes, so they take no room. */
Test(audio, a_wav_too_large_for_its_header_is_read_to_its_end) {
    static const char *const SIZES[] = {"\\xff\\xff\\xff\\xff", "\\0\\xf0\\xff\\x7f", "\\0\\x77\\1\\0"};
    static float plain[3 * SAMPLES], end[SAMPLES];
    write_sound("a.wav", (Sound){3, 16000, 1, SF_FORMAT_WAV | SF_FORMAT_PCM_16});
    read_whole("a.wav", plain);
    for (int i = 0; i < 4; i++) {
        const int64_t silence = i < 3 ? INT64_C(1) << 31 : INT64_C(5) << 28;
        must_run("set -e; " PATCH "head -c 44 a.wav >a; patch a huge.wav 40 '%s'; truncate -s +%" PRId64
                 " huge.wav;"
                 "tail -c +45 a.wav >>huge.wav",
                 SIZES[i < 3 ? i : 1], 2 * silence);
        AudioFacts facts;
        cr_assert_eq(audio_measure((AudioFile){"huge.wav"}, &facts), AUDIO_OK);
        cr_assert(facts.frames == silence + SAMPLES && !facts.is_cut, "case %d", i);
        cr_assert_eq(audio_read((AudioFile){"huge.wav"}, silence, SAMPLES, end), AUDIO_OK);
        cr_expect_eq(largest_difference(end, plain, SAMPLES), 0);
    }
}

static AudioProblem problem_in(const char *path) {
    return problem_of((AudioFile){path});
}

Test(audio, each_fault_gets_its_own_cause) {
    write_sound("whole.flac", (Sound){3, 16000, 1, SF_FORMAT_FLAC | SF_FORMAT_PCM_16});
    write_samples("nan.wav", (float[]){0, NAN, 0}, 3);
    write_samples("scaled.wav", (float[]){0, 16400, 0}, 3);
    write_samples("no-samples.wav", NULL, 0);
    must_run(
        "set -e; touch empty.wav; echo words >text.wav; mkfifo pipe.wav; head -c 30 audio/0.wav >header.wav;"
        "head -c 44 audio/0.wav >cut.wav; head -c 200 whole.flac >cut.flac;"
        "printf '\\0\\0\\0\\x18ftypM4A  and so on' >aac.m4a");
    must_run("set -e; " PATCH "patch audio/0.wav g722.wav 20 '\\x8f\\x02'");
    cr_expect_eq(problem_in("g722.wav"), AUDIO_NEEDS_FFMPEG); /* no FFmpeg module lies beside this program */
    cr_expect_eq(problem_in("absent.wav"), AUDIO_MISSING);
    cr_expect_eq(problem_in("empty.wav"), AUDIO_EMPTY);
    cr_expect_eq(problem_in("text.wav"), AUDIO_UNRECOGNISED);
    cr_expect_eq(problem_in("pipe.wav"), AUDIO_NOT_A_FILE);
    cr_expect_eq(problem_in("header.wav"), AUDIO_BAD_HEADER);
    cr_expect_eq(problem_in("cut.wav"), AUDIO_TRUNCATED);
    cr_expect_eq(problem_in("cut.flac"), AUDIO_TRUNCATED);
    cr_expect_eq(problem_in("aac.m4a"), AUDIO_NEEDS_FFMPEG);
    cr_expect_eq(problem_in("nan.wav"), AUDIO_NOT_FINITE);
    cr_expect_eq(problem_in("scaled.wav"), AUDIO_OUT_OF_RANGE);
    cr_expect_eq(problem_in("no-samples.wav"), AUDIO_NO_SAMPLES);
}

/* Of SAMPLES samples at 16 kHz. */
static void write_flac(const char *path, int bits) {
    static FLAC__int32 samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        samples[i] = lrint(ldexp(voice_at(0, i / 16000.0), bits - 1));
    FLAC__StreamEncoder *flac = FLAC__stream_encoder_new();
    FLAC__stream_encoder_set_channels(flac, 1);
    FLAC__stream_encoder_set_sample_rate(flac, 16000);
    FLAC__stream_encoder_set_bits_per_sample(flac, bits);
    FLAC__stream_encoder_set_streamable_subset(flac, false);
    cr_assert(FLAC__stream_encoder_init_file(flac, path, NULL, NULL) == FLAC__STREAM_ENCODER_INIT_STATUS_OK &&
              FLAC__stream_encoder_process_interleaved(flac, samples, SAMPLES) &&
              FLAC__stream_encoder_finish(flac));
    FLAC__stream_encoder_delete(flac);
}

Test(audio, flac_may_have_any_number_of_bits) {
    static const int BITS[] = {8, 12, 13, 20, FLAC__REFERENCE_CODEC_MAX_BITS_PER_SAMPLE};
    static float voice[SAMPLES], whole[3 * SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        voice[i] = voice_at(0, i / 16000.0);
    for (size_t i = 0; i < sizeof BITS / sizeof *BITS; i++) {
        write_flac("a.flac", BITS[i]);
        cr_assert_eq(read_whole("a.flac", whole), SAMPLES);
        cr_expect_leq(largest_difference(whole, voice, SAMPLES), ldexp(1, -BITS[i]), "%d bits", BITS[i]);
    }
}

/* No FFmpeg module lies beside this program. */
Test(audio, what_its_own_libraries_would_misread_is_refused) {
    static const char *const IRREGULAR[] = {"rates.mp3",
                                            "gap.mp3",
                                            "hole.mp3",
                                            "chained.ogg",
                                            "joined.flac",
                                            SOURCE_DIR "/tests/data/media/gap.ogg",
                                            SOURCE_DIR "/tests/data/media/gap.opus"};
    write_flac("a.flac", 16);
    write_sound("b.flac", (Sound){2, 16000, 1, SF_FORMAT_FLAC | SF_FORMAT_PCM_16});
    write_sound("a.mp3", (Sound){3, 16000, 1, RECORDED_MP3});
    write_sound("b.mp3", (Sound){3, 44100, 2, RECORDED_MP3});
    write_sound("a.ogg", (Sound){3, 22050, 2, SF_FORMAT_OGG | SF_FORMAT_VORBIS});
    must_run(
        "set -e; " PATCH
        "cat a.mp3 b.mp3 >rates.mp3; patch a.flac rates.flac 18 '\\x01\\xf4'; cat a.flac a.flac >twice.flac;"
        "cat a.flac b.flac >joined.flac; cat a.ogg a.ogg >chained.ogg; head -c 3000 /dev/zero >zeros;"
        "cat a.mp3 zeros a.mp3 >gap.mp3; cat a.mp3 zeros a.flac >picture.mp3;"
        "{ head -c 9000 b.mp3; head -c 300 zeros; tail -c +9301 b.mp3; } >hole.mp3");
    for (size_t i = 0; i < sizeof IRREGULAR / sizeof *IRREGULAR; i++)
        cr_expect_eq(problem_in(IRREGULAR[i]), AUDIO_NEEDS_FFMPEG, "%s", IRREGULAR[i]);
    cr_expect_eq(problem_in("rates.flac"), AUDIO_FORMAT_CHANGES);
    cr_expect_eq(problem_in("twice.flac"), AUDIO_JOINED);
    static float crop[SAMPLES / 4];
    cr_expect_eq(audio_read((AudioFile){"twice.flac"}, SAMPLES / 2, SAMPLES / 4, crop), AUDIO_JOINED);
    cr_expect_eq(problem_in("picture.mp3"), AUDIO_OK);
}

Test(audio, a_clip_of_a_long_mp3_needs_only_the_bytes_near_it) {
    enum { COPIES = 200, NEAR = 300000 };
    static float first[SAMPLES], again[SAMPLES];
    write_sound("a.mp3", (Sound){3, 44100, 2, RECORDED_MP3});
    must_run("for i in $(seq %d); do echo a.mp3; done | xargs cat >long.mp3", COPIES);
    const AudioFile file = {"long.mp3"};
    cr_assert_eq(audio_read(file, (int64_t)150 * SAMPLES, SAMPLES, first), AUDIO_OK);
    cr_assert_gt(bytes_read_so_far(), 10 * NEAR); /* the first clip pays for the scan */
    for (int64_t copy = 0; copy <= 150; copy += 50) {
        const int64_t before = bytes_read_so_far();
        cr_assert_eq(audio_read(file, copy * SAMPLES, SAMPLES, again), AUDIO_OK);
        cr_expect_lt(bytes_read_so_far() - before, NEAR, "copy %d", (int)copy);
    }
    cr_expect_eq(largest_difference(first, again, SAMPLES), 0);

    must_run("for i in {1..11}; do cat a.mp3; done >long.mp3"); /* so what was found no longer holds */
    const Wave wave = read_wave(file);
    cr_expect_float_eq(wave.count, 11 * SAMPLES, SAMPLES / 2.0);
    free(wave.samples);
}
