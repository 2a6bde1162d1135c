#include "tests/support/replay.h"

#include "base/alloc.h"
#include "data/audio/audio.h"
#include "model/objectives/ctc_layout.h"
#include "model/objectives/registry.h"
#include "src/engine/trainer.h"
#include "src/selftest/mirror.h"
#include "src/selftest/rig.h"
#include "tests/support/fixture.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#define VALUE_LIMIT 2e-5
#define GRADIENT_LIMITS ((Limits){3e-4, 1e-5})
#define STEP_LIMITS \
    ((Limits){1e-3, INFINITY}) /* Adam turns rounding into whole steps where the gradient is 0 */

enum { EXTRA_PADDING = 777, NO_MASKS = -1 };

typedef struct {
    Fixture fixture; /* its micro-batches are the clips */
    bool together;   /* they are one padded batch */
    bool exact;      /* fp32 */
    Model *model;
    Tensor totals;
    int update, batch;
    double loss_before; /* the total before this batch */
} Replayer;

static int batch_count(const Replayer *r) {
    return r->together ? 1 : r->fixture.micro_batches;
}

static Range clips_of(const Replayer *r, int batch) {
    return r->together ? (Range){0, r->fixture.micro_batches} : (Range){batch, batch + 1};
}

static StoredTensor input_of(const Replayer *r, int64_t clip, const char *name) {
    return fixture_tensor(&r->fixture, "input.%d.%s", (int)clip, name);
}

static BatchShape shape_of(const Replayer *r, int batch) {
    const Range clips = clips_of(r, batch);
    BatchShape shape = {clips.end - clips.begin, .labels = 1, .is_padded = true};
    for (int64_t clip = clips.begin; clip < clips.end; clip++) {
        shape.samples =
            max64(shape.samples, input_of(r, clip, "pcm").count + (r->together ? EXTRA_PADDING : 0));
        shape.labels = max64(shape.labels, input_of(r, clip, "labels").count);
    }
    return shape;
}

static void copy_stored(void *to, StoredTensor stored, size_t item_size) {
    memcpy(to, stored.bytes, stored.count * item_size);
}

static void fill_row(const Replayer *r, int update, int clip, int64_t row, HostBatch *batch) {
    const StoredTensor pcm = input_of(r, clip, "pcm"), labels = input_of(r, clip, "labels");
    float *wave = batch->wave + row * batch->samples;
    for (int64_t i = 0; i < batch->samples; i++)
        wave[i] = i < pcm.count ? stored_value(&pcm, i) / 32768 : NAN;
    if (r->fixture.settings.data.normalize)
        normalize_wave(wave, pcm.count, r->fixture.settings.model.normalize_epsilon);
    batch->clips[row] = clip;
    batch->lengths[row] = pcm.count;
    batch->label_counts[row] = labels.count;
    copy_stored(batch->labels + row * batch->most_labels, labels, sizeof(int32_t));
    if (update == NO_MASKS)
        return;
    copy_stored(batch->mask + row * batch->frames,
                fixture_tensor(&r->fixture, "step.%d.%d.time_mask", update, clip), 1);
    copy_stored(batch->channel_mask + row * batch->channels,
                fixture_tensor(&r->fixture, "step.%d.%d.channel_mask", update, clip), 1);
}

static void fill_batch(const Replayer *r, int update, int number, HostBatch *batch) {
    const ModelConfig *config = &r->fixture.settings.model;
    const BatchShape shape = shape_of(r, number);
    const int64_t rows = shape.clips, frames = frame_count(config, shape.samples),
                  width = config->encoder_embed_dim;
    host_batch_free(batch);
    *batch = (HostBatch){.rows = rows,
                         .samples = shape.samples,
                         .frames = frames,
                         .wave = NEW(float, rows *shape.samples),
                         .mask = NEW(uint8_t, rows * frames),
                         .clips = NEW(int64_t, rows),
                         .most_labels = shape.labels,
                         .channels = width,
                         .lengths = NEW(int32_t, rows),
                         .channel_mask = NEW(uint8_t, rows * width),
                         .labels = NEW(int32_t, rows * shape.labels),
                         .label_counts = NEW(int32_t, rows)};
    for (int64_t row = 0; row < rows; row++)
        fill_row(r, update, clips_of(r, number).begin + row, row, batch);
}

/* The trainer loads ahead, so the recorded batches go round. */
static void load_batch(const void *state, int64_t number, HostBatch *batch) {
    const Replayer *r = *(const Replayer *const *)state;
    fill_batch(r, number / batch_count(r) % r->fixture.updates, number % batch_count(r), batch);
}

static double total_at(const Replayer *r, int index) {
    double total;
    tensor_read(r->model->device, &total, tensor_cols(r->totals, index, 1));
    return total;
}

/* Of the batch that has just gone forward, against `name`[first + clip]. */
static void expect_loss(const Replayer *r, const char *name, int64_t first) {
    const StoredTensor losses = fixture_tensor(&r->fixture, "%s", name);
    const double found = total_at(r, AT_CTC + CTC_LOSS) - r->loss_before;
    double expected = 0;
    for (int64_t clip = clips_of(r, r->batch).begin; clip < clips_of(r, r->batch).end; clip++)
        expected += stored_value(&losses, first + clip);
    expect_within(&r->fixture, name, relative_error(&found, &expected, 1),
                  r->exact ? VALUE_LIMIT : BF16_LOSS_LIMIT);
}

static void expect_logits(const Replayer *r, const char *name) {
    const Range clips = clips_of(r, r->batch);
    const Tensor logits = r->model->heads->output;
    const int64_t pitch = logits.rows / (clips.end - clips.begin);
    for (int64_t clip = clips.begin; clip < clips.end; clip++) {
        const StoredTensor stored = fixture_tensor(&r->fixture, "%s.%d", name, (int)clip);
        double *found = tensor_values(r->model->device,
                                      tensor_rows(logits, (clip - clips.begin) * pitch, stored.shape[0]));
        double *expected = stored_values(stored);
        expect_within(&r->fixture, name, relative_error(found, expected, stored.count), VALUE_LIMIT);
        free(found);
        free(expected);
    }
}

static void inspect(void *context, Phase next, Pass *pass) {
    Replayer *r = context;
    if (next == PHASE_FORWARD) {
        r->loss_before = total_at(r, AT_CTC + CTC_LOSS);
    } else if (next == PHASE_BACKWARD) {
        expect_loss(r, "stat.loss", r->update * r->fixture.micro_batches);
        if (r->update == 0 && r->exact)
            expect_logits(r, "logits");
        r->batch++;
    } else if (r->update == 0 || r->update == r->fixture.settings.optimizer.freeze_finetune_updates) {
        expect_parameters(&r->fixture, r->model, phrase("grad.%d.", r->update).chars,
                          r->model->parameters.gradients, 1 / total_at(r, TOTAL_DIVISOR), NULL,
                          GRADIENT_LIMITS);
    }
}

static float *upload_weights(const Replayer *r, const char *prefix) {
    float *flat = fixture_parameters(&r->fixture, prefix, &r->model->parameters);
    parameters_upload(&r->model->parameters, r->model->device, flat);
    return flat;
}

static void replay_updates(Replayer *r, Trainer *trainer) {
    const Fixture *f = &r->fixture;
    const int64_t updates =
        r->exact ? f->updates : min64(f->settings.optimizer.freeze_finetune_updates + 1, f->updates);
    float *start = upload_weights(r, "param.");
    for (r->update = 0; r->update < updates; r->update++) {
        r->batch = 0;
        const UpdateResult result = trainer_update(trainer, r->update);
        cr_expect_eq(r->batch, batch_count(r));
        expect_value(f, "update.lr", r->update, learning_rate(&f->settings.optimizer, r->update),
                     VALUE_LIMIT);
        if (!r->exact)
            continue;
        const double bits = score_from_totals(statistics_of(&f->settings.model), result.totals).values[0];
        expect_value(f, "update.loss", r->update, bits * M_LN2, VALUE_LIMIT);
        expect_value(f, "update.grad_norm", r->update, gradient_norm(result.totals),
                     GRADIENT_LIMITS.relative);
    }
    if (r->exact)
        expect_parameters(f, r->model, "final.", r->model->parameters.master, 1, start, STEP_LIMITS);
    free(start);
}

static void replay_training(Replayer *r, Device *device, const Shapes *shapes) {
    r->fixture.settings.data.batches_per_update = batch_count(r);
    r->model = model_create(&r->fixture.settings.model, device);
    Trainer trainer;
    Error error;
    r->fixture.settings.run.batches_per_pass = 1;
    cr_assert(trainer_create(&trainer, r->model, &r->fixture.settings, shapes, &error), "%s", error.message);
    const Replayer **state = NEW(const Replayer *, 1);
    *state = r;
    trainer.loader = loader_start((BatchSource){.count = INT64_MAX, .load = load_batch, .state = state}, 0);
    trainer.inspector = (Inspector){inspect, r};
    r->totals = trainer.totals;
    replay_updates(r, &trainer);
    trainer_destroy(&trainer);
    model_destroy(r->model);
}

static void replay_scoring(Replayer *r, Device *device, const Shapes *shapes) {
    Rig rig = rig_create(&r->fixture.settings, device, shapes->items, shapes->count);
    r->model = rig.model;
    r->totals = rig.totals;
    free(upload_weights(r, "final."));
    HostBatch batch = {0};
    for (r->batch = 0; r->batch < batch_count(r); r->batch++) {
        fill_batch(r, NO_MASKS, r->batch, &batch);
        const Pass pass = rig_pass(&rig, &batch, false, 0);
        r->loss_before = total_at(r, AT_CTC + CTC_LOSS);
        model_forward(rig.model, &pass);
        expect_loss(r, "stat.eval_loss", 0);
        if (r->exact)
            expect_logits(r, "eval_logits");
    }
    host_batch_free(&batch);
    rig_destroy(&rig);
}

/* After the first update, the extractor's output comes from the cache. */
static void replay(Replayer *r, Device *device) {
    const ModelConfig *config = &r->fixture.settings.model;
    Shapes shapes = {.clips = r->fixture.micro_batches};
    for (int batch = 0; batch < batch_count(r); batch++) {
        const BatchShape shape = shape_of(r, batch);
        add_shape(&shapes, shape, config);
        shapes.frames += shape.clips * frame_count(config, shape.samples);
    }
    replay_training(r, device, &shapes);
    replay_scoring(r, device, &shapes);
}

void expect_ctc_fixtures_replay(Device *device) {
    StringList paths = list_fixtures("ctc");
    for (int64_t i = 0; i < paths.count; i++) {
        Replayer replayer = {.exact = device->compute_type == TYPE_F32};
        fixture_open(&replayer.fixture, paths.items[i], "ctc");
        replay(&replayer, device);
        replayer.together = true;
        replay(&replayer, device);
        safetensors_close(&replayer.fixture.file);
    }
    string_list_free(&paths);
    device_close(device);
}
