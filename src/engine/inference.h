/* How recordings go through a model. */
#pragma once

#include "src/engine/clip_queue.h"
#include "src/engine/windows.h"

typedef struct {
    Model *model;
    ClipQueue *queue; /* for which the model has been planned */
    bool normalize;
    int64_t window_frames; /* the most of a recording that go through at once */
    int64_t workers;
    bool cuts_at_pauses; /* and leaves the long ones out */
    bool bridges_damage; /* also in a recording with a label */
} Inference;

static inline WindowRule window_rule(const Inference *inference) {
    return (WindowRule){inference->window_frames,
                        (double)frame_stride(&inference->model->config) / SAMPLE_RATE};
}
