#include "tests/support/replay.h"

#include "base/alloc.h"
#include "model/objectives/wav2vec2.h"
#include "src/engine/trainer.h"
#include "src/selftest/mirror.h"
#include "src/selftest/rig.h"
#include "tests/support/fixture.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#define VALUE_LIMIT 2e-5
#define GRADIENT_LIMIT 1e-4
#define STEP_LIMIT 5e-4
#define KEY_BIAS_GRADIENT_LIMIT 1e-6 /* absolute, as is the next: the true gradient is zero */
#define KEY_BIAS_STEP_LIMIT 2e-4

typedef struct {
    Fixture fixture;
    Rig rig;    /* for a fixture that trains, only the trainer's device, model and totals */
    bool exact; /* fp32 */
    int update, micro;
    Tensor codes;
    double before[TOTAL_COUNT]; /* the totals before this micro-batch */
} Replayer;

static Wav2Vec2 *head_of(const Replayer *r) {
    return r->rig.model->heads->activations;
}

/* The stored tensor is [clips, frames, …]; on the device, clips lie `pitch` rows apart. `minus` is optional.
 */
static void expect_rows(const Replayer *r, StoredTensor stored, const char *what, Tensor tensor,
                        int64_t pitch, Tensor minus) {
    const int64_t per_clip = stored.count / stored.shape[0];
    cr_assert(per_clip == stored.shape[1] * tensor.cols, "%s has another shape", what);
    double *all = tensor_values(r->rig.device, tensor), *expected = stored_values(stored);
    double *subtracted = tensor_present(minus) ? tensor_values(r->rig.device, minus) : NULL;
    for (int64_t i = 0; i < stored.count; i++)
        all[i] = all[i / per_clip * pitch * tensor.cols + i % per_clip] - (subtracted ? subtracted[i] : 0);
    expect_within(&r->fixture, what, relative_error(all, expected, stored.count),
                  tensor.type == TYPE_I32 ? 0 : VALUE_LIMIT);
    free(all);
    free(expected);
    free(subtracted);
}

static void expect_activation(const Replayer *r, const char *name, Tensor tensor, int64_t pitch) {
    expect_rows(r, fixture_tensor(&r->fixture, "act.%s", name), name, tensor, pitch, (Tensor){0});
}

/* The encoder's last layer computes only the frames that the loss reads. */
static void expect_masked_frames(const Replayer *r, const Pass *pass, const char *name, Tensor tensor) {
    const StoredTensor stored = fixture_tensor(&r->fixture, "act.%s", name);
    cr_assert(stored.count == tensor_count(tensor), "%s has another shape", name);
    double *found = tensor_values(r->rig.device, tensor), *expected = stored_values(stored),
           *rows = tensor_values(r->rig.device, sole_batch(pass)->row_of_frame);
    for (int64_t i = 0; i < stored.count; i++)
        if (rows[i / tensor.cols] < 0)
            found[i] = expected[i] = 0;
    expect_within(&r->fixture, name, relative_error(found, expected, stored.count), VALUE_LIMIT);
    free(found);
    free(expected);
    free(rows);
}

static void expect_blocks(const Replayer *r, const Pass *pass) {
    const Extractor *extractor = &r->rig.model->extractor;
    for (int i = 0; i + 1 < pass->config->conv_kernel.count; i++) {
        const Block *block = &extractor->blocks[i];
        Tensor output = rig_tensor(&r->rig, block->output.type, block->output.rows, block->output.cols, NULL);
        restore_block_output(pass, extractor, i, output);
        expect_activation(r, phrase("conv_head.%d", i).chars, output,
                          block_pitch(pass->config, sole_batch(pass)->wave.cols, i));
        tensor_destroy(r->rig.device, &output);
    }
}

static void expect_activations(const Replayer *r, const Pass *pass, int64_t frames) {
    const Model *model = r->rig.model;
    const Encoder *encoder = &model->encoder;
    const int64_t pitch = sole_batch(pass)->masked.pitch;
    if (pass->training && model->config.feature_grad_mult > 0)
        expect_blocks(r, pass);
    expect_activation(r, "conv_out", model->extractor.ends->features.features, frames);
    expect_activation(r, "features", model->feature_norm.output, frames);
    /* The mask has overwritten the projection, so it is made again. */
    const Tensor features = model->feature_norm.output;
    expect_activation(r, "projected",
                      linear_forward(pass, &pass->weights->feature_projection, features, TYPE_F32), frames);
    expect_activation(r, "encoder_in", encoder->masked, frames);
    expect_rows(r, fixture_tensor(&r->fixture, "act.pos_conv"), "pos_conv", encoder->position.gelu.output,
                frames, encoder->masked);
    expect_activation(r, "layers_in", encoder->embedded, frames);
    const int last = model->config.encoder_layers - 1;
    for (int i = 0; i < last; i++)
        expect_activation(r, phrase("layer.%d", i).chars, encoder->layer_outputs[i], frames);
    expect_masked_frames(r, pass, phrase("layer.%d", last).chars, encoder->layer_outputs[last]);
    expect_masked_frames(r, pass, "encoder_out", encoder->output);
    expect_activation(r, "predictions", head_of(r)->contrastive.predictions.input, pitch);
    expect_activation(r, "code_logits", head_of(r)->quantizer.choice.logits, pitch);
    expect_activation(r, "quantized", head_of(r)->quantizer.choice.quantized, pitch);
    expect_activation(r, "targets", head_of(r)->quantizer.targets, pitch);
    expect_activation(r, "logits", head_of(r)->contrastive.logits, sole_batch(pass)->masked.count);
}

static void expect_statistics(const Replayer *r) {
    const int64_t index = r->update * r->fixture.micro_batches + r->micro;
    double t[TOTAL_COUNT];
    rig_totals(&r->rig, t);
    for (int i = 0; i < TOTAL_COUNT; i++)
        t[i] -= r->before[i];
    const double *info_nce = t + AT_INFO_NCE, *quantize = t + AT_QUANTIZE;
    const double loss = info_nce[INFO_NCE_LOSS] + quantize[QUANTIZE_LOSS] + t[AT_PENALTY];
    expect_value(&r->fixture, "stat.loss", index, loss, r->exact ? VALUE_LIMIT : BF16_LOSS_LIMIT);
    if (!r->exact)
        return;
    expect_value(&r->fixture, "stat.loss_contrastive", index, info_nce[INFO_NCE_LOSS], VALUE_LIMIT);
    expect_value(&r->fixture, "stat.loss_diversity", index, quantize[QUANTIZE_LOSS], VALUE_LIMIT);
    expect_value(&r->fixture, "stat.loss_penalty", index, t[AT_PENALTY], VALUE_LIMIT);
    expect_value(&r->fixture, "stat.sample_size", index, t[TOTAL_DIVISOR], 0);
    expect_value(&r->fixture, "stat.correct", index, info_nce[INFO_NCE_CORRECT], 0);
    expect_value(&r->fixture, "stat.prob_perplexity", index, quantize[QUANTIZE_PROB_PERPLEXITY], VALUE_LIMIT);
    expect_value(&r->fixture, "stat.code_perplexity", index, quantize[QUANTIZE_CODE_PERPLEXITY], VALUE_LIMIT);
    expect_value(&r->fixture, "stat.temp", index, head_of(r)->quantizer.choice.temperature, VALUE_LIMIT);
}

/* A [clips, frames, …] tensor of the fixture, as rows on the device. */
static Tensor on_device(const Replayer *r, StoredTensor stored, DataType type) {
    const int64_t rows = stored.shape[0] * stored.shape[1];
    return rig_tensor(&r->rig, type, rows, stored.count / rows, stored.bytes);
}

static void *copy_of(StoredTensor stored, size_t item_size) {
    return memcpy(allocate(stored.count, item_size), stored.bytes, stored.count * item_size);
}

/* The trainer loads ahead, so the recorded batches go round. */
static void load_batch(const void *state, int64_t number, HostBatch *batch) {
    const Fixture *f = *(const Fixture *const *)state;
    const int update = number / f->micro_batches % f->updates, micro = number % f->micro_batches;
    const StoredTensor source = fixture_tensor(f, "input.%d.source", micro);
    const StoredTensor mask = fixture_tensor(f, "step.%d.%d.mask", update, micro);
    host_batch_free(batch);
    *batch = (HostBatch){.rows = source.shape[0],
                         .samples = source.shape[1],
                         .frames = mask.shape[1],
                         .masked = fixture_tensor(f, "step.%d.%d.codes", update, micro).shape[1],
                         .wave = copy_of(source, sizeof(float)),
                         .mask = copy_of(mask, 1)};
}

static StoredTensor recorded(const Replayer *r, const char *name) {
    return fixture_tensor(&r->fixture, "step.%d.%d.%s", r->update, r->micro, name);
}

/* The last micro-batch's, once the device is done with them. */
static void forget_draws(Replayer *r) {
    Wav2Vec2 *head = head_of(r);
    r->rig.device->runtime.finish(r->rig.device, STREAM_COMPUTE);
    tensor_destroy(r->rig.device, &head->contrastive.given_negatives);
    tensor_destroy(r->rig.device, &head->contrastive.logits);
    tensor_destroy(r->rig.device, &head->quantizer.given_noise);
    tensor_destroy(r->rig.device, &r->codes);
}

/* Puts fairseq's draws in place of ours. */
static void before_forward(Replayer *r, Pass *pass) {
    Wav2Vec2 *head = head_of(r);
    forget_draws(r);
    const Tensor negatives = head->contrastive.given_negatives =
        on_device(r, recorded(r, "negatives"), TYPE_I32);
    head->contrastive.logits = rig_tensor(&r->rig, TYPE_F32, negatives.rows, 1 + negatives.cols, NULL);
    if (pass->training)
        head->quantizer.given_noise = on_device(r, recorded(r, "gumbel"), TYPE_F32);
    if (!r->exact)
        pass->batches.items->given_choices = r->codes = on_device(r, recorded(r, "codes"), TYPE_I32);
    rig_totals(&r->rig, r->before);
}

static void after_forward(Replayer *r, const Pass *pass) {
    expect_statistics(r);
    expect_rows(r, recorded(r, "codes"), "codes", r->rig.model->heads->output, sole_batch(pass)->masked.pitch,
                (Tensor){0});
    const int64_t mark = pass->arena->used;
    if (r->update == 0 && r->micro == 0 && r->exact)
        expect_activations(r, pass, frame_count(pass->config, sole_batch(pass)->wave.cols));
    pass->arena->used = mark;
    r->micro++;
}

static void inspect(void *context, Phase next, Pass *pass) {
    Replayer *r = context;
    if (next == PHASE_FORWARD) {
        before_forward(r, pass);
    } else if (next == PHASE_BACKWARD) {
        after_forward(r, pass);
    } else if (r->update == 0) {
        double totals[TOTAL_COUNT];
        rig_totals(&r->rig, totals);
        expect_parameters(&r->fixture, r->rig.model, "grad.", r->rig.model->parameters.gradients,
                          1 / totals[TOTAL_DIVISOR], NULL, (Limits){GRADIENT_LIMIT, KEY_BIAS_GRADIENT_LIMIT});
    }
}

/* As a line of metrics would have it. */
static void expect_score(const Replayer *r, const double *totals) {
    const Score score = score_from_totals(WAV2VEC2_SCORING.statistics, totals);
    json_t *line = metrics_line(&score, IN_TRAINING, r->update);
    cr_expect_eq(r->micro, r->fixture.micro_batches);
    if (r->exact) {
        expect_value(&r->fixture, "update.loss_bits", r->update,
                     json_number_or_nan(json_object_get(line, "loss")), VALUE_LIMIT);
        expect_value(&r->fixture, "update.accuracy", r->update,
                     json_number_or_nan(json_object_get(line, "accuracy")), VALUE_LIMIT);
    }
    json_decref(line);
}

static float *upload_start(const Replayer *r) {
    float *start = fixture_parameters(&r->fixture, "param.", &r->rig.model->parameters);
    parameters_upload(&r->rig.model->parameters, r->rig.device, start);
    return start;
}

static void replay_training(Replayer *r, Device *device, const Shapes *shapes, Loader *loader) {
    Settings *settings = &r->fixture.settings;
    settings->run.batches_per_pass = 1;
    settings->data.batches_per_update = r->fixture.micro_batches;
    Model *model = model_create(&settings->model, device);
    Trainer trainer;
    Error error;
    cr_assert(trainer_create(&trainer, model, settings, shapes, &error), "%s", error.message);
    trainer.loader = loader;
    trainer.inspector = (Inspector){inspect, r};
    r->rig = (Rig){device, model, .totals = trainer.totals};
    float *start = upload_start(r);
    for (; r->update < (r->exact ? r->fixture.updates : 1); r->update++, r->micro = 0) {
        const UpdateResult result = trainer_update(&trainer, r->update);
        expect_score(r, result.totals);
        expect_value(&r->fixture, "update.lr", r->update, learning_rate(&settings->optimizer, r->update),
                     VALUE_LIMIT);
        if (r->exact)
            expect_value(&r->fixture, "update.grad_norm", r->update, gradient_norm(result.totals),
                         VALUE_LIMIT);
    }
    if (r->exact)
        expect_parameters(&r->fixture, r->rig.model, "final.", model->parameters.master, 1, start,
                          (Limits){STEP_LIMIT, KEY_BIAS_STEP_LIMIT});
    free(start);
    forget_draws(r);
    trainer_destroy(&trainer);
    model_destroy(model);
}

/* A fixture that does not train has forward passes only. */
static void replay_scoring(Replayer *r, Device *device, const Shapes *shapes, Loader *loader) {
    r->rig = rig_create(&r->fixture.settings, device, shapes->items, shapes->count);
    free(upload_start(r));
    for (; r->update < (r->exact ? r->fixture.updates : 1); r->update++, r->micro = 0) {
        op_zero(device, &(ZeroOp){.output = r->rig.totals});
        while (r->micro < r->fixture.micro_batches) {
            Pass pass = rig_pass(&r->rig, loader_next(loader), false, r->update);
            before_forward(r, &pass);
            model_forward(r->rig.model, &pass);
            after_forward(r, &pass);
        }
        double totals[TOTAL_COUNT];
        rig_totals(&r->rig, totals);
        expect_score(r, totals);
    }
    forget_draws(r);
    loader_stop(loader);
    rig_destroy(&r->rig);
}

static void replay_fixture(Replayer *r, Device *device) {
    const Fixture *f = &r->fixture, **state = NEW(const Fixture *, 1);
    Shapes shapes = {0};
    for (int i = 0; i < f->micro_batches; i++) {
        const StoredTensor source = fixture_tensor(f, "input.%d.source", i);
        const int64_t frames = frame_count(&f->settings.model, source.shape[1]);
        add_shape(&shapes, (BatchShape){source.shape[0], source.shape[1], frames}, &f->settings.model);
    }
    *state = f;
    Loader *loader = loader_start((BatchSource){.count = INT64_MAX, .load = load_batch, .state = state}, 0);
    (f->training ? replay_training : replay_scoring)(r, device, &shapes, loader);
}

void expect_fixtures_replay(Device *device) {
    StringList paths = list_fixtures("wav2vec2");
    int replayed = 0;
    for (int64_t i = 0; i < paths.count; i++) {
        Replayer replayer = {.exact = device->compute_type == TYPE_F32};
        fixture_open(&replayer.fixture, paths.items[i], "wav2vec2");
        if (replayer.fixture.padded)
            cr_log_warn("%s is passed over: batches are cropped, never padded", paths.items[i]);
        else
            replay_fixture(&replayer, device);
        replayed += !replayer.fixture.padded;
        safetensors_close(&replayer.fixture.file);
    }
    cr_expect(replayed > 0, "no fixture was replayed");
    string_list_free(&paths);
    device_close(device);
}
