/* The clips in which a recording goes through the model. All ranges are of frames.
 *
 * What is too long for one is cut in a pause. Where there is none, or none is looked for, windows overlap,
 * and each frame is kept from one in which it has a sixth of the window on either side. */
#pragma once

#include "base/numbers.h"
#include "data/audio/loudness.h"

typedef struct {
    Range heard, kept;
} Window;

/* Start from {0}; free `items` when done. */
typedef struct {
    Window *items;
    int64_t count, capacity;
} Windows;

typedef struct {
    int64_t longest; /* frames */
    double frame_seconds;
} WindowRule;

static inline int64_t window_margin(WindowRule rule) {
    return rule.longest / 6;
}

/* Appends those that keep what the excerpt keeps. The loudness is optional, and begins with what it hears. */
void add_windows(Windows *windows, WindowRule rule, Window excerpt, const Loudness *loudness);

/* Of these frames, with which the loudness begins, it lists all but the middles of long pauses, and returns
 * how many. The model hears them joined: much quiet upsets its norms, and a word alone lacks context. */
int64_t shorten_pauses(WindowRule rule, Range frames, const Loudness *loudness, int64_t *remaining);

typedef struct {
    int64_t frame;
    bool is_pause; /* long enough that neither side needs to hear the other */
} Cut;

/* The middle of the longest quiet among these frames, with which the loudness begins. */
Cut best_cut(WindowRule rule, Range frames, const Loudness *loudness);
