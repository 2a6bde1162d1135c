#include "tests/support/joining.h"

#include "base/alloc.h"
#include "kernels/op_errors.h"
#include "model/initial_weights.h"
#include "src/engine/trainer.h"
#include "src/selftest/cases.h"
#include "tests/support/programs.h"

#include <stdlib.h>

#define NETWORK                                                                                              \
    "data.batches_per_update=8 model.conv_dim=8 model.conv_kernel=10,3,2 model.conv_stride=5,2,2 "           \
    "model.encoder_layers=5 model.encoder_layerdrop=0.3 model.encoder_embed_dim=16 "                         \
    "model.encoder_ffn_embed_dim=24 "                                                                        \
    "model.encoder_attention_heads=2 model.conv_pos=4 model.conv_pos_groups=2 model.activation_dropout=0.1 " \
    "objective.mask_length=2 "
#define PRE_NORM "model.extractor_mode=layer_norm model.conv_bias=true model.layer_norm_first=true "
#define CODES                                                                  \
    "objective.final_dim=8 objective.latent_vars=8 objective.num_negatives=3 " \
    "objective.cross_sample_negatives=2 "
#define LABELS                                                                    \
    "objective.type=ctc objective.mask_prob=0.3 objective.mask_channel_prob=0.3 " \
    "objective.mask_channel_length=2 model.final_dropout=0.1 "

static const Case JOINED[] = {
    {"pretraining", NETWORK CODES, 3, 200, .other_samples = 300},
    {"pretraining, pre-norm, a last layer of masked frames",
     NETWORK CODES PRE_NORM "model.activation_dropout=0", 3, 200, .other_samples = 300},
    {"CTC, a frozen extractor", NETWORK LABELS "model.feature_grad_mult=0", 3, 200, .classes = 5,
     .other_samples = 300},
    {"CTC, pre-norm", NETWORK LABELS PRE_NORM, 3, 200, .classes = 5, .other_samples = 300},
};

typedef struct {
    const Case *test;
    Settings settings;
} Source;

typedef struct {
    const Model *model;
    double totals[TOTAL_COUNT], *gradient;
    int64_t length, passes, largest_pass, split_layers;
} Update;

static void load_batch(const void *state, int64_t number, HostBatch *batch) {
    const Source *source = state;
    case_batch(source->test, &source->settings, number, batch);
}

static void inspect(void *context, Phase next, Pass *pass) {
    Update *update = context;
    const Encoder *encoder = &update->model->encoder;
    if (next == PHASE_OPTIMIZER) {
        update->gradient = tensor_values(update->model->device, update->model->parameters.gradients);
    } else if (next == PHASE_BACKWARD) {
        update->passes++;
        update->largest_pass = max64(update->largest_pass, pass->batches.count);
        for (int64_t i = 1; i < encoder->run_count; i++)
            update->split_layers += encoder->runs[i].layer.index == encoder->runs[i - 1].layer.index;
    }
}

static Update update_with(Device *device, const Case *test, int64_t batches_per_pass,
                          MemorySaving recompute) {
    Source *source = NEW(Source, 1);
    Settings *settings = &source->settings;
    source->test = test;
    case_settings(test, device, settings);
    settings->model.attention_dropout = 0.1;
    settings->run.batches_per_pass = batches_per_pass;
    settings->run.recompute = recompute;
    Shapes shapes = {0};
    for (int64_t i = 0; i < 2; i++)
        add_shape(&shapes, case_shape(test, &settings->model, i), &settings->model);
    Model *model = model_create(&settings->model, device);
    Trainer trainer;
    Error error;
    cr_assert(trainer_create(&trainer, model, settings, &shapes, &error), "%s", error.message);
    float *weights = NEW(float, model->parameters.length);
    parameters_draw(&model->parameters, 1, weights);
    parameters_upload(&model->parameters, device, weights);
    free(weights);

    Update update = {model, .length = model->parameters.length};
    trainer.loader = loader_start((BatchSource){.count = INT64_MAX, .load = load_batch, .state = source}, 0);
    trainer.inspector = (Inspector){inspect, &update};
    memcpy(update.totals, trainer_update(&trainer, 0).totals, sizeof update.totals);
    trainer_destroy(&trainer);
    model_destroy(model);
    return update;
}

void expect_joined_gradients_agree(Device *device, double limit) {
    const struct {
        int64_t batches, passes;
        MemorySaving recompute;
    } ways[] = {{3, 3, SAVE_NEVER}, {8, 1, SAVE_NEVER}, {3, 3, SAVE_ALWAYS}, {8, 1, SAVE_ALWAYS}};
    device->poisons_scratch = true;
    for (const Case *test = JOINED; test < JOINED + COUNT_OF(JOINED); test++) {
        const Update alone = update_with(device, test, 1, SAVE_NEVER);
        cr_assert(alone.passes == 8 && alone.totals[TOTAL_GRADIENT_SQUARES] > 0);
        for (int64_t i = 0; i < COUNT_OF(ways); i++) {
            const Update joined = update_with(device, test, ways[i].batches, ways[i].recompute);
            cr_expect(joined.passes == ways[i].passes && joined.largest_pass == ways[i].batches);
            cr_expect(joined.split_layers > 0, "layerdrop never parts a pass");
            double worst = error_of_rows(joined.gradient, alone.gradient, alone.length, 64);
            for (int total = 0; total < TOTAL_COUNT; total++)
                worst = fmax(worst, relative_error(&joined.totals[total], &alone.totals[total], 1));
            cr_expect(worst <= limit, "%s, %d in a pass: update is off by %g", test->name,
                      (int)ways[i].batches, worst);
            free(joined.gradient);
        }
        free(alone.gradient);
    }
    device_close(device);
}

void write_joining_configs(void) {
#define SHARED                                                                                            \
    "[run]\ndir = run\nthreads = 1\nlog_interval = 1\nshard_optimizer = true\ntuning_time = 0\n"          \
    "[model]\nconv_dim = 8\nconv_kernel = 16, 16, 8\nconv_stride = 16, 16, 4\nencoder_layers = 2\n"       \
    "encoder_embed_dim = 16\nencoder_ffn_embed_dim = 8\nencoder_attention_heads = 2\nconv_pos = 4\n"      \
    "conv_pos_groups = 2\nactivation_dropout = 0.1\nencoder_layerdrop = 0.3\n"                            \
    "[optimizer]\nlr = 2e-3\nmax_update = 3\nwarmup_updates = 1\n"                                        \
    "[data]\nvalid_fraction = 0\nbuckets = 3\nsync_buckets = false\nmax_clips = 2\nbatches_per_update = " \
    "24\n"
    write_file("pretrain.ini",
               SHARED "train = audio\nmin_seconds = 0.3\nmax_seconds = 0.8\n"
                      "[objective]\nfinal_dim = 8\nlatent_vars = 8\nmask_length = 2\nnum_negatives = 3\n");
    write_file(
        "finetune.ini", SHARED
        "train = words.tsv\n[run]\ninit = initial\n[model]\nfeature_grad_mult = 0\nfinal_dropout = 0.1\n"
        "[objective]\ntype = ctc\nmask_prob = 0.3\nmask_length = 2\n"
        "mask_channel_prob = 0.3\nmask_channel_length = 2\n");
    write_file("words.tsv", "audio/0.wav\tда\naudio/2.wav\tад да\naudio/4.wav\tя\naudio/6.wav\tяд\n"
                            "audio/10.wav\tдядя\naudio/12.wav\tа\naudio/20.wav\tда я\n");
    make_initial_model("w2v-train finetune.ini");
}

void expect_joined_runs_agree(const char *train) {
    must_run("%s run.dir=start run.stop_after=1 data.batches_per_update=1", train);
    must_run("ranks 3 %s run.dir=1 run.batches_per_pass=1", train);
    for (int count = 3; count <= 8; count += 5) {
        must_run("rm -rf joined; ranks 3 %s run.dir=joined run.batches_per_pass=%d run.recompute=%s", train,
                 count, count == 3 ? "true" : "false");
        expect_printed_once("sharded");
        expect_printed_once(count == 3 ? "3 of a rank's 8 micro-batches" : "8 of a rank's 8 micro-batches");
        for (int update = 1; update <= 3; update++) {
            const double loss = metric("1", "train", update, "loss"),
                         norm = metric("1", "train", update, "grad_norm");
            cr_expect_float_eq(metric("joined", "train", update, "loss"), loss, 1e-5 * loss);
            cr_expect_float_eq(metric("joined", "train", update, "grad_norm"), norm, 1e-5 * norm);
        }
        const double distance =
            weight_distance("joined/checkpoints/last", "1/checkpoints/last", "start/checkpoints/last");
        cr_expect(distance < 1e-3, "%g", distance);
    }
    must_run("ranks 3 %s run.batches_per_pass=8 run.stop_after=2 && ranks 3 %s run.batches_per_pass=8", train,
             train);
    expect_printed_once("resume   after update 2,");
    expect_same_weights("joined", "run");
}
