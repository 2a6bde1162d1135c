/* Several clips go through in one pass, each as a batch of its own, so none is padded or affects another. The
 * device's memory is the host's, so it reads the waves where they are. */
#include "src/engine/clip_queue.h"

#include "base/alloc.h"

#include <stdlib.h>

enum {
    PACKED_FRAMES = 1024, /* enough rows to repay reading the weights */
    CLIP_ALIGNMENT = 64,  /* in samples */
};

/* Where a clip has its samples and its frames among those of the pack. */
typedef struct {
    Range samples, rows;
} PackedClip;

typedef struct {
    ClipQueue queue;
    Model *model;
    FrameRequest request;
    float *wave;
    int64_t wave_capacity;
    PackedClip *items;
    int64_t count, capacity, dropped;
    FrameValues values; /* of the pack, once it has been computed */
    bool same_weights;
} PackQueue;

static PackedClip next_place(const PackQueue *pack, int64_t samples) {
    const PackedClip last = pack->count > 0 ? pack->items[pack->count - 1] : (PackedClip){0};
    const int64_t start = round_up(last.samples.end, CLIP_ALIGNMENT);
    return (PackedClip){{start, start + samples},
                        {last.rows.end, last.rows.end + frame_count(&pack->model->config, samples)}};
}

static bool is_ready(const ClipQueue *queue) {
    return ((const PackQueue *)queue)->values.count > 0;
}

/* A pack holds one clip of any length. Samples are counted too, since a clip has more of them than its frames
 * stand for. */
static bool add_clip(ClipQueue *queue, const float *wave, int64_t samples) {
    PackQueue *pack = (PackQueue *)queue;
    const PackedClip place = next_place(pack, samples);
    if (pack->count > 0 && (is_ready(queue) || place.rows.end > PACKED_FRAMES ||
                            place.samples.end > samples_for_frames(&pack->model->config, PACKED_FRAMES)))
        return false;
    APPEND(pack, place);
    RESERVE(pack->wave, pack->wave_capacity, place.samples.end);
    memcpy(pack->wave + place.samples.begin, wave, (size_t)samples * sizeof *wave);
    return true;
}

/* The caller frees them. */
static Batches batches_of(const PackQueue *pack, Tensor wave) {
    const Batches batches = {NEW(Batch, pack->count), pack->count};
    for (int64_t i = 0; i < pack->count; i++) {
        const Range samples = pack->items[i].samples;
        const int64_t length = samples.end - samples.begin;
        batches.items[i].wave = tensor_view(wave, samples.begin, 1, length, length);
    }
    return batches;
}

static void read_frames(ClipQueue *queue, Range frames, float *values) {
    PackQueue *pack = (PackQueue *)queue;
    if (!is_ready(queue)) {
        const Batches batches = batches_of(pack, tensor_at(pack->wave, TYPE_F32, 1, pack->wave_capacity));
        pack->values = compute_frame_values(pack->model, batches, pack->request, pack->same_weights);
        pack->same_weights = true;
        free(batches.items);
    }
    const int64_t first = pack->items[pack->dropped].rows.begin + frames.begin,
                  rows = frames.end - frames.begin;
    for (int64_t plane = 0; plane < queue->planes; plane++)
        tensor_read(pack->model->device, values + plane * rows * queue->width,
                    tensor_rows(pack->values.planes[plane], first, rows));
}

static void empty_pack(PackQueue *pack) {
    pack->count = pack->dropped = pack->values.count = 0;
}

static void drop_clip(ClipQueue *queue) {
    PackQueue *pack = (PackQueue *)queue;
    if (++pack->dropped == pack->count)
        empty_pack(pack);
}

static void clear_queue(ClipQueue *queue) {
    PackQueue *pack = (PackQueue *)queue;
    empty_pack(pack);
    pack->same_weights = false;
}

static void destroy_queue(ClipQueue *queue) {
    PackQueue *pack = (PackQueue *)queue;
    free(pack->wave);
    free(pack->items);
    free(pack);
}

/* No pack needs more memory than one that is overfull of the longest clips. */
static FrameValues plan_largest_pack(PackQueue *pack, int64_t samples) {
    PackedClip last = {0};
    while (last.rows.end < PACKED_FRAMES ||
           last.samples.end < samples_for_frames(&pack->model->config, PACKED_FRAMES)) {
        last = next_place(pack, samples);
        APPEND(pack, last);
    }
    const Batches batches = batches_of(pack, tensor_placeholder(TYPE_F32, 1, last.samples.end));
    const FrameValues values = plan_frame_values(pack->model, batches, pack->request);
    free(batches.items);
    empty_pack(pack);
    return values;
}

ClipQueue *pack_queue_create(Model *model, FrameRequest request, const PaddedShapes *shapes) {
    REQUIRE(model->device->is_host);
    PackQueue *pack = NEW(PackQueue, 1);
    *pack = (PackQueue){.model = model, .request = request};
    const FrameValues values = plan_largest_pack(pack, longest_shape(shapes).samples);
    pack->queue = (ClipQueue){add_clip,    is_ready,      read_frames,  drop_clip,
                              clear_queue, destroy_queue, values.count, values.planes[0].cols};
    return &pack->queue;
}
