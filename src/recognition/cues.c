#include "src/recognition/cues.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

Cue cue_at(Range samples, const char *text) {
    return (Cue){(double)samples.begin / SAMPLE_RATE, (double)samples.end / SAMPLE_RATE, copy_string(text)};
}

void cues_free(Cues *cues) {
    for (int64_t i = 0; i < cues->count; i++)
        free(cues->items[i].text);
    free(cues->items);
    *cues = (Cues){0};
}

/* What stands for each of some characters. */
typedef struct {
    const char *characters, *stand_ins[4];
} Escapes;

static void append_escaped(Text *file, const char *text, Escapes escapes) {
    for (; *text; text++) {
        const char *found = strchr(escapes.characters, *text),
                   *stand_in = found ? escapes.stand_ins[found - escapes.characters] : NULL;
        text_put(file, found ? stand_in : text, found ? (int64_t)strlen(stand_in) : 1);
    }
}

/* ---- Subtitles ---- */

static void append_time(Text *file, double seconds, char decimal_mark, const char *after) {
    const int64_t milliseconds = llround(1000 * seconds), whole = milliseconds / 1000;
    text_append(file, "%02" PRId64 ":%02" PRId64 ":%02" PRId64 "%c%03" PRId64 "%s", whole / 3600,
                whole / 60 % 60, whole % 60, decimal_mark, milliseconds % 1000, after);
}

static char *as_subtitles(const Cues *cues, const char *heading, char decimal_mark, Escapes escapes) {
    Text file = {0};
    text_append(&file, "%s", heading);
    for (int64_t i = 0; i < cues->count; i++) {
        text_append(&file, "%" PRId64 "\n", i + 1);
        append_time(&file, cues->items[i].start, decimal_mark, " --> ");
        append_time(&file, cues->items[i].end, decimal_mark, "\n");
        append_escaped(&file, cues->items[i].text, escapes);
        text_append(&file, "\n\n");
    }
    return file.chars;
}

/* The format has no escapes, and players would take <unk> or {x} for markup. */
char *as_subrip(const Cues *cues) {
    return as_subtitles(cues, "", ',', (Escapes){"<>{}", {"‹", "›", "(", ")"}});
}

char *as_webvtt(const Cues *cues) {
    return as_subtitles(cues, "WEBVTT\n\n", '.', (Escapes){"<>&", {"&lt;", "&gt;", "&amp;"}});
}

/* ---- TextGrid ---- */

typedef struct {
    Text text;
    int64_t count;
    double end;
} Intervals;

static void add_interval(Intervals *intervals, double end, const Cue *cues, int64_t count) {
    if (end <= intervals->end)
        return;
    text_append(&intervals->text,
                "        intervals [%" PRId64
                "]:\n            xmin = %.12g\n            xmax = %.12g\n            text = \"",
                ++intervals->count, intervals->end, end);
    for (int64_t i = 0; i < count; i++) {
        text_put(&intervals->text, " ", i > 0);
        append_escaped(&intervals->text, cues[i].text, (Escapes){"\"", {"\"\""}});
    }
    text_append(&intervals->text, "\"\n");
    intervals->end = end;
}

/* A tier has no gaps, so those are empty intervals. */
static void append_tier(Text *file, int number, const char *name, const Cues *cues, double duration) {
    Intervals intervals = {0};
    for (int64_t first = 0, next = 1; first < cues->count; first = next++) {
        double end = cues->items[first].end;
        while (next < cues->count && cues->items[next].start < end)
            end = fmax(end, cues->items[next++].end);
        add_interval(&intervals, cues->items[first].start, NULL, 0);
        add_interval(&intervals, end, cues->items + first, next - first);
    }
    add_interval(&intervals, duration, NULL, 0);
    text_append(file,
                "    item [%d]:\n        class = \"IntervalTier\"\n        name = \"%s\"\n        xmin = 0\n"
                "        xmax = %.12g\n        intervals: size = %" PRId64 "\n%s",
                number, name, duration, intervals.count, intervals.text.chars);
    free(intervals.text.chars);
}

static int compare_starts(const void *a, const void *b) {
    return (((const Cue *)a)->start > ((const Cue *)b)->start) -
           (((const Cue *)a)->start < ((const Cue *)b)->start);
}

void sort_cues(Cues *cues) {
    if (cues->count > 0)
        qsort(cues->items, (size_t)cues->count, sizeof *cues->items, compare_starts);
}

char *as_textgrid(const Cues *cues, const Cues *words, double duration) {
    Text file = {0};
    text_append(
        &file,
        "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\nxmin = 0\nxmax = %.12g\ntiers? <exists>\n"
        "size = %d\nitem []:\n",
        duration, words->count > 0 ? 2 : 1);
    append_tier(&file, 1, "text", cues, duration);
    if (words->count > 0)
        append_tier(&file, 2, "words", words, duration);
    return file.chars;
}
