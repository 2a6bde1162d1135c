/* Each shape has one open batch, which is sent off when it is full, or when its oldest clip will soon be
 * read. Results wait on the host for their turn. */
#include "src/engine/clip_queue.h"

#include "base/alloc.h"
#include "base/bf16.h"
#include "data/collation.h"
#include "src/corpus/corpus.h"
#include "src/engine/downloads.h"
#include "src/engine/feeder.h"

#include <stdlib.h>

enum {
    BATCH_FRAMES = 1 << 14, /* five and a half minutes */
    FRAMES_AHEAD = 16 * BATCH_FRAMES,
    BYTES_AHEAD = 256 << 20, /* of results */
    FEWEST_BATCHES_AHEAD = 4,
};

typedef struct {
    int64_t frames;
    int64_t frames_before; /* of all the clips that came earlier */
    char *values;          /* [planes, frames, width], once they are back */
} QueuedClip;

/* What is kept of a batch while it is computed. */
typedef struct {
    int64_t *clips; /* their numbers */
    int64_t rows, pitch, capacity;
} SentBatch;

typedef struct {
    ClipQueue queue;
    Model *model;
    FrameRequest request;
    DataType type; /* of the results */
    bool same_weights;

    PaddedShapes shapes;
    HostBatch open[MOST_PADDED_SHAPES];
    SentBatch sent[PASSES_IN_FLIGHT];
    Feeder feeder;
    Downloads downloads;

    QueuedClip *items;
    int64_t count, capacity;
    int64_t first, oldest; /* the numbers of items[0], and of the first that has not been dropped */
    int64_t frames_added, frames_ahead;
} BatchQueue;

static QueuedClip *clip_numbered(const BatchQueue *batches, int64_t number) {
    return &batches->items[number - batches->first];
}

static int64_t row_bytes(const BatchQueue *batches) {
    return batches->queue.width * type_size(batches->type);
}

static int64_t frames_ahead(FrameValues values) {
    const Tensor plane = values.planes[0];
    return min64(FRAMES_AHEAD, BYTES_AHEAD / (values.count * plane.cols * type_size(plane.type)));
}

/* ---- Batches ---- */

static void receive_batch(BatchQueue *batches) {
    const SentBatch *sent = &batches->sent[batches->downloads.taken % PASSES_IN_FLIGHT];
    const char *results = downloads_take(&batches->downloads);
    for (int64_t row = 0; row < sent->rows; row++) {
        QueuedClip *clip = clip_numbered(batches, sent->clips[row]);
        const int64_t bytes = clip->frames * row_bytes(batches);
        clip->values = NEW(char, batches->queue.planes *bytes);
        for (int64_t plane = 0; plane < batches->queue.planes; plane++)
            memcpy(clip->values + plane * bytes,
                   results + (plane * sent->rows + row) * sent->pitch * row_bytes(batches), (size_t)bytes);
    }
}

static void send_batch(BatchQueue *batches, HostBatch *batch) {
    if (passes_in_flight(&batches->downloads) == PASSES_IN_FLIGHT)
        receive_batch(batches);
    SentBatch *sent = &batches->sent[batches->downloads.started % PASSES_IN_FLIGHT];
    RESERVE(sent->clips, sent->capacity, batch->rows);
    memcpy(sent->clips, batch->clips, (size_t)batch->rows * sizeof *sent->clips);
    sent->rows = batch->rows;
    sent->pitch = batch->frames;
    feeder_send(&batches->feeder, batch);
    const FrameValues values = compute_frame_values(batches->model, feeder_receive(&batches->feeder),
                                                    batches->request, batches->same_weights);
    downloads_start(&batches->downloads, values.planes, values.count);
    batches->same_weights = true;
    batch->rows = 0;
}

/* Those that are full, or have a clip that came at least so many frames ago. */
static void send_due_batches(BatchQueue *batches, int64_t age) {
    for (HostBatch *batch = batches->open; batch < batches->open + batches->shapes.count; batch++)
        if (batch->rows > 0 &&
            (is_full_batch(batch) ||
             batches->frames_added - clip_numbered(batches, batch->clips[0])->frames_before >= age))
            send_batch(batches, batch);
}

/* It is short at first, so that results and the measure of progress never lag by much of the work done. */
static int64_t longest_wait(const BatchQueue *batches) {
    return min64(max64(batches->frames_added / 4, BATCH_FRAMES), batches->frames_ahead / 2);
}

/* ---- The queue ---- */

static bool add_clip(ClipQueue *queue, const float *wave, int64_t samples) {
    BatchQueue *batches = (BatchQueue *)queue;
    const ModelConfig *config = &batches->model->config;
    const int64_t number = batches->first + batches->count, frames = frame_count(config, samples);
    if (batches->count > 0 &&
        batches->frames_added - clip_numbered(batches, batches->oldest)->frames_before >=
            batches->frames_ahead)
        return false;
    APPEND(batches, (QueuedClip){frames, batches->frames_added});
    batches->frames_added += frames;

    const int64_t shape = shape_for(&batches->shapes, samples);
    HostBatch *batch = &batches->open[shape];
    if (batch->rows == 0)
        start_collating(batch, mask_rule(config), batches->shapes.items[shape].clips,
                        batches->shapes.items[shape].samples, 0);
    batch->clips[batch->rows] = number;
    collate_wave(batch, wave, samples);
    send_due_batches(batches, longest_wait(batches));
    return true;
}

static bool is_ready(const ClipQueue *queue) {
    const BatchQueue *batches = (const BatchQueue *)queue;
    return batches->count > 0 && clip_numbered(batches, batches->oldest)->values;
}

static bool is_in_open_batch(const BatchQueue *batches) {
    for (const HostBatch *batch = batches->open; batch < batches->open + batches->shapes.count; batch++)
        if (batch->rows > 0 && batch->clips[0] == batches->oldest)
            return true;
    return false;
}

/* If it has not even been sent, the caller has no more clips. */
static QueuedClip *await_oldest(BatchQueue *batches) {
    QueuedClip *clip = clip_numbered(batches, batches->oldest);
    if (is_in_open_batch(batches))
        send_due_batches(batches, 0);
    while (!clip->values)
        receive_batch(batches);
    return clip;
}

static void read_frames(ClipQueue *queue, Range frames, float *values) {
    BatchQueue *batches = (BatchQueue *)queue;
    const QueuedClip *clip = await_oldest(batches);
    const int64_t count = (frames.end - frames.begin) * queue->width;
    for (int64_t plane = 0; plane < queue->planes; plane++, values += count) {
        const void *stored = clip->values + (plane * clip->frames + frames.begin) * row_bytes(batches);
        if (batches->type == TYPE_F32)
            memcpy(values, stored, (size_t)count * sizeof *values);
        else
            for (int64_t i = 0; i < count; i++)
                values[i] = float_from_bf16(((const uint16_t *)stored)[i]);
    }
}

static void drop_clip(ClipQueue *queue) {
    BatchQueue *batches = (BatchQueue *)queue;
    free(await_oldest(batches)->values);
    const int64_t dropped = ++batches->oldest - batches->first;
    if (2 * dropped < batches->count)
        return;
    batches->count -= dropped;
    batches->first = batches->oldest;
    memmove(batches->items, batches->items + dropped, (size_t)batches->count * sizeof *batches->items);
}

static void clear_queue(ClipQueue *queue) {
    BatchQueue *batches = (BatchQueue *)queue;
    while (passes_in_flight(&batches->downloads) > 0)
        downloads_take(&batches->downloads);
    for (int64_t i = 0; i < batches->shapes.count; i++)
        batches->open[i].rows = 0;
    for (int64_t i = batches->oldest - batches->first; i < batches->count; i++)
        free(batches->items[i].values);
    batches->count = batches->first = batches->oldest = batches->frames_added = 0;
    batches->same_weights = false;
}

static void destroy_queue(ClipQueue *queue) {
    BatchQueue *batches = (BatchQueue *)queue;
    clear_queue(queue);
    feeder_destroy(&batches->feeder);
    downloads_destroy(&batches->downloads);
    for (int64_t i = 0; i < batches->shapes.count; i++)
        host_batch_free(&batches->open[i]);
    for (int i = 0; i < PASSES_IN_FLIGHT; i++)
        free(batches->sent[i].clips);
    free(batches->items);
    free(batches);
}

/* ---- Planning ---- */

static FrameValues plan_shape(Model *model, BatchShape shape, FrameRequest request) {
    shape.masked = shape.labels = 0;
    Batch batch = lay_out_batch(&(Layout){0}, shape, &model->config);
    return plan_frame_values(model, (Batches){&batch, 1}, request);
}

ClipQueue *batch_queue_create(Model *model, FrameRequest request, const PaddedShapes *shapes, Error *error) {
    REQUIRE(shapes->count > 0);
    FrameValues values = {0};
    FeederSize size = {0};
    int64_t result_bytes = 0;
    for (const BatchShape *shape = shapes->items; shape < shapes->items + shapes->count; shape++) {
        values = plan_shape(model, *shape, request);
        size = feeder_size(size, *shape, &model->config);
        result_bytes = max64(result_bytes, values.count * tensor_bytes(values.planes[0]));
    }
    BatchQueue *batches = NEW(BatchQueue, 1);
    *batches = (BatchQueue){.queue = {add_clip, is_ready, read_frames, drop_clip, clear_queue, destroy_queue,
                                      values.count, values.planes[0].cols, .works_ahead = true},
                            .model = model,
                            .request = request,
                            .type = values.planes[0].type,
                            .shapes = *shapes,
                            .frames_ahead = frames_ahead(values)};
    if (feeder_create(&batches->feeder, model, size, PASSES_IN_FLIGHT, error) &&
        downloads_create(&batches->downloads, model->device, result_bytes, error))
        return &batches->queue;
    destroy_queue(&batches->queue);
    return NULL;
}

/* Only the arena hears of the trials, since cuDNN would compile for each. Half of the room is left for the
 * ops' scratch and for the libraries. */
Batching fitting_batching(Model *model, FrameRequest request) {
    enum { TRIAL_CLIP_FRAMES = 256 };
    Device *device = model->device;
    const Parameters *parameters = &model->parameters;
    const int64_t room = (device->runtime.available_memory(device) / max64(device->sharing_ranks, 1) -
                          tensor_bytes(parameters->master) - tensor_bytes(parameters->rounded)) /
                         2;
    const OpTable plans = device->plans;
    const int64_t planned_before = model->arena.peak;
    device->plans = (OpTable){0};
    int64_t clips = BATCH_FRAMES / TRIAL_CLIP_FRAMES;
    for (; clips > 1; clips /= 2) {
        const BatchShape shape = {clips, samples_for_frames(&model->config, TRIAL_CLIP_FRAMES),
                                  .is_padded = true, .most_clips = clips};
        model->arena.peak = 0;
        const FrameValues values = plan_shape(model, shape, request);
        if (model->arena.peak <= room &&
            FEWEST_BATCHES_AHEAD * clips * TRIAL_CLIP_FRAMES <= frames_ahead(values))
            break;
    }
    device->plans = plans;
    model->arena.peak = planned_before;
    return batching_on(device, clips * TRIAL_CLIP_FRAMES);
}
