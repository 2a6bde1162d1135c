#include "tests/support/muon_checks.h"

#include "base/alloc.h"
#include "kernels/op_errors.h"
#include "src/selftest/cases.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#define NETWORK                                                                                       \
    "model.encoder_layers=2 model.conv_dim=9 model.conv_kernel=10,3,2 model.conv_stride=5,2,2 "       \
    "model.encoder_embed_dim=16 model.encoder_ffn_embed_dim=35 model.encoder_attention_heads=2 "      \
    "model.conv_pos=2 model.conv_pos_groups=2 objective.final_dim=8 objective.latent_vars=4 "         \
    "objective.mask_length=2 objective.num_negatives=4 optimizer.lr=0.01 optimizer.warmup_updates=0 " \
    "optimizer.weight_decay=3 optimizer.clip_norm=2 "

static const Case ADAM = {"Adam", NETWORK, 2, 200},
                  MUON = {"Muon", NETWORK "optimizer.type=muon optimizer.muon_momentum=0.9", 2, 200};
static const double BETA = 0.9, DIVISOR = 7;

static Rig rig_for(const Case *test, Device *device) {
    Settings settings;
    case_settings(test, device, &settings);
    return case_rig(test, &settings, device);
}

static bool belongs_to_muon(const char *name) {
    static const char *const MATRICES[] = {"_proj.weight", "_dense.weight", "projection.projection.weight",
                                           "conv_layers.1.conv.weight", "conv_layers.2.conv.weight"};
    for (int64_t i = 0; i < COUNT_OF(MATRICES); i++)
        if (strstr(name, MATRICES[i]) && !strstr(name, "quantizer"))
            return true;
    return false;
}

/* Noise, which grows from step to step, so that the clipping matters. The gaps stay zero. */
static float *gradients_of_step(const Parameters *parameters, int64_t step) {
    float *gradients = NEW(float, parameters->length);
    for (int64_t i = 0; i < parameters->entry_count; i++)
        random_fill_uniform(gradients + parameters->entries[i].offset, parameters->entries[i].count,
                            random_stream(random_key(1, step, 0), RANDOM_TEST_DATA, i), -1 - 9 * step,
                            1 + 9 * step);
    return gradients;
}

static void take_step(const Rig *rig, const float *gradients, int64_t step) {
    const double totals[TOTAL_COUNT] = {[TOTAL_DIVISOR] = DIVISOR};
    tensor_write(rig->device, rig->totals, totals);
    tensor_write(rig->device, rig->model->parameters.gradients, gradients);
    optimizer_step(&rig->optimizer, rig->totals, step);
}

static double norm_of(const double *values, int64_t count) {
    double squares = 0;
    for (int64_t i = 0; i < count; i++)
        squares += values[i] * values[i];
    return sqrt(squares);
}

/* (X·Xᵀ)·Y, of matrices of one shape. The caller frees it. */
static double *gram_times(const double *x, const double *y, int64_t rows, int64_t cols) {
    double *product = NEW(double, rows *cols);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < rows; j++) {
            double gram = 0;
            for (int64_t k = 0; k < cols; k++)
                gram += x[i * cols + k] * x[j * cols + k];
            for (int64_t k = 0; k < cols; k++)
                product[i * cols + k] += gram * y[j * cols + k];
        }
    return product;
}

static void orthogonalise(double *x, int64_t rows, int64_t cols) {
    const double norm = norm_of(x, rows * cols);
    for (int64_t i = 0; i < rows * cols; i++)
        x[i] /= norm;
    for (int iteration = 0; iteration < 5; iteration++) {
        double *once = gram_times(x, x, rows, cols), *twice = gram_times(x, once, rows, cols);
        for (int64_t i = 0; i < rows * cols; i++)
            x[i] = 3.4445 * x[i] - 4.7750 * once[i] + 2.0315 * twice[i];
        free(once);
        free(twice);
    }
}

typedef struct {
    double lr;
    const double *gradients, *before, *after; /* flat; the first is clipped */
    double *momenta;
} Step;

static double error_of_matrix(const ParameterEntry *entry, Step step) {
    const int64_t rows = entry->shape[0], cols = entry->count / rows;
    double *expected = NEW(double, entry->count), *found = NEW(double, entry->count);
    for (int64_t i = 0, at = entry->offset; i < entry->count; i++, at++) {
        step.momenta[at] = BETA * step.momenta[at] + (1 - BETA) * step.gradients[at];
        expected[i] = BETA * step.momenta[at] + (1 - BETA) * step.gradients[at];
        found[i] = ((1 - 3 * step.lr) * step.before[at] - step.after[at]) /
                   (step.lr * 0.2 * sqrt(max64(rows, cols)));
    }
    orthogonalise(expected, rows, cols);
    const double error = relative_error(found, expected, entry->count);
    free(expected);
    free(found);
    return error;
}

static double *clipped(const float *gradients, int64_t length) {
    double *values = NEW(double, length);
    for (int64_t i = 0; i < length; i++)
        values[i] = gradients[i] / DIVISOR;
    const double norm = norm_of(values, length);
    cr_assert_gt(norm, 2);
    for (int64_t i = 0; i < length; i++)
        values[i] *= 2 / norm;
    return values;
}

/* The gradients are zero, and the rounded weights follow the others. */
static void expect_ready_for_the_next_update(const Rig *rig) {
    const Parameters *parameters = &rig->model->parameters;
    double *gradients = tensor_values(rig->device, parameters->gradients);
    cr_expect_eq(norm_of(gradients, parameters->length), 0, "the gradients are not cleared");
    free(gradients);
    if (!tensor_present(parameters->rounded))
        return;
    double *found = tensor_values(rig->device, parameters->rounded);
    parameters_round(parameters, rig->device, parameters->length);
    double *expected = tensor_values(rig->device, parameters->rounded);
    cr_expect_eq(relative_error(found, expected, parameters->length), 0, "the rounded weights differ");
    free(found);
    free(expected);
}

void expect_muon_follows_its_formula(Device *device, double limit) {
    Rig muon = rig_for(&MUON, device), adam = rig_for(&ADAM, device);
    const Parameters *parameters = &muon.model->parameters;
    double *momenta = NEW(double, parameters->length);
    for (int64_t number = 0; number < 2; number++) {
        float *sums = gradients_of_step(parameters, number);
        double *gradients = clipped(sums, parameters->length),
               *before = tensor_values(device, parameters->master);
        take_step(&muon, sums, number);
        take_step(&adam, sums, number);
        double *after = tensor_values(device, parameters->master),
               *by_adam = tensor_values(device, adam.model->parameters.master);
        const Step step = {learning_rate(&muon.optimizer.settings, number), gradients, before, after,
                           momenta};
        for (const ParameterEntry *entry = parameters->entries;
             entry < parameters->entries + parameters->entry_count; entry++) {
            const bool is_matrix = belongs_to_muon(entry->name);
            const double error =
                is_matrix ? error_of_matrix(entry, step)
                          : relative_error(after + entry->offset, by_adam + entry->offset, entry->count);
            cr_expect_leq(error, is_matrix ? limit : 0, "%s is off by %g", entry->name, error);
        }
        expect_ready_for_the_next_update(&muon);
        free(sums);
        free(gradients);
        free(before);
        free(after);
        free(by_adam);
    }
    free(momenta);
    rig_destroy(&muon);
    rig_destroy(&adam);
    device_close(device);
}

void expect_muon_skips_a_bad_gradient(Device *device) {
    Rig rig = rig_for(&MUON, device);
    const Parameters *parameters = &rig.model->parameters;
    float *gradients = gradients_of_step(parameters, 0);
    take_step(&rig, gradients, 0); /* so that the momenta are not zero */
    const Tensor state[] = {parameters->master, rig.optimizer.muon.momenta};
    const float bad[] = {NAN, -INFINITY, 1e30f};
    for (int64_t i = 0; i < COUNT_OF(bad); i++) {
        double *before[COUNT_OF(state)];
        for (int64_t j = 0; j < COUNT_OF(state); j++)
            before[j] = tensor_values(device, state[j]);
        gradients[parameters->weights->layers[0].expand.weight.offset] = bad[i];
        take_step(&rig, gradients, 1);
        for (int64_t j = 0; j < COUNT_OF(state); j++) {
            double *after = tensor_values(device, state[j]);
            cr_expect_eq(relative_error(after, before[j], state[j].cols), 0,
                         "muon.state is off by a step on %g", bad[i]);
            free(before[j]);
            free(after);
        }
        expect_ready_for_the_next_update(&rig);
    }
    free(gradients);
    rig_destroy(&rig);
    device_close(device);
}
