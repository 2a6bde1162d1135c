/* A toy network with a queue that gives both of its hidden states. Its weights are the same on any device. */
#pragma once

#include "src/engine/clip_queue.h"
#include "src/settings/settings.h"

typedef struct {
    Model *model;
    ClipQueue *queue;
} QueuedModel;

typedef struct {
    int64_t clips, frames;
} QueuedShape;

typedef ClipQueue *CreateQueue(Model *model, FrameRequest request, const PaddedShapes *shapes, Error *error);

QueuedModel queued_model(Device *device, CreateQueue *create, const QueuedShape *shapes, int64_t count);
void queued_model_destroy(QueuedModel *queued);

/* Each number is another clip. False if the queue is full. */
bool queue_noise(QueuedModel *queued, int64_t number, int64_t frames);

/* Reads it in two parts, and drops it. The caller frees the values. */
double *take_oldest(QueuedModel *queued, int64_t frames);

static inline int64_t queued_values(const QueuedModel *queued, int64_t frames) {
    return queued->queue->planes * frames * queued->queue->width;
}

/* Clips of several lengths, in batches of two shapes and then each alone. Closes the device. */
void expect_bits_whatever_the_batch(Device *device);
