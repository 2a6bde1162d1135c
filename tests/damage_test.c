/* A recording that is cut short, or damaged in one place, is used as far as it is good. */
#include "base/alloc.h"
#include "base/numbers.h"
#include "tests/support/decoding.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <math.h>
#include <sndfile.h>
#include <stdlib.h>

#define TRANSCRIBE "w2v-eval transcribe '" SOURCE_DIR "/tests/data/models/transformers5/ctc' --threads 1 "
#define CUT "cut() { head -c $(($(wc -c <$1) - $3)) $1 >$2; }; "
#define DAMAGE /* zeros in the middle */ \
    "damage() { cp $1 $2; dd if=/dev/zero of=$2 bs=1 seek=$(($(wc -c <$1) / 2)) count=$3 conv=notrunc; }; "

static const struct {
    const char *name;
    int format; /* 0 for a fixture */
    bool needs_module;
} FILES[] = {
    {"a.wav", SF_FORMAT_WAV | SF_FORMAT_PCM_16},
    {"a.rf64", SF_FORMAT_RF64 | SF_FORMAT_PCM_16},
    {"a.w64", SF_FORMAT_W64 | SF_FORMAT_PCM_16},
    {"a.aiff", SF_FORMAT_AIFF | SF_FORMAT_PCM_16},
    {"a.au", SF_FORMAT_AU | SF_FORMAT_PCM_16},
    {"a.caf", SF_FORMAT_CAF | SF_FORMAT_PCM_16},
    {"a.sph", SF_FORMAT_NIST | SF_FORMAT_PCM_16},
    {"a.flac", SF_FORMAT_FLAC | SF_FORMAT_PCM_16},
    {"a.ogg", SF_FORMAT_OGG | SF_FORMAT_VORBIS},
    {"a.opus", SF_FORMAT_OGG | SF_FORMAT_OPUS},
    {"a.mp3"},
    {"voice.webm", 0, true},
    {"voice.mpg", 0, true},
    {"voice-16000.aac", 0, true},
};

static void start(void) {
    enter_workspace();
    use_media_fixtures();
    write_sound("a.mp3", (Sound){3, 44100, 2, RECORDED_MP3});
    for (int64_t i = 0; i < COUNT_OF(FILES); i++)
        if (FILES[i].format)
            write_sound(FILES[i].name, (Sound){12, 16000, 1, FILES[i].format});
}

TestSuite(damage, .init = start, .fini = leave_workspace);

static bool is_cut(const char *path) {
    AudioFacts facts;
    cr_assert_eq(audio_measure((AudioFile){path}, &facts), AUDIO_OK, "%s", path);
    return facts.is_cut;
}

Test(damage, a_cut_is_found_and_what_is_before_it_is_read) {
    for (int64_t i = 0; i < COUNT_OF(FILES); i++) {
        const char *name = FILES[i].name;
        if (FILES[i].needs_module && !HAS_MODULE)
            continue;
        const Wave whole = read_wave((AudioFile){name});
        cr_expect_not(is_cut(name), "%s", name);
        for (int part = 5; part <= 50; part *= 10) {
            must_run(CUT "cut %s short $(($(wc -c <%s) / %d))", name, name, part);
            cr_expect(is_cut("short"), "%s", name);
            const Wave rest = read_wave((AudioFile){"short"});
            cr_assert(rest.count < whole.count && rest.count > whole.count / 2, "%s", name);
            const int64_t before_last_packet = rest.count - SAMPLE_RATE / 10;
            cr_expect_lt(largest_difference(rest.samples, whole.samples, before_last_packet), 1e-5, "%s",
                         name);
            free(rest.samples);
        }
        free(whole.samples);
    }
}

Test(damage, a_tag_or_padding_at_the_end_is_no_cut) {
    static const char *const TAGGED[] = {"a.flac", "a.mp3", "a.ogg", "a.wav", "voice-16000.aac"};
    if (HAS_MODULE) {
        must_run("{ cat voice.wv; printf 'TAG%%125s'; } >tagged");
        cr_expect_not(is_cut("tagged"));
    }
    for (int64_t i = 0; i < COUNT_OF(TAGGED) - !HAS_MODULE; i++) {
        must_run("{ cat %s; printf 'TAG%%125s'; } >tagged && { cat %s; head -c 9999 /dev/zero; } >padded",
                 TAGGED[i], TAGGED[i]);
        cr_expect_not(is_cut("tagged") || is_cut("padded"), "%s", TAGGED[i]);
        cr_expect(problem_of((AudioFile){"tagged"}) == AUDIO_OK &&
                      problem_of((AudioFile){"padded"}) == AUDIO_OK,
                  "%s", TAGGED[i]);
    }
}

/* These say where each frame belongs. A codec's noise is another after damage, and WebM's times are rounded.
 */
Test(damage, each_clip_of_a_damaged_file_is_refused_or_at_its_time) {
    enum { CLIP = SAMPLE_RATE / 4, MOST_LAG = SAMPLE_RATE / 500, FILTER_REACH = SAMPLE_RATE / 100 };
    static const char *const DAMAGED[] = {"a.flac",     "a.opus",    "a.ogg",    "voice.m4a",
                                          "voice.webm", "voice.mpg", "flac.mka", "voice.wv"};
    float clip[CLIP];
    for (int64_t i = 0; i < (HAS_MODULE ? COUNT_OF(DAMAGED) : 1); i++) {
        const Wave whole = read_wave((AudioFile){DAMAGED[i]});
        must_run(DAMAGE "damage %s damaged 700", DAMAGED[i]);
        int64_t refused = 0;
        AudioProblem problem = AUDIO_OK;
        for (int64_t first = CLIP; first + 2 * CLIP < whole.count; first += CLIP) {
            problem = audio_read((AudioFile){"damaged"}, first, CLIP, clip);
            refused += problem == AUDIO_DAMAGED;
            double least = INFINITY;
            for (int64_t lag = -MOST_LAG; lag <= MOST_LAG; lag++)
                least =
                    fmin(least, largest_difference(clip, whole.samples + first + lag, CLIP - FILTER_REACH));
            cr_expect(problem == AUDIO_DAMAGED || (!problem && least < 0.1), "%s from %d: %g", DAMAGED[i],
                      (int)first, least);
        }
        cr_expect(refused > 0 && !problem, "%s", DAMAGED[i]);
        free(whole.samples);
    }
}

Test(damage, such_recordings_are_transcribed_and_named) {
    must_run(CUT DAMAGE "mkdir in && cut a.wav in/встреча.wav 300 && damage a.flac in/会议.flac 700");
    must_run(TRANSCRIBE "--data in --json");
    expect_printed_once("\"path\": \"in/встреча.wav\"");
    expect_printed_once("\"path\": \"in/会议.flac\"");
    expect_printed_once("встреча.wav is cut short, and is used as far as it goes (11.99 s)");
    expect_printed_once("会议.flac is damaged, first between");
    must_run("w2v-train --dry-run --verify --json micro.ini data.train=in data.valid_fraction=0");
    cr_expect(printed_number("files_used") == 2 && printed_number("files_skipped") == 0);
    expect_printed_once("встреча.wav is cut short");
    expect_printed_once("s): damaged");
}

Test(damage, a_clip_with_a_transcript_must_be_whole) {
    must_run(CUT DAMAGE "cut a.wav cut.wav 32000 && damage a.flac damaged.flac 700");
    write_file("whole.tsv", "a.wav\tab\ncut.wav\tab\ndamaged.flac\tab\n");
    must_run(TRANSCRIBE "--data whole.tsv --json");
    cr_expect_eq(times_printed("\"text\""), 1);
    expect_printed_once("cut.wav: truncated or corrupt");
    expect_printed_once("damaged.flac: damaged");
    write_file("parts.csv", "path,start,end,text\ncut.wav,1.5,10.5,ab\ncut.wav,10.5,11.2,ab\n"
                            "damaged.flac,1.5,2.5,ab\ndamaged.flac,4.5,7.5,ab\ndamaged.flac,9.5,10.5,ab\n");
    must_run(TRANSCRIBE "--data parts.csv --json");
    cr_expect_eq(times_printed("\"text\""), 3);
    expect_printed_once("cut.wav from 10.50 s: truncated or corrupt");
    expect_printed_once("damaged.flac from 4.50 s: damaged");
}
