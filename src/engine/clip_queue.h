/* Takes clips through a model several at a time, and gives their results in the order in which they came.
 *
 * A CPU lays a few clips end to end, with no padding (pack_queue.c). A GPU sorts many by length into padded
 * batches, and computes while the caller loads more and reads the results (batch_queue.c). */
#pragma once

#include "model/frame_values.h"
#include "src/engine/padded_shapes.h"

typedef struct ClipQueue ClipQueue;
struct ClipQueue {
    /* Copies the wave. False if there is no room, which there always is in an empty queue. */
    bool (*add)(ClipQueue *queue, const float *wave, int64_t samples);

    /* Whether there is a clip, and the oldest has been computed. */
    bool (*is_ready)(const ClipQueue *queue);

    /* Some frames of the oldest clip, to values[planes, frames, width]. It computes them if need be. */
    void (*read)(ClipQueue *queue, Range frames, float *values);
    void (*drop)(ClipQueue *queue);

    /* Drops all clips. The weights may then change. */
    void (*clear)(ClipQueue *queue);
    void (*destroy)(ClipQueue *queue);

    int64_t planes, width;

    /* Then it should be kept full, and a clip's bits do not depend on the others. Otherwise, fill it only
     * when it is empty. */
    bool works_ahead;
};

/* These plan the model for clips that fit the shapes, so they come before model_allocate(). */
ClipQueue *pack_queue_create(Model *model, FrameRequest request, const PaddedShapes *shapes);
ClipQueue *batch_queue_create(Model *model, FrameRequest request, const PaddedShapes *shapes, Error *error);

/* The one that suits the model's device, or NULL. */
static inline ClipQueue *clip_queue_create(Model *model, FrameRequest request, const PaddedShapes *shapes,
                                           Error *error) {
    return model->device->is_host ? pack_queue_create(model, request, shapes)
                                  : batch_queue_create(model, request, shapes, error);
}

static inline void clip_queue_destroy(ClipQueue *queue) {
    if (queue)
        queue->destroy(queue);
}

/* In batches that keep a GPU busy, as far as its memory allows. The model is not yet allocated. */
Batching fitting_batching(Model *model, FrameRequest request);
