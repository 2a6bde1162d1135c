/* The few shapes of batch in which clips go through a GPU for inference. A clip is padded to the shortest
 * that holds it. They follow from all the lengths of a job, so neither ranks nor a resume change them. */
#pragma once

#include "model/batch_layout.h"

/* Start from {0}; free `items` when done. */
typedef struct {
    int64_t *items; /* how many clips have 1, 2, 3 … frames, up to the longest clip or window */
    int64_t count, capacity;
    int64_t long_frames; /* of all recordings that go in several windows */
} LengthTally;

void tally_length(LengthTally *tally, int64_t window_frames, int64_t frames);

enum { MOST_PADDED_SHAPES = 32 };

/* From short to long. There is at least one. */
typedef struct {
    BatchShape items[MOST_PADDED_SHAPES];
    int64_t count;
} PaddedShapes;

/* A batch has up to `batch_frames` with its padding, or else one clip. */
PaddedShapes padded_shapes(const LengthTally *tally, const ModelConfig *config, int64_t batch_frames);

/* The number of the one that a clip goes in. */
int64_t shape_for(const PaddedShapes *shapes, int64_t samples);

static inline BatchShape longest_shape(const PaddedShapes *shapes) {
    return shapes->items[shapes->count - 1];
}
