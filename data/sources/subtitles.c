/* Real files lack numbers and blank lines, or have too many. So a cue is found by its times alone, and
 * reaches to the next one's number. */
#include "data/sources/subtitles.h"

#include "base/files.h"
#include "base/log.h"
#include "base/numbers.h"
#include "data/sources/cue_markup.h"
#include "data/sources/field_values.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#define DIGITS "0123456789"
#define ARROW "-->"

typedef struct {
    double start, end;
    int64_t line;
    StringList lines; /* without markup, and none is blank */
} Cue;

typedef struct {
    bool is_webvtt;
    struct {
        char **items; /* trimmed */
        int64_t count, capacity;
    } lines;
    struct {
        Cue *items;
        int64_t count, capacity;
    } cues;
    int64_t number; /* of the last cue, or −1 */
} Subtitles;

/* ---- Lines ---- */

/* Outside the file, it is blank. */
static const char *line_at(const Subtitles *subtitles, int64_t index) {
    return index >= 0 && index < subtitles->lines.count ? subtitles->lines.items[index] : "";
}

/* Also if it is damaged, since it would otherwise pass for text and join two cues. */
static bool has_times(const char *line) {
    const char *arrow = strstr(line, ARROW), *colon = strchr(line, ':');
    if (!colon || colon == line || !isdigit((unsigned char)colon[-1]) || !isdigit((unsigned char)colon[1]))
        return false;
    const size_t size = strspn(line, DIGITS ":.,");
    if (arrow)
        return colon < arrow && (isdigit((unsigned char)*line) || *line == '-');
    return size >= strlen("00:00.000") && strcspn(line, ".,") < size - 1 &&
           !isalpha((unsigned char)line[size + strspn(line + size, " ")]);
}

static bool take_time(const char **text, double *seconds) {
    *text += strspn(*text, " \t");
    const size_t size = strspn(*text, DIGITS ":.,");
    bool is_clock = false;
    const bool ok = parse_time(phrase("%.*s", (int)size, *text).chars, seconds, &is_clock) && is_clock;
    *text += size + strspn(*text + size, " \t");
    return ok;
}

/* The cue's place on the screen may follow. */
static bool parse_times(const char *line, Cue *cue) {
    if (!take_time(&line, &cue->start) || !starts_with(line, ARROW))
        return false;
    line += strlen(ARROW);
    return take_time(&line, &cue->end) &&
           (!*line || (isblank((unsigned char)line[-1]) && !isdigit((unsigned char)*line)));
}

static bool starts_block_without_cue(const char *line) {
    static const char *const KEYWORDS[] = {"WEBVTT", "NOTE", "STYLE", "REGION"};
    for (int64_t i = 0; i < COUNT_OF(KEYWORDS); i++)
        if (starts_with(line, KEYWORDS[i]) && strchr(" \t", line[strlen(KEYWORDS[i])]))
            return true;
    return false;
}

/* −1 if the line is anything else. */
static int64_t number_on(const char *line) {
    int64_t number;
    return !line[strspn(line, DIGITS)] && parse_integer(line, &number) ? number : -1;
}

/* Whether a line is the number or name of the next cue, where the last one may well say "42". */
static bool names_next_cue(const Subtitles *subtitles, int64_t index) {
    int64_t next = index + 1;
    while (next < subtitles->lines.count && !*line_at(subtitles, next))
        next++;
    const int64_t number = number_on(line_at(subtitles, index));
    const bool starts_block = !*line_at(subtitles, index - 1), is_last = next == subtitles->lines.count;
    if (!is_last && !has_times(line_at(subtitles, next)))
        return false;
    if (!is_last && next == index + 1)
        return number < 0 ? starts_block && subtitles->is_webvtt : starts_block || subtitles->number >= 0;
    return starts_block && number >= 0 &&
           (subtitles->cues.count == 0 || (subtitles->number >= 0 && number - 1 == subtitles->number));
}

/* ---- Cues ---- */

static void add_line(Cue *cue, const char *line, Label *unknown) {
    char *plain = without_markup(line, unknown);
    if (*trim(plain))
        string_list_take(&cue->lines, copy_string(trim(plain)));
    free(plain);
}

static bool read_cues(Subtitles *subtitles, const char *path, Error *error) {
    Label unknown = {""};
    int64_t number = -1, stray_line = 0;
    bool is_aside = false; /* in a block such as a NOTE */
    for (int64_t i = 0; i < subtitles->lines.count; i++) {
        const char *line = line_at(subtitles, i);
        const bool starts_block = !*line_at(subtitles, i - 1);
        is_aside = starts_block ? subtitles->is_webvtt && starts_block_without_cue(line) : is_aside;
        Cue cue = {.line = i + 1};
        if (has_times(line) && parse_times(line, &cue)) {
            APPEND(&subtitles->cues, cue);
            subtitles->number = number;
            number = -1;
            is_aside = false;
        } else if (!*line || is_aside) {
            continue;
        } else if (has_times(line)) {
            return FAIL(error, "%s:%" PRId64 ": expected two times, as in 00:01:02%c500 --> 00:01:04%c000",
                        path, i + 1, subtitles->is_webvtt ? '.' : ',', subtitles->is_webvtt ? '.' : ',');
        } else if (names_next_cue(subtitles, i)) {
            number = number_on(line);
        } else if (subtitles->cues.count > 0) {
            add_line(&subtitles->cues.items[subtitles->cues.count - 1], line, &unknown);
        } else if (!stray_line) {
            stray_line = i + 1;
        }
    }
    if (*unknown.chars)
        log_warning("%s: %s is left as it is; write the character itself", path, unknown.chars);
    return subtitles->cues.count > 0 || !stray_line ||
           FAIL(error, "%s:%" PRId64 ": expected subtitles, with times such as 00:01:02,500 --> 00:01:04,000",
                path, stray_line);
}

/* ---- Captions that roll up, as YouTube's automatic ones do ---- */

#define MOMENT 0.05 /* seconds */

/* How many of its first lines are the last ones of the cue before, still on the screen. */
static int64_t lines_carried(const Cue *before, const Cue *cue) {
    enum { MOST_CARRIED = 3 };
    int64_t count = min64(MOST_CARRIED, min64(before->lines.count, cue->lines.count));
    for (; count > 0 && cue->start < before->end + MOMENT; count--) {
        int64_t same = 0;
        while (same < count &&
               strcmp(before->lines.items[before->lines.count - count + same], cue->lines.items[same]) == 0)
            same++;
        if (same == count)
            return count;
    }
    return 0;
}

/* People also repeat themselves, but seldom, and then the cue lasts and has nothing new. */
static bool rolls_up(const Cue *cues, int64_t count) {
    int64_t signs = 0;
    for (const Cue *cue = cues + 1; cue < cues + count; cue++) {
        const int64_t carried = lines_carried(cue - 1, cue);
        signs += carried > 0 && (carried < cue->lines.count || cue->end < cue->start + MOMENT);
    }
    return signs > 1 && 4 * signs > count;
}

static void add_cues(const Cue *cues, int64_t count, bool is_from_youtube, Tier *tier) {
    const bool rolls = is_from_youtube || (count > 0 && rolls_up(cues, count));
    for (int64_t i = 0; i < count; i++) {
        const Cue *cue = &cues[i];
        Text text = {0};
        for (int64_t line = rolls && i > 0 ? lines_carried(cue - 1, cue) : 0; line < cue->lines.count; line++)
            text_append(&text, "%s\n", cue->lines.items[line]);
        add_interval(tier, cue->start, cue->end, cue->line, text.chars ? text.chars : "");
        free(text.chars);
    }
}

bool parse_subtitles(const char *path, char *text, Annotations *annotations, Error *error) {
    Subtitles subtitles = {has_extension(path, "vtt") || starts_with(text, "WEBVTT"), .number = -1};
    const bool is_from_youtube = strstr(text, "align:start position:0%") && strstr(text, "><c>");
    for (char *line; (line = next_line(&text));)
        APPEND(&subtitles.lines, trim(line));
    const bool ok = read_cues(&subtitles, path, error);
    if (ok)
        add_cues(subtitles.cues.items, subtitles.cues.count, is_from_youtube, add_tier(annotations, NULL));
    for (int64_t i = 0; i < subtitles.cues.count; i++)
        string_list_free(&subtitles.cues.items[i].lines);
    free(subtitles.cues.items);
    free(subtitles.lines.items);
    return ok;
}
