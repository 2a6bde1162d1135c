/* fairseq's span masks. They are drawn on the host, so that a batch's shapes are known without asking the
 * device. */
#pragma once

#include "base/random.h"

/* The fewest frames in a clip in which two can be masked and one left. */
enum { MIN_MASKABLE_FRAMES = 3 };

typedef struct {
    double probability;
    int64_t span;
    int64_t frame_samples, hop; /* the samples under one frame, and from one frame to the next */
    double channel_probability; /* these three are only for whole clips */
    int64_t channel_span, channels;
} MaskRule;

static inline int64_t frames_in(MaskRule rule, int64_t samples) {
    return (samples - rule.frame_samples) / rule.hop + 1;
}

/* Fills mask[clips·frames] with ones and zeros. Returns how many ones a clip has: the same for all. */
int64_t draw_masks(MaskRule rule, int64_t clips, int64_t frames, RandomKey key, uint8_t *mask);

/* The most that draw_masks() can return. */
int64_t most_masked(MaskRule rule, int64_t frames);

/* For one whole clip, whatever else is in its batch: fills time_mask[frames] and channel_mask[channels]. A
 * probability of 0 masks nothing. */
void draw_clip_masks(MaskRule rule, int64_t frames, RandomKey key, int64_t row, uint8_t *time_mask,
                     uint8_t *channel_mask);
