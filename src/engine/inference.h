/* A model that has been planned for inference, and what is wanted of it. */
#pragma once

#include "model/hidden_states.h"
#include "src/engine/windows.h"

typedef struct {
    Model *model;
    bool normalize;
    int64_t window_frames; /* the most that go through at once */
    int64_t workers;
    Range states;
    bool scores_frames;  /* in place of hidden states, the one state is the head's score_frames() */
    int64_t width;       /* of a state */
    bool cuts_at_pauses; /* and leaves the long ones out */
    bool bridges_damage; /* also in a recording with a label */
} Inference;

/* The samples from one frame to the next. */
static inline int64_t frame_stride(const ModelConfig *config) {
    return samples_for_frames(config, 2) - samples_for_frames(config, 1);
}

static inline WindowRule window_rule(const Inference *inference) {
    return (WindowRule){inference->window_frames,
                        (double)frame_stride(&inference->model->config) / SAMPLE_RATE};
}
