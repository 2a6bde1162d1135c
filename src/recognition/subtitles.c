#include "src/recognition/subtitles.h"

#include "base/alloc.h"
#include "src/recognition/clip_edges.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_CHARACTERS = 42, CUE_LINES = 2 };

/* Seconds. A cue lingers after its last word, to be read. */
static const double LONGEST_CUE = 7, LONGEST_PAUSE = 1, LINGERING = 0.5;

static int64_t width_of(const TimedWord *word) {
    return max64(characters_in(word->text), columns_of(word->text));
}

static double gap_before(const TimedWord *word) {
    return word->joins_previous ? word->start - word[-1].end : INFINITY;
}

/* Where to cut before words[latest]: in the second half, at the last space or else in the longest pause. */
static int64_t best_cut(const TimedWord *words, int64_t first, int64_t latest) {
    const double clearly = 0.01; /* seconds */
    int64_t best = latest;
    for (int64_t cut = latest - 1; cut > (first + latest) / 2; cut--)
        best = gap_before(&words[cut]) > gap_before(&words[best]) + clearly ? cut : best;
    return best;
}

/* The end of the line that starts with words[first]. */
static int64_t fill_line(const TimedWord *words, int64_t first, int64_t end) {
    int64_t next = first + 1, length = width_of(&words[first]);
    while (next < end && (length += !words[next].joins_previous + width_of(&words[next])) <= LINE_CHARACTERS)
        next++;
    return next < end ? best_cut(words, first, next) : end;
}

static bool ends_sentence(const char *word) {
    return has_character(".?!。？！।॥؟۔։።፧။។།", last_character(word));
}

static int64_t end_of_cue(const TimedWords *words, int64_t first) {
    const TimedWord *items = words->items;
    int64_t spoken = first + 1, fitting = first;
    while (spoken < words->count && items[spoken].end - items[first].start <= LONGEST_CUE &&
           items[spoken].start - items[spoken - 1].end < LONGEST_PAUSE &&
           !ends_sentence(items[spoken - 1].text))
        spoken++;
    if (spoken < words->count && !ends_sentence(items[spoken - 1].text))
        spoken = best_cut(items, first, spoken);
    for (int line = 0; line < CUE_LINES && fitting < spoken; line++)
        fitting = fill_line(items, fitting, spoken);
    return fitting;
}

static void append_word(Text *text, const char *word) {
    for (; *word; word++)
        text_put(text, strchr("\r\n", *word) ? " " : word, 1);
}

/* The caller frees them. */
static char *lines_of(const TimedWord *words, Range cue) {
    Text text = {0};
    for (int64_t i = cue.begin; i < cue.end;) {
        for (const int64_t line_end = fill_line(words, i, cue.end); i < line_end; i++) {
            append_word(&text, words[i].text);
            text_append(&text, "%s",
                        i + 1 == cue.end              ? ""
                        : i + 1 == line_end           ? "\n"
                        : words[i + 1].joins_previous ? ""
                                                      : " ");
        }
    }
    return text.chars;
}

/* A subtitle appears with the sound, so it has no margin before it. */
static int64_t onset_of(Contour contour, Range before_word) {
    int64_t frame = before_word.begin;
    while (frame < before_word.end && is_quiet(contour.loudness[frame]))
        frame++;
    const int64_t blur = frame > before_word.begin ? llround(LOUDNESS_BLUR / contour.frame_seconds) : 0;
    return min64(frame + blur, before_word.end);
}

/* The frames of each cue's sound. */
static SpokenClips clips_of_cues(const TimedWords *words, Contour contour) {
    Range *frames = frames_of_words(words);
    SpokenClips clips = {0};
    for (Range cue = {0}; cue.end < words->count;) {
        cue = (Range){cue.end, end_of_cue(words, cue.end)};
        const Range room = {cue.begin > 0 ? frames[cue.begin - 1].end : 0,
                            cue.end < words->count ? frames[cue.end].begin : contour.frames};
        add_clips(&clips, contour, frames, cue, room, contour.frames);
    }
    for (SpokenClip *clip = clips.items; clip < clips.items + clips.count; clip++)
        clip->frames.begin = onset_of(contour, (Range){clip->frames.begin, frames[clip->words.begin].begin});
    free(frames);
    return clips;
}

void add_subtitles(Cues *cues, const TimedWords *words, Contour contour, FrameClock clock,
                   double least_confidence) {
    const SpokenClips clips = clips_of_cues(words, contour);
    for (int64_t i = 0; i < clips.count; i++) {
        const SpokenClip clip = clips.items[i];
        const double next_start =
            seconds_at(clock, i + 1 < clips.count ? clips.items[i + 1].frames.begin : contour.frames);
        const double end =
            fmax(seconds_at(clock, clip.frames.end), words->items[clip.words.end - 1].end + LINGERING);
        if (mean_confidence(words, clip.words) >= least_confidence)
            APPEND(cues, (Cue){seconds_at(clock, clip.frames.begin), fmin(end, next_start),
                               lines_of(words->items, clip.words)});
    }
    free(clips.items);
}
