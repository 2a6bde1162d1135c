/* Files that were cut, joined or remuxed: every sound is at its time, and a gap is silence. */
#include "base/numbers.h"
#include "base/text.h"
#include "tests/support/decoding.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <math.h>
#include <sndfile.h>
#include <stdlib.h>

static void start(void) {
    enter_workspace();
    use_media_fixtures();
}

TestSuite(times, .init = start, .fini = leave_workspace);

static double seconds_of(Wave wave) {
    return (double)wave.count / SAMPLE_RATE;
}

/* The half second from `at` is the voice from `from`. Codecs and versions of FFmpeg differ by a packet or so.
 */
static void expect_voice(const char *name, Wave wave, double at, double from) {
    enum { MOST_LAG = 70 * 16 };
    cr_assert_leq(at + 0.6, seconds_of(wave), "%s", name);
    const float *samples = wave.samples + lround(at * SAMPLE_RATE);
    cr_expect_lt(distance_from_voice(samples + lag_of_voice(samples, from, MOST_LAG), from, SAMPLE_RATE / 2),
                 0.5, "%s at %g s", name, at);
}

static void expect_silence(const char *name, Wave wave, double from, double to) {
    cr_expect_eq(check_audible(wave.samples + lround(from * SAMPLE_RATE), lround((to - from) * SAMPLE_RATE)),
                 AUDIO_SILENT, "%s", name);
}

Test(times, a_gap_is_silence) {
    static const char *const FILES[] = {"gap.webm", "gap.opus", "gap.ogg"};
    need_module();
    for (int64_t i = 0; i < COUNT_OF(FILES); i++) {
        const Wave wave = read_wave((AudioFile){FILES[i]});
        cr_assert_float_eq(seconds_of(wave), 8, 0.05, "%s", FILES[i]);
        expect_voice(FILES[i], wave, 1, 1);
        expect_silence(FILES[i], wave, 2.5, 4.8);
        expect_voice(FILES[i], wave, 6, 6);
        free(wave.samples);
    }
}

Test(times, a_videos_clock_starts_with_its_first_track) {
    need_module();
    const Wave late = read_wave((AudioFile){"late.mp4"}), edited = read_wave((AudioFile){"edited.mp4"});
    cr_assert_float_eq(seconds_of(late), 4, 0.1);
    expect_silence("late.mp4", late, 0, 1.9);
    expect_voice("late.mp4", late, 2.5, 2.5);
    cr_assert_float_eq(seconds_of(edited), 2, 0.1);
    expect_voice("edited.mp4", edited, 0.5, 3.5);
    free(late.samples);
    free(edited.samples);
}

Test(times, joined_files_follow_one_another) {
    static const struct {
        const char *first, *second;
        double join, end; /* seconds */
    } FILES[] = {{"a.ogg", "a.ogg", 3, 6},
                 {"a.opus", "gap.opus", 3, 11},
                 {"voice.mpg", "voice.mpg", 14, 28},
                 {"long.flac", "a.flac", 31, 34},
                 {"long.flac", "long.flac", 31, 62}};
    need_module();
    write_sound("a.ogg", (Sound){3, 22050, 1, SF_FORMAT_OGG | SF_FORMAT_VORBIS});
    write_sound("a.opus", (Sound){3, 48000, 1, SF_FORMAT_OGG | SF_FORMAT_OPUS});
    write_sound("a.flac", (Sound){3, 16000, 1, SF_FORMAT_FLAC | SF_FORMAT_PCM_16});
    write_sound("long.flac", (Sound){31, 16000, 1, SF_FORMAT_FLAC | SF_FORMAT_PCM_16});
    for (int64_t i = 0; i < COUNT_OF(FILES); i++) {
        const char *name = FILES[i].second;
        must_run("cat %s %s >joined-%s", FILES[i].first, name, name);
        const Wave wave = read_wave((AudioFile){phrase("joined-%s", name).chars});
        cr_assert_float_eq(seconds_of(wave), FILES[i].end, 0.1, "%s", name);
        expect_voice(name, wave, FILES[i].join + 1, 1);
        free(wave.samples);
    }
}

Test(times, a_change_of_channels_keeps_the_mix) {
    need_module();
    write_sound("mono.opus", (Sound){3, 48000, 1, SF_FORMAT_OGG | SF_FORMAT_OPUS});
    write_sound("stereo.opus", (Sound){3, 48000, 2, SF_FORMAT_OGG | SF_FORMAT_OPUS});
    must_run("cat mono.opus stereo.opus >more.opus && cat stereo.opus mono.opus >fewer.opus");
    for (int i = 0; i < 2; i++) {
        const Wave wave = read_wave((AudioFile){i ? "more.opus" : "fewer.opus"});
        cr_assert_eq(wave.count, 6 * SAMPLE_RATE);
        cr_expect_lt(distance_from_voice(wave.samples + 4 * SAMPLE_RATE, 1, SAMPLE_RATE), 0.2);
        free(wave.samples);
    }
}

Test(times, a_stream_may_start_within_a_frame) {
    need_module();
    must_run(
        "tail -c +4097 voice.mpg >later.vob && for i in {1..9}; do cat voice-16000.aac; done >whole.aac && "
        "tail -c +100 whole.aac >later.aac");
    const Wave whole = read_wave((AudioFile){"whole.aac"}), aac = read_wave((AudioFile){"later.aac"}),
               vob = read_wave((AudioFile){"later.vob"});
    cr_expect_float_eq(seconds_of(aac), seconds_of(whole), 0.13);
    cr_expect_float_eq(seconds_of(vob), 12, 0.15);
    expect_voice("later.vob", vob, seconds_of(vob) - 2, 12);
    free(whole.samples);
    free(aac.samples);
    free(vob.samples);
}

/* ---- These need no module ---- */

/* As `ffmpeg -f segment` leaves it: with the header of the whole, and frames that keep their numbers. */
Test(times, a_piece_of_a_flac_file_starts_with_its_first_frame) {
    enum { FRAME = 4096, LEFT_OUT = 5 * FRAME };
    write_sound("whole.flac", (Sound){40, 16000, 1, SF_FORMAT_FLAC | SF_FORMAT_PCM_16});
    write_sound("start.flac", (Sound){LEFT_OUT / 16000.0, 16000, 1, SF_FORMAT_FLAC | SF_FORMAT_PCM_16});
    must_run(
        "header=$(LC_ALL=C grep -obUaP '\\xff\\xf8' whole.flac | head -1 | cut -d: -f1) && "
        "{ head -c $header whole.flac; tail -c +$(($(wc -c <start.flac) + 1)) whole.flac; } >piece.flac");
    const Wave whole = read_wave((AudioFile){"whole.flac"}), piece = read_wave((AudioFile){"piece.flac"});
    cr_assert_eq(piece.count, whole.count - LEFT_OUT);
    cr_expect_eq(largest_difference(piece.samples, whole.samples + LEFT_OUT, piece.count), 0);
    free(whole.samples);
    free(piece.samples);
}

Test(times, mp3_in_a_wav_is_that_mp3) {
    write_sound("a.mp3", (Sound){3, 44100, 2, RECORDED_MP3});
    must_run("set -e; " PATCH "head -c 44 audio/0.wav >header; patch header tagged 20 '\\x55';"
             "patch tagged header 40 '\\xff\\xff\\xff\\xff'; cat header a.mp3 >mp3.wav");
    const Wave bare = read_wave((AudioFile){"a.mp3"}), wrapped = read_wave((AudioFile){"mp3.wav"});
    cr_assert_eq(wrapped.count, bare.count);
    cr_expect_eq(largest_difference(wrapped.samples, bare.samples, bare.count), 0);
    free(bare.samples);
    free(wrapped.samples);
}

/* ---- Time that is linear in the length ---- */

Test(times, a_clip_of_a_long_file_needs_only_the_bytes_near_it) {
    static const char *const FILES[] = {"long.mpg", "gsm.wav", "g722.wav", "chain.opus"};
    static float samples[SAMPLE_RATE];
    need_module();
    write_sound("gsm.wav", (Sound){1200, 8000, 1, SF_FORMAT_WAV | SF_FORMAT_GSM610});
    must_run("set -e; " PATCH "for i in {1..80}; do cat voice.mpg; done >long.mpg; for i in {1..250}; do cat "
             "gap.opus; done >chain.opus; head -c 44 audio/0.wav >a; patch a b 20 '\\x8f\\x02\\1\\0';"
             "patch b a 32 '\\1\\0\\4\\0'; patch a b 40 '\\xff\\xff\\xff\\xff'; cat b gsm.wav >g722.wav");
    for (int64_t i = 0; i < COUNT_OF(FILES); i++) {
        const AudioFile file = {FILES[i]};
        AudioFacts facts;
        cr_assert_eq(audio_measure(file, &facts), AUDIO_OK, "%s", FILES[i]);
        const int64_t before = bytes_read_so_far(), length = facts.frames * SAMPLE_RATE / facts.rate;
        cr_assert_eq(audio_read(file, length - 9 * SAMPLE_RATE, SAMPLE_RATE, samples), AUDIO_OK, "%s",
                     FILES[i]);
        cr_expect_lt(bytes_read_so_far() - before, 400000, "%s", FILES[i]); /* a fifth of each */
    }
}
