/* Takes this rank's share of some recordings through a frozen model, in order, with the audio decoded ahead.
 *
 * Short ones go through together, in the packs of model/hidden_states.h. A long one goes in the windows of
 * model/windows.h, each normalised by itself. */
#pragma once

#include "base/meter.h"
#include "data/loader.h"
#include "src/eval/frozen_model.h"

/* The next frames of a recording. */
typedef struct {
    int64_t recording;
    Range frames;
    int64_t total;        /* frames in the whole recording */
    int64_t width;        /* D */
    float *values;        /* [state, frame, D], until the next piece */
    AudioProblem problem; /* if set, there are no values and the recording's earlier pieces are void */
} Piece;

typedef struct Window Window;

typedef struct {
    const FrozenModel *frozen;
    Recordings *recordings;
    Range share;     /* this rank's recordings */
    Window *windows; /* of those, in order */
    int64_t window_count, loaded, handed_over;
    ClipPack pack; /* the latest, whose states are in the model */
    Tensor scores; /* its result, if the model scores choices */
    int64_t packs_done;
    Loader *loader;
    Meter meter;
    int64_t samples_done;
    float *values;
    int64_t capacity;
    float *means; /* [state, D] */
    BadList bad;  /* recordings, in order */
} Sweep;

/* Takes the recordings that are in use. Ranks take consecutive runs. */
Sweep sweep_start(const FrozenModel *frozen, Recordings *recordings, const char *doing);
bool sweep_next(Sweep *sweep, Piece *piece);

/* In place of that: each recording as one piece of one frame, which is the mean of its frames. */
bool sweep_next_mean(Sweep *sweep, Piece *piece);

/* Collective. Warns of the recordings that could not be decoded, and skips them on every rank. Fails if an
 * outage has cut the sweep short. */
bool sweep_finish(Sweep *sweep, Error *error);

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

/* A head's logits for that state, [frames, classes], which the caller frees. `host` is a CPU device. */
static inline float *piece_logits(Device *host, const CtcHead *head, const Piece *piece, int64_t state) {
    return head_logits(host, head, piece_state(piece, state), piece_rows(piece), piece->width);
}
