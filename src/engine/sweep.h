/* Inference: takes recordings through a model, in order, with the audio decoded ahead.
 *
 * Short ones go through together, as clip_queue.h says. A long one goes in the windows of
 * windows.h, each normalised by itself. */
#pragma once

#include "base/meter.h"
#include "data/loader.h"
#include "src/engine/parts.h"

/* The next frames of a recording. If that is cut at pauses, they may leave a gap, and each part ends with a
 * piece that has all its frames and their loudness, and no values. */
typedef struct {
    int64_t recording;
    Range frames;
    int64_t total;        /* frames in the whole recording */
    int64_t width;        /* of a state */
    float *values;        /* [state, frame, width], until the next piece */
    AudioProblem problem; /* if set, there are no values and the recording's earlier pieces are void */
    int64_t part;         /* among those of the sweep */
    bool follows_pause;   /* or the recording's start */
    bool ends_stretch;    /* a pause or the end of the part follows */
    Loudness *loudness;   /* until the next piece */
} Piece;

typedef struct Load Load;
typedef struct QueuedPiece QueuedPiece;

typedef struct {
    Inference inference;
    const Recordings *sources;
    Range share; /* the recordings that it takes, if it has one source */
    Parts parts;
    Load *loads; /* of those, in order */
    int64_t load_count, loads_taken;
    Loader *loader;

    Load *in_hand;     /* not all of whose windows are in the queue yet; or NULL */
    const float *wave; /* of its next window */
    int64_t windows_taken;

    struct {
        QueuedPiece *items;
        int64_t count, capacity;
    } pieces; /* of the clips in the queue, after some that have been handed over */
    int64_t handed_over;

    Meter meter;
    int64_t samples_done;
    float *values;
    int64_t capacity;
    float *means;                /* [state, width] */
    const Part *failed, *warned; /* the latest with a problem, and the latest with damage; or NULL */
    BadList bad;                 /* recordings, in order */
} Sweep;

/* Takes the recordings that are in use, and shows its progress. Ranks take consecutive runs. */
Sweep sweep_start(const Inference *inference, const Recordings *recordings, const char *doing);
bool sweep_next(Sweep *sweep, Piece *piece);

/* In place of that: each recording as one piece of one frame, which is the mean of its frames. */
bool sweep_next_mean(Sweep *sweep, Piece *piece);

/* Collective. Warns of the recordings that could not be decoded, and skips them on every rank. Fails if an
 * outage has cut the sweep short. */
bool sweep_finish(Sweep *sweep, Recordings *recordings, Error *error);

/* In place of the start and the finish: on this rank and in silence. The second takes the parts over. */
Sweep sweep_alone(const Inference *inference, const Recordings *recordings, Range share);
Sweep sweep_parts(const Inference *inference, const Recordings *sources, Parts parts);
void sweep_free(Sweep *sweep);

/* Of a sweep that does not cut at pauses. */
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
