#include "src/engine/windows.h"

#include "base/alloc.h"

#include <math.h>

/* Seconds. */
#define SHORTEST_PAUSE 0.2
#define LONG_PAUSE 1.0
#define LONG_PAUSE_IN_A_CLIP \
    2.0 /* which fits a window, and should mostly be heard as other toolkits hear it */
#define QUIET_BESIDE_SOUND 0.35

static int64_t frames_in(WindowRule rule, double seconds) {
    return llround(seconds / rule.frame_seconds);
}

static int64_t length_of(Range range) {
    return range.end - range.begin;
}

/* The first run of quiet frames at or after `from`. It is empty if there is none. */
static Range next_quiet(Range frames, const Loudness *loudness, int64_t from) {
    while (from < frames.end && !is_quiet(loudness[from - frames.begin]))
        from++;
    Range quiet = {from, from};
    while (quiet.end < frames.end && is_quiet(loudness[quiet.end - frames.begin]))
        quiet.end++;
    return quiet;
}

Cut best_cut(WindowRule rule, Range frames, const Loudness *loudness) {
    const int64_t middle = (frames.begin + frames.end) / 2;
    Range longest = {middle, middle};
    for (Range quiet = {.end = frames.begin}; quiet.end < frames.end;) {
        quiet = next_quiet(frames, loudness, quiet.end);
        longest = length_of(quiet) > length_of(longest) ? quiet : longest;
    }
    return (Cut){(longest.begin + longest.end) / 2,
                 length_of(longest) >= max64(frames_in(rule, SHORTEST_PAUSE), 1)};
}

static void add_window(Windows *windows, Window window, Range wanted) {
    window.kept = (Range){max64(window.kept.begin, wanted.begin), min64(window.kept.end, wanted.end)};
    if (length_of(window.kept) > 0)
        APPEND(windows, window);
}

/* The last of overlapping windows is moved back to be as long as the others. */
void add_windows(Windows *windows, WindowRule rule, Window excerpt, const Loudness *loudness) {
    const Range sound = excerpt.heard, wanted = excerpt.kept;
    const int64_t size = rule.longest, margin = window_margin(rule);
    int64_t first = sound.begin, first_kept = first;
    while (sound.end - first > size) {
        const Range choice = {max64(first + size / 3, first_kept), min64(first + size, sound.end - margin)};
        const Cut cut = loudness ? best_cut(rule, choice, loudness + (choice.begin - sound.begin)) : (Cut){0};
        const bool is_cut = cut.is_pause && cut.frame > first_kept;
        const Window window = {{first, is_cut ? cut.frame : first + size},
                               {first_kept, is_cut ? cut.frame : first + size - margin}};
        add_window(windows, window, wanted);
        first_kept = window.kept.end;
        first = is_cut ? cut.frame : min64(first_kept - margin, sound.end - size);
    }
    add_window(windows, (Window){{first, sound.end}, {first_kept, sound.end}}, wanted);
}

int64_t shorten_pauses(WindowRule rule, Range frames, const Loudness *loudness, int64_t *remaining) {
    const int64_t beside = frames_in(rule, QUIET_BESIDE_SOUND),
                  long_pause =
                      frames_in(rule, length_of(frames) > rule.longest ? LONG_PAUSE : LONG_PAUSE_IN_A_CLIP);
    int64_t count = 0;
    for (int64_t frame = frames.begin; frame < frames.end;) {
        const Range quiet = next_quiet(frames, loudness, frame);
        const Range middle = {quiet.begin + (quiet.begin > frames.begin ? beside : 0),
                              quiet.end - (quiet.end < frames.end ? beside : 0)};
        for (; frame < quiet.end; frame++)
            if (length_of(quiet) < long_pause || frame < middle.begin || frame >= middle.end)
                remaining[count++] = frame;
    }
    return count;
}
