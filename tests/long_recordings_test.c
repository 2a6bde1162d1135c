/* From a long recording to clips, and back. The recogniser is a real one, of a language in which each letter
 * is a tone. */
#include "base/random.h"
#include "base/text.h"
#include "src/engine/levelling.h"
#include "src/engine/windows.h"
#include "tests/support/programs.h"
#include "tests/support/sounds.h"

#include <math.h>
#include <stdlib.h>

TestSuite(long_recordings, .init = enter_workspace, .fini = leave_workspace);

static const char *const LETTERS[] = {"а", "б", "в", "г", "д", "е"};

enum { TONE = 1280, LETTER = 1920, WORD_LETTERS = 3, LINE_WORDS = 3, LINES = 14, MOST_SECONDS = 200 };

static int below(int limit) {
    static int64_t drawn;
    return (int)random_below((RandomStream){{1, 0}}, drawn++, limit);
}

typedef struct {
    float samples[MOST_SECONDS * SAMPLE_RATE];
    int count;
} Tape;

static void add_pause(Tape *tape, int samples) {
    random_fill_uniform(tape->samples + tape->count, samples, (RandomStream){{2, (uint64_t)tape->count}},
                        -0.003f, 0.003f);
    tape->count += samples;
}

/* The last tone, which is above the letters', ends a word. */
static Phrase say_a_line(Tape *tape) {
    Phrase text = {""};
    for (int i = 0; i < LINE_WORDS * (WORD_LETTERS + 1); i++) {
        const bool ends_word = i % (WORD_LETTERS + 1) == WORD_LETTERS;
        const int tone = ends_word ? COUNT_OF(LETTERS) : below(COUNT_OF(LETTERS)), start = tape->count;
        add_pause(tape, LETTER);
        for (int j = 0; j < TONE; j++)
            tape->samples[start + j] += 0.3f * sinf(0.3f * (tone + 1) * j);
        text = phrase("%s%s", text.chars, ends_word ? " " : LETTERS[tone]);
    }
    return phrase("%s", trim(text.chars));
}

typedef struct {
    Phrase text;
    double start, end;
} Line;

/* talk.wav has two parts, and pauses from 1.25 to 28 s. */
static void record_talk(Tape *tape, Line *lines) {
    tape->count = 0;
    for (int i = 0; i < LINES; i++) {
        add_pause(tape, i % 3 == 0 ? 28 * SAMPLE_RATE : 20000 + below(30000));
        lines[i].start = (double)tape->count / SAMPLE_RATE;
        lines[i].text = say_a_line(tape);
        lines[i].end = (double)(tape->count - (LETTER - TONE)) / SAMPLE_RATE;
    }
    add_pause(tape, 3 * SAMPLE_RATE);
    write_samples("talk.wav", tape->samples, tape->count);
}

/* The source has these lines but one, each with all its sound and little more. */
static void expect_lines(const char *source, const Line *lines, int left_out) {
    const Outcome outcome = shell("w2v-eval transcribe model --json --data %s", source);
    cr_assert_eq(outcome.status, 0, "%s", last_output());
    cr_expect(printed_number("wer") == 0 && printed_number("clips") == LINES - (left_out >= 0), "%s\n%s",
              source, last_output());
    const bool is_subtitles =
        strstr(source, ".srt") || strstr(source, ".vtt"); /* which start on the sound's frame */
    const char *printed = outcome.out;
    for (int i = 0; i < LINES; i++) {
        if (i == left_out)
            continue;
        json_t *row = json_loads(printed, JSON_DISABLE_EOF_CHECK, NULL);
        const double before = lines[i].start - json_number_or_nan(json_object_get(row, "offset")),
                     after = json_number_or_nan(json_object_get(row, "end")) - lines[i].end;
        cr_assert((is_subtitles ? fabs(before) < 0.02 : before >= 0 && before < 0.7) && after >= 0 &&
                      after < 0.7,
                  "%s, line %d: %g and %g", source, i, before, after);
        cr_expect_str_eq(json_string_value(json_object_get(row, "reference")), lines[i].text.chars);
        json_decref(row);
        printed = strchr(printed, '\n') + 1;
    }
}

static void check_transcripts(const Line *lines) {
    static const char *const FILES[] = {"heard.tsv", "heard.jsonl", "talk.srt", "talk.vtt", "talk.TextGrid"};
    for (int i = 0; i < COUNT_OF(FILES); i++) {
        must_run("w2v-eval transcribe model --data talk.wav --out %s %s", FILES[i],
                 i < 2 ? "--segments --min-confidence 0.5" : "");
        expect_lines(FILES[i], lines, -1);
    }
    must_run("w2v-eval transcribe model --data heard.tsv --srt again.srt && grep -c -- '-->' again.srt | "
             "grep -x %d",
             LINES);
    must_run("ranks 2 w2v-eval transcribe model --data talk.wav --beam 4 --segments --out searched.tsv && "
             "diff <(cut -f 4 heard.tsv) <(cut -f 4 searched.tsv)");
    must_run("c=$(cut -f 5 heard.tsv | sort -n | sed -n 8p); w2v-eval transcribe model --data talk.wav "
             "--segments --min-confidence $c --out sure.tsv && "
             "awk -F '\\t' -v c=$c 'NR == 1 || $5 >= c' heard.tsv | cmp sure.tsv - && ! cmp -s sure.tsv "
             "heard.tsv");
    must_run("w2v-train --dry-run '%s/configs/adapt.ini' run.init=model data.train=heard.tsv,talk.srt "
             "data.valid_fraction=0",
             SOURCE_DIR);
    expect_printed(phrase("%d clips", 2 * LINES).chars);
}

/* Its last word is wrong. */
static void check_whole_text(const Line *lines) {
    Text table = {0};
    text_append(&table, "talk.wav\t");
    for (int i = 0; i < LINES; i++)
        text_append(&table, "%s%s", lines[i].text.chars, i + 1 < LINES ? " " : "б\n");
    write_file("whole.tsv", table.chars);
    free(table.chars);
    must_run("w2v-eval transcribe model --data whole.tsv --worst 1 --json | tail -1 >worst && cat worst");
    cr_expect_eq(printed_number("word_errors"), 1, "%s", last_output());
    expect_printed("\n  at 1");
    json_t *figures = json_load_file("worst", 0, NULL);
    const json_t *times = json_object_get(json_array_get(json_object_get(figures, "worst"), 0), "times");
    for (size_t i = 0; i < LINES; i++)
        cr_expect_float_eq(json_number_or_nan(json_array_get(times, i * LINE_WORDS)), lines[i].start, 0.15);
    json_decref(figures);
    must_run("w2v-eval compare heard.tsv --data whole.tsv");
    expect_printed("(1 of 42 words)");
}

static void check_alignment(const Line *lines) {
    enum { WITHOUT_TEXT = 4 };
    Text text = {0};
    for (int i = 0; i < LINES; i++)
        text_append(&text, "%s«%s!»\r\n", i == 9 ? "Еее ааа еее ааа.\r\n\r\n" : "",
                    i == WITHOUT_TEXT ? "" : lines[i].text.chars);
    write_file("talk.txt", text.chars);
    free(text.chars);
    must_run("w2v-eval align model --data talk.wav --out clips.tsv && grep -c '«.*!»' clips.tsv | grep -x %d",
             LINES - 1);
    expect_lines("clips.tsv", lines, WITHOUT_TEXT);
    must_run("grep -P '\\tЕее ааа еее ааа.\\t.*\\t10$' clips.rejected.tsv");
    must_run("w2v-eval align model --data talk.TextGrid --tier text --out again.jsonl");
    expect_lines("again.jsonl", lines, -1);
}

Test(long_recordings, a_talk_becomes_clips_by_its_text_and_by_its_transcript) {
    static Tape tape;
    static Line lines[LINES];
    must_run("cp -r '%s/tests/data/models/tones' model", SOURCE_DIR);
    record_talk(&tape, lines);
    check_transcripts(lines);
    check_whole_text(lines);
    check_alignment(lines);
}

Test(long_recordings, loudness_does_not_depend_on_the_gain) {
    static Tape tape;
    enum { HOP = 320, COUNT = 300 };
    Loudness usual[COUNT], weak[COUNT];
    add_pause(&tape, 2 * SAMPLE_RATE);
    say_a_line(&tape);
    add_pause(&tape, 3 * SAMPLE_RATE);
    measure_loudness(tape.samples, COUNT, HOP, usual);
    for (int i = 0; i < tape.count; i++)
        tape.samples[i] /= 1024;
    measure_loudness(tape.samples, COUNT, HOP, weak);
    cr_expect(is_quiet(usual[50]) && usual[102] > 30);
    for (int i = 0; i < COUNT; i++)
        cr_assert(abs(usual[i] - weak[i]) <= 1, "frame %d: %d and %d", i, usual[i], weak[i]);
}

/* A near speaker, one a little weaker, a far one, and noise. The mean power of the three is 0.4967. */
Test(long_recordings, only_far_speech_is_raised) {
    enum { STRETCH = 50, STRETCHES = 4, HOP = 320 };
    static const float LEVELS[STRETCHES] = {1, 0.7f, 0.01f, 0.001f},
                       EXPECTED[STRETCHES] = {1, 0.7f, 0.2229f, 0.001f};
    static float wave[STRETCHES * STRETCH * HOP];
    Loudness loudness[STRETCHES * STRETCH];
    int64_t origins[STRETCHES * STRETCH];
    for (int frame = 0; frame < STRETCHES * STRETCH; frame++) {
        origins[frame] = frame + 100 * (frame / STRETCH);
        loudness[frame] = frame / STRETCH < 3 ? 20 : 6;
        for (int i = 0; i < HOP; i++)
            wave[frame * HOP + i] = LEVELS[frame / STRETCH] * (i % 2 ? -1 : 1);
    }
    raise_weak_stretches(wave, loudness, origins, COUNT_OF(origins), HOP);
    for (int64_t i = 0; i < STRETCHES; i++)
        cr_expect_float_eq(wave[i * STRETCH * HOP] / EXPECTED[i], 1, 1e-3, "stretch %d", (int)i);
}

enum { FRAMES = 6000 };

static void draw_loudness(Loudness *loudness) {
    const int longest_pause = 1 + below(400), longest_sound = 1 + below(3000);
    for (int frame = 0, is_loud = below(2); frame < FRAMES; is_loud = !is_loud)
        for (int left = 1 + below(is_loud ? longest_sound : longest_pause); left > 0 && frame < FRAMES;
             left--)
            loudness[frame++] = is_loud ? 30 : 0;
}

Test(long_recordings, windows_keep_each_frame_once_and_part_only_in_pauses) {
    static Loudness loudness[FRAMES];
    for (int trial = 0; trial < 300; trial++) {
        draw_loudness(loudness);
        const WindowRule rule = {6 + below(1500), 0.02};
        const Range wanted = {below(2) * window_margin(rule), FRAMES - below(2) * window_margin(rule)};
        Windows windows = {0};
        add_windows(&windows, rule, (Window){{0, FRAMES}, wanted}, loudness);
        int64_t kept_to = wanted.begin;
        for (const Window *window = windows.items; window < windows.items + windows.count;
             kept_to = window++->kept.end) {
            const Range heard = window->heard, kept = window->kept;
            cr_assert(heard.begin >= 0 && heard.begin <= kept.begin && kept.begin == kept_to &&
                          kept.end <= heard.end && heard.end <= FRAMES &&
                          heard.end - heard.begin <= rule.longest,
                      "trial %d", trial);
            cr_assert(kept.end == FRAMES || heard.end - kept.end >= window_margin(rule) ||
                          is_quiet(loudness[kept.end]),
                      "trial %d", trial);
        }
        cr_assert_eq(kept_to, wanted.end);
        free(windows.items);
    }
}

Test(long_recordings, no_sound_is_left_out_and_no_long_pause_remains) {
    enum { LONG_PAUSE = 50 };
    static Loudness loudness[FRAMES];
    static int64_t remaining[FRAMES];
    for (int trial = 0; trial < 100; trial++) {
        draw_loudness(loudness);
        const int64_t count =
            shorten_pauses((WindowRule){1500, 0.02}, (Range){7, 7 + FRAMES}, loudness, remaining);
        int64_t sound_left_out = 0, longest_pause = 0;
        for (int frame = 0; frame < FRAMES; frame++)
            sound_left_out += !is_quiet(loudness[frame]);
        for (int64_t i = 0, pause = 0; i < count; i++) {
            pause = is_quiet(loudness[remaining[i] - 7]) ? pause + 1 : 0;
            sound_left_out -= pause == 0;
            longest_pause = max64(longest_pause, pause);
        }
        cr_assert(sound_left_out == 0 && longest_pause < LONG_PAUSE, "trial %d", trial);
    }
}
