/* What an update asks of the GPU, at the recipes' full sizes. Every call is checked and none is computed. */
#include "base/alloc.h"
#include "kernels/op_tensors.h"
#include "model/initial_weights.h"
#include "model/objectives/registry.h"
#include "src/corpus/corpus.h"
#include "src/engine/trainer.h"
#include "src/selftest/cases.h"
#include "tests/cuda/open_host_gpu.h"

/* In two passes. A batch that may be joined also uploads the origins of its rows. */
enum { MICRO_BATCHES = 3, JOINED = 2, UPLOADS_A_BATCH = 2 };

static BatchSource noise;

/* Kernels index in 64 bits, but gather indices and Philox counters have 32, and chunks are loaded 16 bytes at
 * a time. */
static void check_tensors(Observer *observer, OpKind kind, const void *op) {
    AnyOp copy = copy_op(kind, op);
    OpTensor tensors[MAX_OP_TENSORS];
    for (int64_t i = list_op_tensors(kind, &copy, tensors) - 1; i >= 0; i--) {
        const Tensor t = *tensors[i].tensor;
        cr_assert(
            (uintptr_t)t.data % (t.type == TYPE_F64 || strstr(tensors[i].name, "row_origins") ? 8 : 16) == 0,
            "%s.%s is not aligned", OP_NAMES[kind], tensors[i].name);
        cr_assert(kind == OP_gemm ? t.stride * type_size(t.type) % 16 == 0
                                  : t.stride == t.cols || t.rows == 1,
                  "%s.%s has a bad stride", OP_NAMES[kind], tensors[i].name);
        cr_assert(t.rows <= INT32_MAX && t.rows * ceil_div(t.cols, 4) <= UINT32_MAX);
    }
    if (kind == OP_attention)
        cr_assert(tensor_count(copy.attention.log_sums) * ceil_div(copy.attention.log_sums.cols, 8) <=
                  UINT32_MAX);
}

/* The streams from which the forward ops of some updates draw, and how often the filter is normalised. */
static struct {
    RandomStream streams[2048];
    int64_t count, weight_norms, weight_norm_backwards;
} drawn;

static void note_stream(RandomStream stream) {
    for (const RandomStream *seen = drawn.streams; seen < drawn.streams + drawn.count; seen++)
        cr_assert(seen->site != stream.site || seen->key.occasion != stream.key.occasion,
                  "two ops draw the same numbers, at site %x", stream.site);
    cr_assert(drawn.count < COUNT_OF(drawn.streams));
    drawn.streams[drawn.count++] = stream;
}

/* The plain dropout op is left out, since it also serves as its own backward. */
static void note_draws(Observer *observer, OpKind kind, const void *op) {
    const AnyOp any = copy_op(kind, op);
    const Dropout dropout = kind == OP_attention ? any.attention.dropout
                            : kind == OP_norm    ? any.norm.dropout
                            : kind == OP_gelu    ? any.gelu.dropout
                            : kind == OP_mask    ? any.mask.dropout
                                                 : (Dropout){0};
    if (dropout.probability > 0)
        note_stream(dropout.stream);
    drawn.weight_norm_backwards += kind == OP_weight_norm_backward;
    if (kind == OP_quantize)
        note_stream(any.quantize.stream);
    if (kind == OP_info_nce)
        note_stream(any.info_nce.negatives.stream);
    drawn.weight_norms += kind == OP_weight_norm;
}

static void ignore_op(Observer *observer, OpKind kind, const void *op) {
}

static void check_recipe(const char *config, Precision precision, bool shortest_clips) {
    setenv("HOST_GPU_DRY", "1", 1);
    Device *device = open_host_gpu(precision, true);
    Settings settings;
    Error error;
    cr_assert(settings_load(&settings, config,
                            (char *[]){"data.batches_per_update=3", "model.encoder_layerdrop=0",
                                       "model.attention_dropout=0.1", "model.activation_dropout=0.1"},
                            4, &error));
    settings.run.batches_per_pass = JOINED;
    if (shortest_clips)
        settings.data.max_seconds = settings.data.min_seconds;
    const Buckets buckets = longest_bucket(&settings.data);
    const Shapes shapes = bucket_shapes(&buckets, &settings.model);
    const BatchShape shape = shapes.items[0];
    Model *model = model_create(&settings.model, device);
    Trainer trainer;
    cr_assert(trainer_create(&trainer, model, &settings, &shapes, &error), "%s", error.message);
    trainer.loader =
        loader_start(noise_source(mask_rule(&settings.model), shape.clips, shape.samples, NULL), 1);
    device->observer = &(Observer){check_tensors, note_draws};
    drawn.count = drawn.weight_norms = drawn.weight_norm_backwards = 0;
    trainer_update(&trainer, 0);

    *host_gpu_counts() = (HostGpuCounts){0};
    trainer_update(&trainer, 1);
    const HostGpuCounts update = *host_gpu_counts();
    cr_expect_eq(update.allocations + update.plans_built + update.nondeterministic_runs, 0);
    cr_expect_eq(update.host_waits, 1);
    cr_expect(update.uploads == (int64_t)UPLOADS_A_BATCH * MICRO_BATCHES && update.downloads == 1 &&
              update.pageable_copies == 0);
    const double audio_bytes = 4.0 * MICRO_BATCHES * shape.clips * shape.samples;
    cr_expect(update.uploaded_bytes >= audio_bytes &&
              update.uploaded_bytes <
                  1.01 * audio_bytes + UPLOADS_A_BATCH * MICRO_BATCHES * 4.0 *
                                           shapes.feeder.rows); /* the rest is masks and origins */
    const int64_t fused = MICRO_BATCHES * (2 * settings.model.encoder_layers + 3);
    cr_expect_eq(update.graph_runs, precision == PRECISION_BF16 ? fused : 0);
    cr_expect_geq(drawn.count, settings.model.encoder_layers * MICRO_BATCHES * 2);
    cr_expect(drawn.weight_norms == 2 && drawn.weight_norm_backwards == 2, "once in each update");
    device->observer = NULL;
    trainer_destroy(&trainer);
    model_destroy(model);
    device_close(device);
}

Test(host_updates, base) {
    check_recipe(SOURCE_DIR "/configs/base.ini", PRECISION_BF16, false);
    check_recipe(SOURCE_DIR "/configs/base.ini", PRECISION_BF16, true);
    check_recipe(SOURCE_DIR "/configs/base.ini", PRECISION_FP32, false);
}

Test(host_updates, large) {
    check_recipe(SOURCE_DIR "/configs/large.ini", PRECISION_BF16, false);
    check_recipe(SOURCE_DIR "/configs/large.ini", PRECISION_FP32, true);
}

/* Every update has the same clips. */
static void load_labelled_noise(const void *state, int64_t number, HostBatch *batch) {
    noise.load(state, number, batch);
    for (int64_t row = 0; row < batch->rows; row++)
        batch->clips[row] = number % MICRO_BATCHES * batch->rows + row;
}

/* Update 0 fills the cache of features, 1 is still frozen, and 2 is the first in which the encoder learns. */
static void check_fine_tuning(Precision precision, double seconds, int64_t classes, char *extractor) {
    setenv("HOST_GPU_DRY", "1", 1);
    Device *device = open_host_gpu(precision, true);
    Settings settings;
    Error error;
    cr_assert(settings_load(&settings, SOURCE_DIR "/configs/finetune.ini",
                            (char *[]){"data.batches_per_update=3", "model.encoder_layerdrop=0",
                                       "optimizer.freeze_finetune_updates=2", extractor},
                            4, &error),
              "%s", error.message);
    settings.data.max_seconds = seconds;
    settings.run.batches_per_pass = JOINED;
    settings.model.classes = classes;
    Buckets buckets = longest_bucket(&settings.data);
    buckets.items[0].count = MICRO_BATCHES * buckets.items[0].batch_rows;
    const Shapes shapes = bucket_shapes(&buckets, &settings.model);
    Model *model = model_create(&settings.model, device);
    Trainer trainer;
    cr_assert(trainer_create(&trainer, model, &settings, &shapes, &error), "%s", error.message);
    noise = noise_source(mask_rule(&settings.model), shapes.items[0].clips, shapes.items[0].samples,
                         &(NoiseLabels){classes, USUAL_LABELS.per_second});
    trainer.loader = loader_start((BatchSource){INT64_MAX, NULL, load_labelled_noise, noise.state}, 1);

    for (int64_t done = 0; done < 3; done++) {
        *host_gpu_counts() = (HostGpuCounts){0};
        trainer_update(&trainer, done);
        const HostGpuCounts update = *host_gpu_counts();
        cr_expect_eq(update.allocations + update.plans_built + update.nondeterministic_runs, 0);
        cr_expect_eq(update.host_waits, 1);
        cr_expect(update.uploads == (int64_t)UPLOADS_A_BATCH * (MICRO_BATCHES + (done == 0 ? JOINED : 0)) &&
                  update.downloads == 1 && update.pageable_copies == 0);
        const int64_t layers = settings.model.encoder_layers, fused = done < 2 ? layers + 1 : 2 * layers + 3;
        cr_expect_eq(update.graph_runs, precision == PRECISION_BF16 ? MICRO_BATCHES * fused : 0);
        cr_expect_eq(trainer.features.used > 0, settings.model.feature_grad_mult == 0);
    }
    trainer_destroy(&trainer);
    model_destroy(model);
    device_close(device);
}

Test(host_updates, fine_tuning) {
    check_fine_tuning(PRECISION_BF16, 60, 5000, "model.feature_grad_mult=0");
    check_fine_tuning(PRECISION_BF16, 5, 29, "model.feature_grad_mult=0.1");
    check_fine_tuning(PRECISION_FP32, 40, 32, "model.feature_grad_mult=0");
}

Test(host_updates, a_frozen_extractor_takes_short_clips_in_groups) {
    setenv("HOST_GPU_DRY", "1", 1);
    Device *device = open_host_gpu(PRECISION_BF16, true);
    const Case test = {"", "objective.type=ctc model.feature_grad_mult=0 model.encoder_layers=1", 66,
                       3L * SAMPLE_RATE, .classes = 32};
    Settings settings;
    case_settings(&test, device, &settings);
    Rig rig = case_rig(&test, &settings, device);
    const Pass pass = case_pass(&test, &settings, &rig, 0);
    model_begin(rig.model, &pass);
    *host_gpu_counts() = (HostGpuCounts){0};
    extractor_forward(&pass, &rig.model->extractor, NULL);
    cr_expect_eq(host_gpu_counts()->launches + host_gpu_counts()->products, 4L * 21, "21 for each 64 s");
    rig_destroy(&rig);
    device_close(device);
}

static int64_t offered_by_then[OP_COUNT];
static const Reducer *watched;

static void note_offers(Observer *observer, OpKind kind, const void *op) {
    offered_by_then[kind] = watched->sent;
}

static void ignore_exchange(Collective *collective, Exchange exchange) {
}

static void ignore_call(Collective *collective) {
}

/* By the last attention_backward, which is the first layer's, the other layers' chunks must be on their way.
 */
Test(host_updates, the_all_reduce_overlaps_the_backward_of_a_joined_pass) {
    enum { CHUNKS = 12 };
    setenv("HOST_GPU_DRY", "1", 1);
    Device *device = open_host_gpu(PRECISION_BF16, true);
    Settings settings;
    settings_default(&settings);
    settings.data.batches_per_update = 8;
    const Buckets buckets = longest_bucket(&settings.data);
    const Shapes shapes = bucket_shapes(&buckets, &settings.model);
    Model *model = model_create(&settings.model, device);
    Trainer trainer;
    Error error;
    cr_assert(trainer_create(&trainer, model, &settings, &shapes, &error) && trainer.batches_per_pass == 8);
    trainer.loader = loader_start(
        noise_source(mask_rule(&settings.model), shapes.items[0].clips, shapes.items[0].samples, NULL), 0);
    const Reducer alone = trainer.reducer;
    EventPair times[2 * CHUNKS] = {0};
    trainer.reducer.collective = &(Collective){"", ignore_exchange, ignore_call, ignore_call};
    trainer.reducer.chunk_length = model->parameters.length / CHUNKS;
    trainer.reducer.times = times;
    trainer.reducer.most_exchanges = COUNT_OF(times);
    watched = &trainer.reducer;
    device->observer = &(Observer){ignore_op, note_offers};
    trainer_update(&trainer, 0);
    device->observer = NULL;
    cr_expect_geq(offered_by_then[OP_attention_backward], 9);
    trainer.reducer = alone;
    trainer_destroy(&trainer);
    model_destroy(model);
    device_close(device);
}

static void load_three_batches(const void *state, int64_t number, HostBatch *batch) {
    noise.load(state, number, batch);
    batch->rows = number < 3 ? batch->rows : 0;
}

/* This one is computed. An update has two micro-batches, so the second gets half of its audio. */
Test(host_updates, one_that_lacks_a_batch_changes_no_weight_and_still_waits_once) {
    Device *device = open_host_gpu(PRECISION_FP32, true);
    Settings settings;
    Error error;
    cr_assert(settings_load(&settings, SOURCE_DIR "/tests/data/micro.ini", NULL, 0, &error));
    const Buckets buckets = longest_bucket(&settings.data);
    const Shapes shapes = bucket_shapes(&buckets, &settings.model);
    Model *model = model_create(&settings.model, device);
    const Parameters *parameters = &model->parameters;
    Trainer trainer;
    cr_assert(trainer_create(&trainer, model, &settings, &shapes, &error), "%s", error.message);
    float *before = NEW(float, parameters->length), *after = NEW(float, parameters->length);
    parameters_draw(parameters, 1, before);
    parameters_upload(parameters, device, before);
    noise = noise_source(mask_rule(&settings.model), shapes.items[0].clips, shapes.items[0].samples, NULL);
    trainer.loader = loader_start((BatchSource){INT64_MAX, NULL, load_three_batches, noise.state}, 0);
    cr_assert(isfinite(gradient_norm(trainer_update(&trainer, 1).totals)));
    tensor_read(device, before, parameters->master);

    *host_gpu_counts() = (HostGpuCounts){0};
    cr_expect(trainer_update(&trainer, 2).starved);
    cr_expect_eq(host_gpu_counts()->allocations + host_gpu_counts()->pageable_copies, 0);
    cr_expect_eq(host_gpu_counts()->host_waits, 1);
    tensor_read(device, after, parameters->master);
    cr_expect_arr_eq(before, after, tensor_bytes(parameters->master));
    free(before);
    free(after);
    trainer_destroy(&trainer);
    model_destroy(model);
    device_close(device);
}
