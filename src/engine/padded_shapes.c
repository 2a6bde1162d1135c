#include "src/engine/padded_shapes.h"

#include "base/alloc.h"
#include "kernels/gpu_limits.h"

enum { SOUND_TO_PADDING = 8 }; /* less padding than this is not worth a shape, however long the job */

/* While cuDNN compiles, a GPU could compute most of an hour. Without it, a shape costs one short batch. */
Batching batching_on(const Device *device, int64_t batch_frames) {
    return (Batching){batch_frames, device->compiles_shapes ? 1 << 17 : 1 << 11};
}

void tally_length(LengthTally *tally, int64_t window_frames, int64_t frames) {
    while (tally->count < min64(frames, window_frames))
        APPEND(tally, 0);
    if (frames > window_frames)
        tally->long_frames += frames;
    else if (frames > 0)
        tally->items[frames - 1]++;
}

/* Windows are not known before the audio is read. Those that end in a pause have from a third of the longest
 * to all of it, and the others overlap by a third, so on average each takes a recording on by two thirds. */
static int64_t clips_of_length(const LengthTally *tally, int64_t frames) {
    const int64_t windows = ceil_div(3 * tally->long_frames, 2 * tally->count),
                  lengths = tally->count - tally->count / 3, below_longest = tally->count - frames;
    const int64_t share =
        below_longest < lengths ? ceil_div(windows - min64(below_longest, windows), lengths) : 0;
    return tally->items[frames - 1] + share;
}

/* Clips that share a shape. */
typedef struct {
    int64_t clips, longest, sound; /* the last is all their frames, without padding */
} LengthClass;

static BatchShape shape_of(LengthClass alike, const ModelConfig *config, int64_t batch_frames) {
    enum { FRAME_MULTIPLE = 4 }; /* so that attention's scores have rows of whole vectors */
    const int64_t frames = round_up(max64(alike.longest, 1), FRAME_MULTIPLE),
                  clips = max64(min64(min64(batch_frames / frames, alike.clips), MOST_FUSED_CLIPS), 1);
    return (BatchShape){clips, window_capacity(config, frames), .is_padded = true, .most_clips = clips};
}

PaddedShapes padded_shapes(const LengthTally *tally, const ModelConfig *config, Batching batching) {
    PaddedShapes shapes = {0};
    LengthClass alike = {0};
    for (int64_t frames = 1; frames <= tally->count; frames++) {
        const int64_t clips = clips_of_length(tally, frames), padding = alike.clips * frames - alike.sound;
        if (clips == 0)
            continue;
        if (padding > max64(batching.shape_frames, alike.sound / SOUND_TO_PADDING) &&
            shapes.count + 1 < MOST_PADDED_SHAPES) {
            shapes.items[shapes.count++] = shape_of(alike, config, batching.batch_frames);
            alike = (LengthClass){0};
        }
        alike = (LengthClass){alike.clips + clips, frames, alike.sound + clips * frames};
    }
    shapes.items[shapes.count++] = shape_of(alike, config, batching.batch_frames);
    return shapes;
}

int64_t shape_for(const PaddedShapes *shapes, int64_t samples) {
    REQUIRE(samples <= longest_shape(shapes).samples);
    int64_t number = 0;
    while (shapes->items[number].samples < samples)
        number++;
    return number;
}
