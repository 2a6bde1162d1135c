/* Inference: takes recordings through a model, in order, with the audio decoded ahead.
 *
 * Short ones go through together, in the packs of model/hidden_states.h. A long one goes in overlapping
 * windows, each normalised by itself. Each frame is kept from one window, in which it has a sixth of the
 * window on either side. */
#pragma once

#include "base/meter.h"
#include "data/loader.h"
#include "model/hidden_states.h"

/* A model that has been planned for it, and what is wanted of that. */
typedef struct {
    Model *model;
    bool normalize;
    int64_t window_frames; /* the most that go through at once */
    int64_t workers;
    Range states;
    bool scores_frames; /* in place of hidden states, the one state is the head's score_frames() */
    int64_t width;      /* of a state */
} Inference;

/* The next frames of a recording. */
typedef struct {
    int64_t recording;
    Range frames;
    int64_t total;        /* frames in the whole recording */
    int64_t width;        /* of a state */
    float *values;        /* [state, frame, width], until the next piece */
    AudioProblem problem; /* if set, there are no values and the recording's earlier pieces are void */
} Piece;

typedef struct Window Window;

typedef struct {
    Inference inference;
    const Recordings *recordings;
    Range share;     /* the recordings that it takes */
    Window *windows; /* of those, in order */
    int64_t window_count, loaded, handed_over;
    ClipPack pack; /* the latest, whose states are in the model */
    Tensor scores; /* its result, if the head scores the frames */
    int64_t packs_done;
    Loader *loader;
    Meter meter;
    int64_t samples_done;
    float *values;
    int64_t capacity;
    float *means;        /* [state, width] */
    int64_t named_up_to; /* the damaged recordings before this one have been warned of */
    BadList bad;         /* recordings, in order */
} Sweep;

/* Takes the recordings that are in use, and shows its progress. Ranks take consecutive runs. */
Sweep sweep_start(const Inference *inference, const Recordings *recordings, const char *doing);
bool sweep_next(Sweep *sweep, Piece *piece);

/* In place of that: each recording as one piece of one frame, which is the mean of its frames. */
bool sweep_next_mean(Sweep *sweep, Piece *piece);

/* Collective. Warns of the recordings that could not be decoded, and skips them on every rank. Fails if an
 * outage has cut the sweep short. */
bool sweep_finish(Sweep *sweep, Recordings *recordings, Error *error);

/* In place of the start and the finish: these recordings, on this rank and in silence. */
Sweep sweep_alone(const Inference *inference, const Recordings *recordings, Range share);
void sweep_free(Sweep *sweep);

static inline bool is_last_piece(const Piece *piece) {
    return piece->frames.end == piece->total;
}

static inline int64_t piece_rows(const Piece *piece) {
    return piece->frames.end - piece->frames.begin;
}

/* `state` counts from the first that is wanted. */
static inline float *piece_state(const Piece *piece, int64_t state) {
    return piece->values + state * piece_rows(piece) * piece->width;
}
