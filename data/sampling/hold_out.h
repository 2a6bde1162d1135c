/* Which audio to hold out for validation. It goes by the lowest identities, so it depends on neither the seed
 * nor the order of a list. The corpora share `max_samples` evenly, and one of two clips gives at least one.
 */
#pragma once

#include "data/sampling/clips.h"

/* Free both. */
typedef struct {
    ClipList files; /* a clip of each file that is held out whole */
    ClipList clips; /* from the corpora that have too few files for that */
} HoldOut;

/* About `fraction` of each corpus. */
HoldOut choose_hold_out(const ClipList *clips, double fraction, int64_t max_samples);

/* The same, as if every corpus had too few files. */
HoldOut choose_single_clips(const ClipList *clips, double fraction, int64_t max_samples);
