/* How clips are batched for inference: the shapes, and the queue of a GPU, here on the CPU's fast ops. */
#include "base/alloc.h"
#include "kernels/cpu/cpu.h"
#include "kernels/op_errors.h"
#include "tests/support/queued_model.h"

#include <criterion/criterion.h>
#include <stdlib.h>

enum { WINDOW = 1499, BATCH = 16384 };

static ModelConfig base_config(void) {
    Settings settings;
    settings_default(&settings);
    return settings.model;
}

static void tally_many(LengthTally *tally, int64_t count, int64_t frames) {
    for (int64_t i = 0; i < count; i++)
        tally_length(tally, WINDOW, frames);
}

static PaddedShapes shapes_of(LengthTally *tally) {
    const ModelConfig config = base_config();
    const PaddedShapes shapes =
        padded_shapes(tally, &config, batching_on(&(Device){.compiles_shapes = true}, BATCH));
    free(tally->items);
    return shapes;
}

static int64_t frames_of(BatchShape shape) {
    const ModelConfig config = base_config();
    return frame_count(&config, shape.samples);
}

Test(clip_queue, a_small_job_gets_one_shape_that_it_fills) {
    LengthTally tally = {0};
    tally_many(&tally, 2, 99);
    tally_many(&tally, 1, 400);
    const PaddedShapes shapes = shapes_of(&tally);
    cr_expect(shapes.count == 1 && shapes.items[0].clips == 3 && frames_of(shapes.items[0]) == 400);
    cr_expect_eq(shapes_of(&(LengthTally){0}).count, 1);
}

Test(clip_queue, one_long_recording_does_not_pad_an_hour_of_short_clips) {
    LengthTally tally = {0};
    tally_many(&tally, 1800, 99);
    tally_many(&tally, 1, WINDOW + 1);
    const PaddedShapes shapes = shapes_of(&tally);
    cr_assert_eq(shapes.count, 2);
    cr_expect(frames_of(shapes.items[0]) == 100 && shapes.items[0].clips == BATCH / 100);
    cr_expect(frames_of(shapes.items[1]) == 1500 && shapes.items[1].clips == 2);
}

Test(clip_queue, a_large_job_is_padded_by_at_most_an_eighth) {
    const ModelConfig config = base_config();
    enum { EACH = 1000 };
    LengthTally tally = {0};
    for (int64_t frames = 1; frames <= WINDOW; frames++)
        tally_many(&tally, EACH, frames);
    const PaddedShapes shapes = shapes_of(&tally);
    int64_t sound = 0, padded = 0;
    for (int64_t frames = 1; frames <= WINDOW; frames++) {
        const BatchShape shape = shapes.items[shape_for(&shapes, window_capacity(&config, frames))];
        cr_assert(frames_of(shape) >= frames && shape.clips * frames_of(shape) <= BATCH);
        sound += frames;
        padded += frames_of(shape);
    }
    cr_expect(shapes.count < 20 && 8 * (padded - sound) <= sound, "%ld shapes, %ld of %ld", shapes.count,
              sound, padded);
}

/* ---- The queue ---- */

/* Far more frames than it works ahead. Long clips are so rare that their batches are never full. */
enum { CLIPS = 9000, SHORT = 80, LONG = 150, ONE_LONG_IN = 4000 };

static int64_t frames_of_clip(int64_t number) {
    const RandomStream stream = random_stream((RandomKey){1}, RANDOM_TEST_DATA, 0);
    return number % ONE_LONG_IN == 1 ? LONG : 1 + random_below(stream, number, SHORT);
}

static QueuedModel open_batches(Device *device) {
    const QueuedShape shapes[] = {{40, SHORT / 2}, {20, SHORT}, {3, LONG}};
    return queued_model(device, batch_queue_create, shapes, COUNT_OF(shapes));
}

static ClipQueue *create_packs(Model *model, FrameRequest request, const PaddedShapes *shapes, Error *error) {
    return pack_queue_create(model, request, shapes);
}

static void expect_oldest_is(QueuedModel *batches, QueuedModel *alone, int64_t number) {
    const int64_t frames = frames_of_clip(number);
    cr_assert(queue_noise(alone, number, frames));
    double *found = take_oldest(batches, frames), *expected = take_oldest(alone, frames);
    cr_assert_lt(relative_error(found, expected, queued_values(batches, frames)), 1e-5, "clip %ld", number);
    free(found);
    free(expected);
}

Test(clip_queue, batches_give_what_lone_clips_do_in_their_order_and_hold_only_so_much) {
    Device *device = cpu_open(1, cpu_best_level());
    QueuedModel batches = open_batches(device),
                alone = queued_model(device, create_packs, &(QueuedShape){1, LONG}, 1);
    int64_t most_held = 0;
    for (int64_t added = 0, taken = 0; taken < CLIPS; taken++) {
        while (added < CLIPS && queue_noise(&batches, added, frames_of_clip(added)))
            added++;
        cr_assert(added == CLIPS || batches.queue->is_ready(batches.queue), "a rare shape holds it up");
        most_held = max64(most_held, added - taken);
        expect_oldest_is(&batches, &alone, taken);
    }
    cr_expect(most_held > CLIPS / 2 && most_held < CLIPS, "%ld", most_held);

    for (int64_t number = 0; number < 200; number++) /* some are back, some in flight and some not yet sent */
        cr_assert(queue_noise(&batches, number, frames_of_clip(number)));
    expect_oldest_is(&batches, &alone, 0);
    batches.queue->clear(batches.queue);
    cr_assert(queue_noise(&batches, 7, frames_of_clip(7)));
    expect_oldest_is(&batches, &alone, 7);
    queued_model_destroy(&batches);
    queued_model_destroy(&alone);
    device_close(device);
}
