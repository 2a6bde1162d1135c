#include "tests/support/queued_model.h"

#include "base/alloc.h"
#include "kernels/op_errors.h"
#include "src/selftest/cases.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static const Case TOY = {
    "toy", "model.encoder_layers=1 model.conv_dim=8 model.conv_kernel=10,3 model.conv_stride=5,2 "
           "model.encoder_embed_dim=16 model.encoder_ffn_embed_dim=8 model.encoder_attention_heads=2 "
           "model.conv_pos=4 model.conv_pos_groups=2 objective.final_dim=8 objective.latent_vars=4"};

QueuedModel queued_model(Device *device, CreateQueue *create, const QueuedShape *shapes, int64_t count) {
    Settings settings;
    case_settings(&TOY, device, &settings);
    PaddedShapes padded = {.count = count};
    for (int64_t i = 0; i < count; i++)
        padded.items[i] = (BatchShape){shapes[i].clips, window_capacity(&settings.model, shapes[i].frames),
                                       .is_padded = true, .most_clips = shapes[i].clips};
    Model *model = model_create(&settings.model, device);
    Error error;
    ClipQueue *queue =
        create(model, (FrameRequest){HIDDEN_STATES, all_states(&model->config)}, &padded, &error);
    cr_assert(queue && model_allocate(model, &error), "%s", error.message);
    float *flat = NEW(float, model->parameters.length);
    random_fill_uniform(flat, model->parameters.length, random_stream((RandomKey){2}, RANDOM_TEST_DATA, 0),
                        -0.7f, 0.7f);
    parameters_upload(&model->parameters, device, flat);
    free(flat);
    return (QueuedModel){model, queue};
}

void queued_model_destroy(QueuedModel *queued) {
    clip_queue_destroy(queued->queue);
    model_destroy(queued->model);
}

/* It has a few more samples than its frames need. */
bool queue_noise(QueuedModel *queued, int64_t number, int64_t frames) {
    const ModelConfig *config = &queued->model->config;
    const int64_t samples = samples_for_frames(config, frames) + number % frame_stride(config);
    float *wave = NEW(float, samples);
    random_fill_uniform(wave, samples, random_stream((RandomKey){3, number}, RANDOM_TEST_DATA, 0), -1, 1);
    const bool has_room = queued->queue->add(queued->queue, wave, samples);
    free(wave);
    return has_room;
}

double *take_oldest(QueuedModel *queued, int64_t frames) {
    ClipQueue *queue = queued->queue;
    const int64_t count = queued_values(queued, frames);
    float *floats = NEW(float, count);
    queue->read(queue, (Range){0, frames / 2}, floats);
    queue->read(queue, (Range){frames / 2, frames}, floats + queued_values(queued, frames / 2));
    queue->drop(queue);
    double *values = NEW(double, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = floats[i];
    free(floats);
    return values;
}

static int64_t frames_of_clip(int64_t number) {
    return 1 + number * 7 % 12;
}

void expect_bits_whatever_the_batch(Device *device) {
    enum { CLIPS = 19 };
    device->poisons_scratch = true;
    QueuedModel queued = queued_model(device, batch_queue_create, (QueuedShape[]){{4, 5}, {3, 12}}, 2);
    double *together[CLIPS];
    for (int64_t i = 0; i < CLIPS; i++)
        cr_assert(queue_noise(&queued, i, frames_of_clip(i)));
    for (int64_t i = 0; i < CLIPS; i++)
        together[i] = take_oldest(&queued, frames_of_clip(i));
    for (int64_t i = 0; i < CLIPS; i++) {
        cr_assert(queue_noise(&queued, i, frames_of_clip(i)));
        double *alone = take_oldest(&queued, frames_of_clip(i));
        cr_expect_eq(relative_error(together[i], alone, queued_values(&queued, frames_of_clip(i))), 0,
                     "clip %ld", i);
        free(alone);
        free(together[i]);
    }
    queued_model_destroy(&queued);
    device_close(device);
}
