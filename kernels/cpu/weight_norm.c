#include "kernels/cpu/internal.h"
#include "kernels/cpu/vector.h"

#include <math.h>

/* ⟨a[:, tap, :], b[:, tap, :]⟩ */
static float tap_product(Tensor a, Tensor b, int64_t tap, int64_t inputs) {
    double sum = 0;
    for (int64_t row = 0; row < a.rows; row++)
        sum += dot_product(row_of(a, row) + tap * inputs, row_of(b, row) + tap * inputs, inputs);
    return (float)sum;
}

static void weight_norm(Device *device, const WeightNormOp *op) {
    (void)device;
    const int64_t taps = op->gain.cols, inputs = op->weight.cols / taps;
    const float *gain = op->gain.data;
    float *norms = op->norms.data;
#pragma omp parallel for schedule(static)
    for (int64_t tap = 0; tap < taps; tap++)
        norms[tap] = sqrtf(tap_product(op->direction, op->direction, tap, inputs));
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < op->weight.rows; row++)
        for (int64_t tap = 0; tap < taps; tap++) {
            const float *direction = row_of(op->direction, row) + tap * inputs,
                        scale = gain[tap] / norms[tap];
            float *weight = row_of(op->weight, row) + tap * inputs;
            FOR_VECTORS (v, inputs)
                store(weight, v, scale * load(direction, v));
        }
}

/* dg = ⟨dW, v⟩/‖v‖ and dv = (g/‖v‖)·(dW − dg·v/‖v‖) */
static void weight_norm_backward(Device *device, const WeightNormBackwardOp *op) {
    const WeightNormOp *forward = &op->forward;
    const int64_t taps = forward->gain.cols, inputs = forward->weight.cols / taps;
    const float *gain = forward->gain.data, *norms = forward->norms.data;
    float *d_gain = cpu_scratch(device, 0, taps).shared;
#pragma omp parallel for schedule(static)
    for (int64_t tap = 0; tap < taps; tap++) {
        d_gain[tap] = tap_product(op->d_weight, forward->direction, tap, inputs) / norms[tap];
        row_of(op->d_gain, 0)[tap] += d_gain[tap];
    }
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < op->d_weight.rows; row++)
        for (int64_t tap = 0; tap < taps; tap++) {
            const float scale = gain[tap] / norms[tap], along = d_gain[tap] / norms[tap];
            const float *direction = row_of(forward->direction, row) + tap * inputs;
            const float *d_weight = row_of(op->d_weight, row) + tap * inputs;
            float *d_direction = row_of(op->d_direction, row) + tap * inputs;
            FOR_VECTORS (v, inputs)
                add_to(d_direction, v, scale * (load(d_weight, v) - along * load(direction, v)));
        }
}

void LEVEL_NAME(install_weight_norm)(OpTable *ops) {
    ops->weight_norm = weight_norm;
    ops->weight_norm_backward = weight_norm_backward;
}
