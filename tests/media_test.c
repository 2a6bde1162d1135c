/* Which files of a folder are used, and those that the FFmpeg module reads. */
#include "base/numbers.h"
#include "tests/support/decoding.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <stdlib.h>

#define FEATURES "w2v-eval features '" SOURCE_DIR "/tests/data/models/transformers5/pretraining' --threads 1 "
#define DRY_RUN "w2v-train --dry-run --json micro.ini "
#define WITHOUT_MODULE "W2V_FFMPEG_MODULE=/absent "

static void start(void) {
    enter_workspace();
    use_media_fixtures();
}

TestSuite(media, .init = start, .fini = leave_workspace);

static void expect_files(int used, int skipped) {
    cr_expect(printed_number("files_used") == used && printed_number("files_skipped") == skipped, "%s",
              last_output());
}

Test(media, every_second_is_in_its_place_and_a_crop_is_a_slice) {
    static const struct {
        const char *name;
        int seconds;
    } FILES[] = {{"voice.m4a", 32}, {"voice.mov", 1}, {"voice.ogv", 1}};
    need_module();
    for (int64_t i = 0; i < COUNT_OF(FILES); i++) {
        const Wave wave = read_wave((AudioFile){FILES[i].name});
        const int64_t padding = wave.count - (int64_t)FILES[i].seconds * SAMPLE_RATE;
        cr_assert(padding >= 0 && padding < 1024, "%s", FILES[i].name);
        for (int second = 0; second < FILES[i].seconds; second++)
            cr_expect_lt(distance_from_voice(wave.samples + second * SAMPLE_RATE, second, SAMPLE_RATE), 0.6,
                         "%s at %d s", FILES[i].name, second);
        free(wave.samples);
    }
}

/* Opus leaves out its first 7 ms. FFmpeg's versions differ in whether a WebM's clock counts them. */
Test(media, a_webm_keeps_in_step_from_where_its_clock_starts) {
    need_module();
    const Wave wave = read_wave((AudioFile){"voice.webm"});
    const int64_t lag = lag_of_voice(wave.samples + SAMPLE_RATE, 1, SAMPLE_RATE / 70);
    cr_assert_float_eq(wave.count - lag, 12 * SAMPLE_RATE, 16);
    for (int second = 1; second < 12; second++)
        cr_expect_lt(distance_from_voice(wave.samples + second * SAMPLE_RATE + lag, second, SAMPLE_RATE - 16),
                     0.6, "at %d s", second);
    free(wave.samples);
}

/* A phone sends frames without speech. */
Test(media, the_pauses_of_amr_keep_their_length) {
    need_module();
    must_run("{ echo '#!AMR'; printf '\\x44abcde'; printf '\\x7c%%.0s' {1..49}; } >pause.amr");
    const Wave wave = read_wave((AudioFile){"pause.amr"});
    cr_expect_eq(wave.count, SAMPLE_RATE);
    free(wave.samples);
}

Test(media, each_fault_gets_its_own_cause) {
    static const struct {
        const char *name;
        AudioProblem problem;
    } CASES[] = {{"voice.avi", AUDIO_OK},
                 {"header.wav", AUDIO_BAD_HEADER},
                 {"mute.mp4", AUDIO_NO_TRACK},
                 {"rates.aac", AUDIO_FORMAT_CHANGES},
                 {"cut-voice.m4a", AUDIO_BAD_HEADER}};
    need_module();
    must_run("set -e; head -c 40000 voice.m4a >cut-voice.m4a; head -c 30 audio/0.wav >header.wav;"
             "cat voice-{16000,8000}.aac >rates.aac");
    for (int64_t i = 0; i < COUNT_OF(CASES); i++) {
        const AudioProblem problem = problem_of((AudioFile){CASES[i].name});
        cr_expect_eq(problem, CASES[i].problem, "%s: %s", CASES[i].name, problem_name(problem));
    }
}

/* FFmpeg's own programs would follow each of these to voice.mov. */
Test(media, a_playlist_is_not_followed) {
    write_file("concat.m4a", "ffconcat version 1.0\nfile voice.mov\n");
    write_file("hls.mp4", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nvoice.mov\n#EXT-X-ENDLIST\n");
    cr_expect_eq(problem_of((AudioFile){"concat.m4a"}), AUDIO_UNRECOGNISED);
    cr_expect_eq(problem_of((AudioFile){"hls.mp4"}), AUDIO_UNRECOGNISED);
}

Test(media, a_member_of_an_archive_is_read_as_the_file_is) {
    need_module();
    must_run(
        "unset W2V_FFMPEG_MODULE; mkdir in && mv voice.{mov,ogv} in && tar -cf in.tar -C in . && " FEATURES
        "--data in --out files && " FEATURES
        "--data in.tar --out members && diff -r -x .w2v files members && "
        "test -s files/voice.mov.npy");
}

Test(media, the_module_is_opened_only_for_a_file_that_needs_it) {
    must_run("echo junk >junk.so && W2V_FFMPEG_MODULE=$PWD/junk.so " DRY_RUN);
    expect_not_printed("junk.so");
    must_run(
        "cp voice.mov audio/a.m4a && cp voice.mov audio/b.m4a && W2V_FFMPEG_MODULE=$PWD/junk.so " DRY_RUN);
    expect_printed_once("junk.so, which reads M4A, WebM and the like, cannot be loaded");
    expect_files(24, 2);
}

#define ADD_MEDIA "for kind in mkv MOV 3gp m4a; do cp voice.mov audio/a.$kind || exit; done && "

Test(media, every_media_file_is_used_or_counted) {
    must_run(ADD_MEDIA "touch audio/{a.ape,b.gsm,notes.txt} && " WITHOUT_MODULE DRY_RUN
                       "data.index_cache=cache");
    expect_files(24, 4);
    expect_printed_once("audio/a.mkv: needs the FFmpeg module; install that, or convert the file with "
                        "`ffmpeg -i FILE OUT.flac`");
    expect_printed_once("left out 2 files");
    expect_printed_once("such as a.ape");
    need_module();
    must_run(DRY_RUN "data.index_cache=cache");
    expect_files(28, 0);
}
