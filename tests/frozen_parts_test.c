/* In fine-tuning, what is frozen costs no backward pass and no memory, and padding has no effect. */
#include "base/alloc.h"
#include "kernels/cpu/cpu.h"
#include "model/initial_weights.h"
#include "src/engine/trainer.h"
#include "src/selftest/cases.h"
#include "src/selftest/mirror.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#define TOY                                                                                               \
    "objective.type=ctc objective.mask_prob=0.3 objective.mask_length=3 objective.mask_channel_prob=0.3 " \
    "objective.mask_channel_length=4 model.conv_dim=16 model.encoder_layers=2 model.encoder_layerdrop=0 " \
    "model.encoder_embed_dim=24 model.encoder_ffn_embed_dim=16 model.encoder_attention_heads=2 "          \
    "model.conv_pos=8 model.conv_pos_groups=2 data.batches_per_update=1 optimizer.warmup_updates=0 "

enum { ROWS = 3, SAMPLES = 8000, CLASSES = 9, EPOCH = 2 /* updates */, CLIPS = EPOCH * ROWS };

static const Case FROZEN = {"frozen", TOY "model.feature_grad_mult=0", ROWS, SAMPLES, .classes = CLASSES};

static Device *cpu;
static Settings settings;
static int64_t calls[OP_COUNT];

static void count_op(Observer *observer, OpKind kind, const void *op) {
    calls[kind]++;
}

static void ignore_op(Observer *observer, OpKind kind, const void *op) {
}

static void open_cpu(void) {
    static Observer counter = {count_op, ignore_op};
    cpu = cpu_open(2, cpu_best_level());
    cpu->observer = &counter;
    case_settings(&FROZEN, cpu, &settings);
}

static void close_cpu(void) {
    device_close(cpu);
}

TestSuite(frozen_parts, .init = open_cpu, .fini = close_cpu);

/* Each epoch has the same audio, and other dropout. In the first, clip 1 cannot be read. */
static void load_batch(const void *state, int64_t number, HostBatch *batch) {
    case_batch(&FROZEN, &settings, number % EPOCH, batch);
    batch->key = random_key(1, number, 0);
    for (int64_t row = 0; row < ROWS; row++)
        batch->clips[row] = number % EPOCH * ROWS + row;
    if (number == 0) {
        memset(batch->wave + SAMPLES, 0, sizeof(float[SAMPLES]));
        batch->label_counts[1] = NO_LABELS;
    }
}

static void start_training(Trainer *trainer, int64_t clips_with_room) {
    const int64_t frames = frame_count(&settings.model, SAMPLES);
    Shapes shapes = {.clips = CLIPS, .frames = clips_with_room * frames};
    add_shape(&shapes, (BatchShape){ROWS, SAMPLES, .labels = frames, .is_padded = true}, &settings.model);
    Model *model = model_create(&settings.model, cpu);
    Error error;
    cr_assert(trainer_create(trainer, model, &settings, &shapes, &error), "%s", error.message);
    parameters_draw(&model->parameters, 1, model->parameters.master.data);
    trainer->loader = loader_start((BatchSource){.count = INT64_MAX, .load = load_batch}, 0);
}

static void stop_training(Trainer *trainer) {
    Model *model = trainer->model;
    trainer_destroy(trainer);
    model_destroy(model);
}

/* Returns the weights after three epochs. */
static double *train_with_room_for(int64_t clips, int64_t extracted_in_last_epoch, int64_t *length) {
    Trainer trainer;
    start_training(&trainer, clips);
    for (int64_t update = 0; update < 3L * EPOCH; update++) {
        if (update % EPOCH == 0)
            calls[OP_features] = 0;
        cr_assert(isfinite(gradient_norm(trainer_update(&trainer, update).totals)));
    }
    cr_expect_eq(calls[OP_features], extracted_in_last_epoch);
    *length = trainer.model->parameters.length;
    double *weights = tensor_values(cpu, trainer.model->parameters.master);
    stop_training(&trainer);
    return weights;
}

Test(frozen_parts, kept_features_spare_the_extractor_and_change_no_bit) {
    int64_t length;
    double *all = train_with_room_for(CLIPS, 0, &length), *some = train_with_room_for(4, CLIPS - 4, &length);
    settings.run.keep_features = false;
    double *none = train_with_room_for(CLIPS, CLIPS, &length);
    cr_expect_eq(relative_error(all, none, length), 0);
    cr_expect_eq(relative_error(some, none, length), 0);
    free(all);
    free(some);
    free(none);
}

Test(frozen_parts, the_output_of_a_learning_extractor_is_not_kept) {
    int64_t length;
    settings.model.feature_grad_mult = 0.1;
    free(train_with_room_for(CLIPS, EPOCH /* it takes whole batches */, &length));
    cr_expect_eq(calls[OP_wave_conv_backward], 3L * EPOCH);
}

static int64_t backward_calls(void) {
    int64_t count = 0;
    for (int op = 0; op < OP_COUNT; op++)
        count += strstr(OP_NAMES[op], "_backward") ? calls[op] : 0;
    return count;
}

Test(frozen_parts, the_encoder_has_no_backward_pass_until_the_thaw) {
    settings.optimizer.freeze_finetune_updates = 2;
    Trainer trainer;
    start_training(&trainer, 0);
    trainer_update(&trainer, 0);
    trainer_update(&trainer, 1);
    cr_expect_eq(backward_calls(), 0);
    trainer_update(&trainer, 2);
    cr_expect_eq(calls[OP_attention_backward], settings.model.encoder_layers);
    cr_expect_eq(calls[OP_features_backward] + calls[OP_wave_conv_backward], 0);
    stop_training(&trainer);
}

static int64_t activation_bytes(int64_t clips) {
    Model *model = model_create(&settings.model, cpu);
    model_plan(model, (BatchShape){clips, SAMPLES, .labels = 1, .is_padded = true}, true);
    const int64_t bytes = model->arena.peak;
    model_destroy(model);
    return bytes;
}

/* So a further clip costs less than its output of the first block alone. */
Test(frozen_parts, a_frozen_extractor_keeps_no_activations) {
    enum { MANY = 20 };
    const int64_t first_block = frames_after(&settings.model, 1, SAMPLES) * settings.model.conv_dim * 4;
    cr_expect_lt(activation_bytes(MANY + 1) - activation_bytes(MANY), first_block);
    settings.model.feature_grad_mult = 0.1;
    cr_expect_gt(activation_bytes(MANY + 1) - activation_bytes(MANY), 2 * first_block);
}

/* Row `row` of a batch without its padding. It shares the batch's memory. */
static HostBatch clip_alone(const HostBatch *batch, int64_t row) {
    HostBatch alone = *batch;
    alone.rows = 1;
    alone.samples = batch->lengths[row];
    alone.frames = frame_count(&settings.model, alone.samples);
    alone.wave += row * batch->samples;
    alone.mask += row * batch->frames;
    alone.lengths += row;
    alone.channel_mask += row * batch->channels;
    alone.labels += row * batch->most_labels;
    alone.label_counts += row;
    return alone;
}

static double *gradient_of(const HostBatch *batch, bool one_by_one, int64_t *length) {
    Rig rig = case_rig(&FROZEN, &settings, cpu);
    for (int64_t row = 0; row < (one_by_one ? batch->rows : 1); row++) {
        const HostBatch part = one_by_one ? clip_alone(batch, row) : *batch;
        const Pass pass = rig_pass(&rig, &part, true, 0);
        model_forward(rig.model, &pass);
        model_backward(rig.model, &pass);
    }
    *length = rig.model->parameters.length;
    double *gradient = tensor_values(cpu, rig.model->parameters.gradients);
    rig_destroy(&rig);
    return gradient;
}

/* The fixtures show this for a frozen one. The padding is NaN. */
Test(frozen_parts, with_a_learning_extractor_too_a_batch_gives_what_its_clips_give_alone) {
    ModelConfig *config = &settings.model;
    config->feature_grad_mult = 1;
    config->dropout = config->attention_dropout = config->activation_dropout = config->dropout_input = 0;
    HostBatch batch = {0};
    case_batch(&FROZEN, &settings, 0, &batch);
    const ExtractorMode modes[] = {EXTRACTOR_GROUP_NORM, EXTRACTOR_LAYER_NORM};
    for (int64_t i = 0; i < COUNT_OF(modes); i++) {
        config->extractor_mode = modes[i];
        int64_t length;
        double *together = gradient_of(&batch, false, &length), *apart = gradient_of(&batch, true, &length);
        const double error = relative_error(together, apart, length);
        cr_expect(error < 1e-5, "the gradient is off by %g", error);
        free(together);
        free(apart);
    }
    host_batch_free(&batch);
}
