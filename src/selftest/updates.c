#include "src/selftest/checks.h"

#include "base/alloc.h"
#include "src/selftest/mirror.h"

#include <stdlib.h>

enum { MOST_BATCHES = 3 * CASE_PASSES };

typedef struct {
    double loss;
    double *gradients, *weights; /* before and after the optimizer's step */
    int64_t length, choices_a_frame;
    int32_t *choices[MOST_BATCHES]; /* of a head that makes some: [masked frames, choices_a_frame] */
} Outcome;

/* Without the filler rows. */
static int32_t *read_choices(const Rig *rig, Tensor output, MaskedFrames masked) {
    int32_t *choices = NEW(int32_t, tensor_count(output));
    tensor_read(rig->device, choices, output);
    for (int64_t i = 0; i < masked_total(masked) * output.cols; i++)
        choices[i] = choices[masked_row(masked, i / output.cols) * output.cols + i % output.cols];
    return choices;
}

/* Its batches have the numbers from `first` on. */
static void run_pass(Rig *rig, const Pass *pass, int64_t first, const Outcome *choices_from,
                     Outcome *outcome) {
    Batch *batches = pass->batches.items;
    const int64_t count = pass->batches.count;
    REQUIRE(first + count <= MOST_BATCHES);
    for (int64_t i = 0; i < count && choices_from && choices_from->choices[first + i]; i++)
        batches[i].given_choices =
            rig_tensor(rig, TYPE_I32, masked_total(batches[i].masked), choices_from->choices_a_frame,
                       choices_from->choices[first + i]);
    model_forward(rig->model, pass);
    outcome->choices_a_frame = rig->model->heads->output.cols;
    for (int64_t i = 0; i < count && rig->model->heads->output.type == TYPE_I32; i++)
        outcome->choices[first + i] = read_choices(rig, rig->model->heads[i].output, batches[i].masked);
    model_backward(rig->model, pass);
    for (int64_t i = 0; i < count; i++)
        tensor_destroy(rig->device, &batches[i].given_choices);
}

static Outcome run_update(const Case *test, const Settings *settings, Device *device,
                          const Outcome *choices_from) {
    Rig rig = case_rig(test, settings, device);
    Outcome outcome = {.length = rig.model->parameters.length};
    for (int64_t i = 0; i < CASE_PASSES; i++) {
        const Pass pass = case_pass(test, settings, &rig, i);
        run_pass(&rig, &pass, i * pass.batches.count, choices_from, &outcome);
    }
    outcome.gradients = tensor_values(device, rig.model->parameters.gradients);
    optimizer_step(&rig.optimizer, rig.totals, 0);
    outcome.weights = tensor_values(device, rig.model->parameters.master);
    double totals[TOTAL_COUNT];
    rig_totals(&rig, totals);
    outcome.loss = score_from_totals(statistics_of(&settings->model), totals).values[0];
    rig_destroy(&rig);
    return outcome;
}

static void free_outcome(Outcome *outcome) {
    free(outcome->gradients);
    free(outcome->weights);
    for (int i = 0; i < MOST_BATCHES; i++)
        free(outcome->choices[i]);
}

UpdateErrors compare_updates(const Case *test, const Settings *settings, Device *subject, Device *oracle) {
    Outcome expected = run_update(test, settings, oracle, NULL);
    const Outcome *choices_from = subject->compute_type == TYPE_BF16 ? &expected : NULL;
    Outcome first = run_update(test, settings, subject, choices_from),
            second = run_update(test, settings, subject, choices_from);
    const UpdateErrors errors = {relative_error(&first.loss, &expected.loss, 1),
                                 relative_error(first.gradients, expected.gradients, first.length),
                                 first.loss == second.loss &&
                                     relative_error(first.weights, second.weights, first.length) == 0 &&
                                     relative_error(first.gradients, second.gradients, first.length) == 0};
    free_outcome(&expected);
    free_outcome(&first);
    free_outcome(&second);
    return errors;
}
