/* What the fixtures cannot cover: dropout, layerdrop, the initial weights and the draws made inside ops. */
#include "base/alloc.h"
#include "kernels/cpu/cpu.h"
#include "model/initial_weights.h"
#include "src/selftest/cases.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

static Device *cpu;

static void open_cpu(void) {
    cpu = cpu_open(2, cpu_best_level());
}

static void close_cpu(void) {
    device_close(cpu);
}

TestSuite(model, .init = open_cpu, .fini = close_cpu);

/* Another head: a linear layer on every frame. Its loss is half their squares. */
enum { TOY_LOSS = TOTAL_DIVISOR + 1, TOY_PENALTY };

typedef struct {
    Tensor input, output;
} ToyActivations;

static void toy_declare(ParameterTable *table, Affine *parts, const ModelConfig *config) {
    declare_prefix(table, "toy.");
    declare_projection(table, parts, 3, config->encoder_embed_dim);
}

static FeaturePenalty toy_penalty(const Pass *pass) {
    return (FeaturePenalty){0, tensor_cols(pass->totals, TOY_PENALTY, 1)};
}

static Tensor toy_forward(const Pass *pass, void *activations, Tensor features, Tensor context) {
    ToyActivations *toy = activations;
    *toy = (ToyActivations){context, linear_forward(pass, pass->weights->head, context, TYPE_F32)};
    for (int64_t i = 0; !pass->device->planning && i < tensor_count(toy->output); i++)
        ((double *)pass->totals.data)[TOY_LOSS] += pow(((float *)toy->output.data)[i], 2) / 2;
    return toy->output;
}

static Tensor toy_backward(const Pass *pass, const void *activations, Tensor d_context) {
    const ToyActivations *toy = activations;
    bias_backward(pass, &pass->weights->head[0].bias, toy->output);
    linear_backward(pass, pass->weights->head, toy->input, toy->output, d_context, OVERWRITE);
    return (Tensor){0};
}

static double loss_of(Rig *rig, const Pass *pass) {
    double totals[TOTAL_COUNT];
    op_zero(cpu, &(ZeroOp){.output = rig->totals});
    model_forward(rig->model, pass);
    rig_totals(rig, totals);
    if (rig->model->head != &objective_of(&rig->model->config)->head)
        return totals[TOY_LOSS];
    const Score score = score_from_totals(statistics_of(&rig->model->config), totals);
    return score.values[0] * M_LN2 * totals[TOTAL_DIVISOR]; /* summed, in nats */
}

/* Of the loss, as one tensor moves `step` either way along a unit vector. */
static double slope_along(Rig *rig, const Pass *pass, const ParameterEntry *entry, const double *direction,
                          double step) {
    float *weights = (float *)rig->model->parameters.master.data + entry->offset;
    float *saved = memcpy(NEW(float, entry->count), weights, entry->count * sizeof(float));
    double losses[2];
    for (int side = 0; side < 2; side++) {
        for (int64_t i = 0; i < entry->count; i++)
            weights[i] = saved[i] + (side ? step : -step) * direction[i];
        losses[side] = loss_of(rig, pass);
    }
    memcpy(weights, saved, entry->count * sizeof(float));
    free(saved);
    return (losses[1] - losses[0]) / (2 * step);
}

/* Those of a skipped layer; and the keys' bias, which shifts all scores of a softmax alike. */
static bool has_no_effect(const Model *model, const ParameterEntry *entry) {
    const char *layer = strstr(entry->name, "encoder.layers.");
    return strstr(entry->name, "k_proj.bias") ||
           (layer && !tensor_present(
                         model->encoder.layer_outputs[strtol(layer + strlen("encoder.layers."), NULL, 10)]));
}

/* Along a tensor's own gradient, the slope is that gradient's length. That would hold too if a part of it
 * were missing, so a random direction is tried as well. */
static void expect_slopes(Rig *rig, const Pass *pass, const ParameterEntry *entry) {
    const double step = 0.01, rounding = 2e-3; /* what fp32 losses leave of a slope over that step */
    const float *gradient = (float *)rig->model->parameters.gradients.data + entry->offset;
    double *direction = NEW(double, entry->count), length = 0, expected = 0;
    for (int64_t i = 0; i < entry->count; i++) {
        direction[i] =
            (random_below((RandomStream){{2, 0}}, entry->offset + i, 2) ? 1 : -1) / sqrt(entry->count);
        length = hypot(length, gradient[i]);
        expected += direction[i] * gradient[i];
    }
    double slope = slope_along(rig, pass, entry, direction, step);
    cr_expect(fabs(slope - expected) < 0.02 * length / sqrt(entry->count) + rounding,
              "%s: a random slope is %g, not %g", entry->name, slope, expected);
    if (has_no_effect(rig->model, entry)) {
        cr_expect(length < 1e-4, "%s: the gradient is %g, not 0", entry->name, length);
    } else {
        for (int64_t i = 0; i < entry->count; i++)
            direction[i] = gradient[i] / length;
        slope = slope_along(rig, pass, entry, direction, fmin(0.1 / length, step));
        cr_expect(fabs(slope / length - 1) < 0.02, "%s: the slope is %g, the gradient %g", entry->name, slope,
                  length);
    }
    free(direction);
}

/* The codes are held fixed, and a huge temperature turns the straight-through term off, since no finite
 * difference can see it. */
static void check_finite_differences(const Case *test) {
    Settings settings;
    case_settings(test, cpu, &settings);
    settings.model.encoder_layers = 4;
    settings.model.encoder_layerdrop = 0.5;
    settings.model.feature_grad_mult = 1;
    settings.model.objective.latent_temp[0] = 1e9;
    Rig rig = case_rig(test, &settings, cpu);
    HostBatch batch = {0};
    case_batch(test, &settings, 1, &batch);
    Pass pass = rig_pass(&rig, &batch, true, 0);
    pass.batches.items->given_choices =
        rig_tensor(&rig, TYPE_I32, batch.rows * batch.masked, settings.model.objective.latent_groups, NULL);
    for (int64_t i = 0; i < tensor_count(pass.batches.items->given_choices); i++)
        ((int32_t *)pass.batches.items->given_choices.data)[i] =
            random_below((RandomStream){0}, i, settings.model.objective.latent_vars);

    loss_of(&rig, &pass);
    int run = 0;
    for (int i = 0; i < 4; i++)
        run += tensor_present(rig.model->encoder.layer_outputs[i]);
    cr_assert(run > 0 && run < 4, "this batch should skip some layers and run others");
    model_backward(rig.model, &pass);
    for (int64_t i = 0; i < rig.model->parameters.entry_count; i++)
        expect_slopes(&rig, &pass, &rig.model->parameters.entries[i]);
    tensor_destroy(cpu, &pass.batches.items->given_choices);
    host_batch_free(&batch);
    rig_destroy(&rig);
}

Test(model, gradients_match_finite_differences_with_every_dropout_on) {
    check_finite_differences(&CASES[0]);
    check_finite_differences(&CASES[1]);
}

Test(model, so_do_those_of_ctc_through_padding_and_a_learning_extractor) {
    check_finite_differences(&CASES[7]);
    check_finite_differences(&CASES[8]);
}

Test(model, the_network_learns_under_another_head_and_without_masks) {
    const Head toy = {toy_declare, sizeof(ToyActivations), toy_penalty, toy_forward, toy_backward};
    Settings settings;
    case_settings(&CASES[0], cpu, &settings);
    settings.model.feature_grad_mult = 1;
    HostBatch batch = {0};
    case_batch(&CASES[0], &settings, 1, &batch);
    Rig rig = {cpu, model_assemble(&settings.model, &toy, cpu)};
    rig.totals = rig_tensor(&rig, TYPE_F64, 1, TOTAL_COUNT, NULL);
    model_plan(rig.model, (BatchShape){batch.rows, batch.samples}, true);
    Error error;
    cr_assert(model_allocate(rig.model, &error), "%s", error.message);
    const Parameters *parameters = &rig.model->parameters;
    parameters_draw(parameters, 1, parameters->master.data);

    Pass pass = model_pass(rig.model, true, 0);
    pass.totals = rig.totals;
    pass.batches = (Batches){
        &(Batch){.wave = tensor_at(batch.wave, TYPE_F32, batch.rows, batch.samples), .key = batch.key}, 1};
    loss_of(&rig, &pass);
    model_backward(rig.model, &pass);
    for (int64_t i = 0; i < parameters->entry_count; i++) {
        const char *name = parameters->entries[i].name;
        if (starts_with(name, "toy.") || strstr(name, "feature_projection"))
            expect_slopes(&rig, &pass, &parameters->entries[i]);
    }
    host_batch_free(&batch);
    rig_destroy(&rig);
}

Test(model, the_best_score_is_lowest_in_the_first_deciding_statistic_and_then_in_the_next) {
    const Statistic list[] = {{"loss"}, {"wer", .decides_best = true}, {"cer", .decides_best = true}, {0}};
    const Score score = {list, {1, 0.5, 0.3}};
    cr_expect(is_better(&(Score){list, {9, 0.4, 0.9}}, &score));
    cr_expect(is_better(&(Score){list, {9, 0.5, 0.2}}, &score));
    cr_expect_not(is_better(&(Score){list, {0, 0.5, 0.3}}, &score));
    cr_expect_not(is_better(&(Score){list, {0, NAN, 0}}, &score));
}

Test(model, layerdrop_skips_layers_at_its_rate_in_training_only) {
    enum { BATCHES = 200, LAYERS = 5 };
    Settings settings;
    case_settings(&CASES[2], cpu, &settings);
    settings.model.encoder_layers = LAYERS;
    settings.model.encoder_layerdrop = 0.3;
    Rig rig = case_rig(&CASES[2], &settings, cpu);
    HostBatch batch = {0};
    int skipped[2] = {0};
    for (int i = 0; i < BATCHES + 10; i++) {
        case_batch(&CASES[2], &settings, i, &batch);
        const Pass pass = rig_pass(&rig, &batch, i < BATCHES, 0);
        model_forward(rig.model, &pass);
        for (int layer = 0; layer < LAYERS; layer++)
            skipped[pass.training] += !tensor_present(rig.model->encoder.layer_outputs[layer]);
    }
    cr_expect_eq(skipped[false], 0);
    cr_expect_float_eq(skipped[true], 300, 4 * sqrt(1000 * 0.3 * 0.7));
    host_batch_free(&batch);
    rig_destroy(&rig);
}

Test(model, dropout_keeps_the_mean_and_drops_independently) {
    enum { ROWS = 300, COLS = 333, COUNT = ROWS * COLS };
    float *values = NEW(float, COUNT);
    for (int i = 0; i < COUNT; i++)
        values[i] = 1;
    const Tensor tensor = tensor_at(values, TYPE_F32, ROWS, COLS);
    op_dropout(cpu, &(DropoutOp){.output = tensor, .input = tensor, .dropout = {0.1f, {{5, 6}, 7}}});
    double sum = 0, dropped = 0, beside = 0, above = 0;
    for (int i = 0; i < COUNT; i++) {
        sum += values[i];
        dropped += values[i] == 0;
        beside += values[i] == 0 && values[(i + 1) % COUNT] == 0;
        above += values[i] == 0 && values[(i + COLS) % COUNT] == 0;
    }
    cr_expect_float_eq(sum / COUNT, 1, 0.004);
    cr_expect_float_eq(dropped / COUNT, 0.1, 0.004);
    cr_expect_float_eq(beside / COUNT, 0.01, 0.0015);
    cr_expect_float_eq(above / COUNT, 0.01, 0.0015);
    free(values);
}

Test(model, gumbel_noise_chooses_codes_by_their_softmax) {
    enum { FRAMES = 20000, ENTRIES = 5 };
    static const double CHANCES[ENTRIES] = {0.5, 0.25, 0.15, 0.08, 0.02};
    static float logits[FRAMES][ENTRIES], quantized[FRAMES], codebook[ENTRIES], slopes[ENTRIES];
    static int32_t codes[FRAMES];
    double totals[TOTAL_COUNT] = {0}, counts[ENTRIES] = {0};
    for (int i = 0; i < FRAMES * ENTRIES; i++)
        logits[i / ENTRIES][i % ENTRIES] = log(CHANCES[i % ENTRIES]);
    op_quantize(cpu, &(QuantizeOp){.quantized = tensor_at(quantized, TYPE_F32, FRAMES, 1),
                                   .codes = tensor_at(codes, TYPE_I32, FRAMES, 1),
                                   .logits = tensor_at(logits, TYPE_F32, FRAMES, ENTRIES),
                                   .codebook = tensor_at(codebook, TYPE_F32, ENTRIES, 1),
                                   .masked = {1, FRAMES, FRAMES},
                                   .noisy = true,
                                   .temperature = 2,
                                   .slopes = tensor_at(slopes, TYPE_F32, 1, ENTRIES),
                                   .totals = tensor_at(totals, TYPE_F64, 1, TOTAL_COUNT)});
    for (int i = 0; i < FRAMES; i++)
        counts[codes[i]]++;
    for (int v = 0; v < ENTRIES; v++)
        cr_expect_float_eq(counts[v], FRAMES * CHANCES[v], 4 * sqrt(FRAMES * CHANCES[v]));
}

Test(model, negatives_are_uniform_over_the_other_frames) {
    enum { CLIPS = 3, COUNT = 5, DRAWS = 14000, FRAME = 7 };
    const Negatives negatives = {.same_clip = 1, .any_clip = 1};
    int counts[2][CLIPS * COUNT] = {0};
    for (int i = 0; i < 2 * DRAWS; i++)
        counts[i % 2][negative_from_word(negatives, (MaskedFrames){CLIPS, COUNT, 16}, FRAME, i % 2,
                                         random_word(negatives.stream, i))]++;
    for (int other = 0; other < CLIPS * COUNT; other++) {
        const double same = other != FRAME && other / COUNT == 1 ? DRAWS / 4 : 0,
                     any = other != FRAME ? DRAWS / 14 : 0;
        cr_expect(fabs(counts[0][other] - same) <= 4 * sqrt(same), "frame %d, same clip", other);
        cr_expect(fabs(counts[1][other] - any) <= 4 * sqrt(any), "frame %d, any clip", other);
    }
}

Test(model, the_recipes_have_fairseqs_parameter_counts) {
    const struct {
        const char *path;
        int64_t count;
    } recipes[] = {{SOURCE_DIR "/configs/tiny.ini", 755488},
                   {SOURCE_DIR "/configs/base.ini", 95044608},
                   {SOURCE_DIR "/configs/large.ini", 317390592},
                   {SOURCE_DIR "/configs/xls-r-1b.ini", 965514752}};
    for (int64_t i = 0; i < COUNT_OF(recipes); i++) {
        Settings settings;
        Error error;
        cr_assert(settings_load(&settings, recipes[i].path, NULL, 0, &error), "%s", error.message);
        Parameters parameters =
            parameters_declare(&settings.model, objective_of(&settings.model)->head.declare, TYPE_F32);
        cr_expect_eq(parameters.count, recipes[i].count);
        parameters_destroy(&parameters, cpu);
    }
}

Test(model, initial_weights_have_fairseqs_distributions) {
    const double uniform = 1 / sqrt(3); /* the deviation on ±1 */
    const struct {
        const char *name;
        double mean, deviation;
    } expected[] = {
        {"conv_layers.0.conv.weight", 0, sqrt(2.0 / 10)},
        {"conv_layers.1.conv.weight", 0, sqrt(2.0 / (512 * 3))},
        {"conv_layers.6.conv.bias", 0, uniform / sqrt(512 * 2)},
        {"conv_layers.0.layer_norm.weight", 1, 0},
        {"projection.weight", 0, uniform / sqrt(512)},
        {"projection.bias", 0, uniform / sqrt(512)},
        {"masked_spec_embed", 0.5, uniform / 2},
        {"weight_v", 0, sqrt(4.0 / (128 * 768))},
        {"weight_g", sqrt(4.0 * 48 / 128), sqrt(4.0 / (128 * 768) / 2)},
        {"pos_conv_embed.conv.bias", 0, 0},
        {"k_proj.weight", 0, 0.02},
        {"out_proj.weight", 0, 0.02},
        {"output_dense.weight", 0, 0.02},
        {"intermediate_dense.bias", 0, 0},
        {"final_layer_norm.bias", 0, 0},
        {"weight_proj.weight", 0, 1},
        {"weight_proj.bias", 0, 0},
        {"codevectors", 0.5, uniform / 2},
        {"project_q.weight", 0, uniform / sqrt(256)},
        {"project_hid.bias", 0, uniform / sqrt(768)},
    };
    Settings settings;
    settings_default(&settings);
    settings.model.encoder_layers = 1;
    settings.model.conv_bias = true;
    Parameters parameters =
        parameters_declare(&settings.model, objective_of(&settings.model)->head.declare, TYPE_F32);
    float *flat = NEW(float, parameters.length);
    parameters_draw(&parameters, 1, flat);
    for (int64_t i = 0; i < COUNT_OF(expected); i++) {
        const ParameterEntry *entry = parameters.entries;
        while (!strstr(entry->name, expected[i].name))
            cr_assert(++entry < parameters.entries + parameters.entry_count, "%s", expected[i].name);
        double sum = 0, squares = 0;
        for (int64_t j = 0; j < entry->count; j++) {
            sum += flat[entry->offset + j] - expected[i].mean;
            squares += pow(flat[entry->offset + j] - expected[i].mean, 2);
        }
        const double margin = 4 * expected[i].deviation / sqrt(entry->count);
        cr_expect(fabs(sum / entry->count) <= margin, "the mean of %s", entry->name);
        cr_expect(fabs(sqrt(squares / entry->count) - expected[i].deviation) <= margin, "the deviation of %s",
                  entry->name);
    }
    free(flat);
    parameters_destroy(&parameters, cpu);
}

/* The known-answer vectors published with Random123. */
Test(model, random_numbers_are_philox) {
    const RandomBlock zeros = random_block((RandomStream){0}, 0);
    const RandomBlock digits =
        random_block((RandomStream){{0x299f31d0a4093822, 0x0370734413198a2e}, 0x85a308d3}, 0x243f6a88);
    cr_expect_arr_eq(zeros.word, ((uint32_t[]){0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}), 16);
    cr_expect_arr_eq(digits.word, ((uint32_t[]){0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}), 16);
}
