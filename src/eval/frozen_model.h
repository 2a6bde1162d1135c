/* A model on its device, for the commands that turn recordings into hidden states or its head's scores. */
#pragma once

#include "src/corpus/corpus.h"
#include "src/engine/hardware.h"
#include "src/engine/sweep.h"
#include "src/eval/request.h"
#include "src/store/pretrained.h"

typedef struct {
    Pretrained source;
    FrameRequest wanted;
    Inference inference; /* its model and its queue are there once it is loaded */
    LengthTally lengths; /* of the recordings to come */
    Hardware hardware;
    uint64_t
        key; /* once it is loaded, for a job that writes files: a hash of it and of how it is used; else 0 */
} FrozenModel;

/* Opening and loading are collective. Opening is quick, so that bad input is found before the weights are
 * read. It takes --layer, or else the last state. Close it either way. */
bool frozen_open(FrozenModel *frozen, const Request *request, Error *error);

/* Reads the weights, and makes room for the recordings that it has been told to expect. */
bool frozen_load(FrozenModel *frozen, Error *error);
void frozen_expect(FrozenModel *frozen, const Recordings *recordings);

/* Collective. Opens whole recordings, and expects them. */
bool frozen_open_corpus(FrozenModel *frozen, Corpus *corpus, const char *sources, LabelRequest labels,
                        const Request *request, Error *error);

void frozen_close(FrozenModel *frozen);

/* Allocates a planned model and gives it the source's weights. */
bool load_weights(Model *model, const Pretrained *source, Error *error);

/* Replaces the weights with those that training would start from. */
bool draw_weights(Model *model, Error *error);

static inline int64_t state_count(const FrozenModel *frozen) {
    return frozen->inference.queue->planes;
}

static inline int64_t state_width(const FrozenModel *frozen) {
    return frozen->inference.queue->width;
}

/* The samples of one frame. */
static inline int64_t shortest_input(const FrozenModel *frozen) {
    return samples_for_frames(&frozen->source.config, 1);
}

static inline int64_t frames_of(const FrozenModel *frozen, const Recordings *recordings, int64_t index) {
    return frame_count(&frozen->source.config, recordings->lengths[index]);
}

/* Collective. pretrained_open(), with the same weights on every rank. */
bool open_on_all_ranks(const char *path, Pretrained *source, Error *error);
