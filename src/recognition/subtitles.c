#include "src/recognition/subtitles.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LINE_CHARACTERS = 42, CUE_LINES = 2 };

/* Seconds. A cue lingers after its last word, since a token's frames are far shorter than its sound. */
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

static void append_time(Text *text, double seconds, const char *after) {
    const int64_t milliseconds = llround(1000 * seconds), whole = milliseconds / 1000;
    text_append(text, "%02" PRId64 ":%02" PRId64 ":%02" PRId64 ",%03" PRId64 "%s", whole / 3600,
                whole / 60 % 60, whole % 60, milliseconds % 1000, after);
}

/* The format has no escapes, and players would take <unk> or {x} for markup. */
static void append_word(Text *text, const char *word) {
    static const char MARKUP[] = "<>{}\r\n";
    static const char *const STAND_INS[] = {"‹", "›", "(", ")", " ", " "};
    for (; *word; word++) {
        const char *markup = strchr(MARKUP, *word);
        if (markup)
            text_append(text, "%s", STAND_INS[markup - MARKUP]);
        else
            text_append(text, "%c", *word);
    }
}

static void append_lines(Text *text, const TimedWord *words, Range cue) {
    for (int64_t i = cue.begin; i < cue.end;) {
        for (const int64_t line_end = fill_line(words, i, cue.end); i < line_end; i++) {
            append_word(text, words[i].text);
            text_append(text, "%s", i + 1 == line_end ? "\n" : words[i + 1].joins_previous ? "" : " ");
        }
    }
}

char *subtitles_of(const TimedWords *words, double end) {
    Text text = {0};
    for (int64_t first = 0, number = 1; first < words->count; number++) {
        const Range cue = {first, end_of_cue(words, first)};
        const double next_start = cue.end < words->count ? words->items[cue.end].start : end;
        text_append(&text, "%" PRId64 "\n", number);
        append_time(&text, words->items[first].start, " --> ");
        append_time(&text, fmin(words->items[cue.end - 1].end + LINGERING, next_start), "\n");
        append_lines(&text, words->items, cue);
        text_append(&text, "\n");
        first = cue.end;
    }
    return text.chars ? text.chars : copy_string("");
}
