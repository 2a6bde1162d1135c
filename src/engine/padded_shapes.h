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

typedef struct {
    int64_t batch_frames; /* the most of a batch with its padding, unless one clip has more */
    int64_t shape_frames; /* of padding, that take as long as a new shape does */
} Batching;

Batching batching_on(const Device *device, int64_t batch_frames);
PaddedShapes padded_shapes(const LengthTally *tally, const ModelConfig *config, Batching batching);

/* The number of the one that a clip goes in. */
int64_t shape_for(const PaddedShapes *shapes, int64_t samples);

static inline BatchShape longest_shape(const PaddedShapes *shapes) {
    return shapes->items[shapes->count - 1];
}
