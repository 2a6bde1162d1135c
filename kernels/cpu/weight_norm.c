#include "kernels/cpu/internal.h"
#include "kernels/cpu/vector.h"

#include <math.h>

/* products[tap] = ⟨a[:, tap, :], b[:, tap, :]⟩. A task takes several taps, so as to read long runs. */
static void tap_products(float *products, Tensor a, Tensor b, int64_t taps) {
    enum { TAPS_A_TASK = 16 };
    const int64_t inputs = a.cols / taps;
#pragma omp parallel for schedule(static)
    for (int64_t first = 0; first < taps; first += TAPS_A_TASK) {
        const int64_t end = min64(first + TAPS_A_TASK, taps);
        double sums[TAPS_A_TASK] = {0};
        for (int64_t row = 0; row < a.rows; row++)
            for (int64_t tap = first; tap < end; tap++)
                sums[tap - first] +=
                    dot_product(row_of(a, row) + tap * inputs, row_of(b, row) + tap * inputs, inputs);
        for (int64_t tap = first; tap < end; tap++)
            products[tap] = (float)sums[tap - first];
    }
}

static void weight_norm(Device *device, const WeightNormOp *op) {
    (void)device;
    const int64_t taps = op->gain.cols, inputs = op->weight.cols / taps;
    const float *gain = op->gain.data;
    float *norms = op->norms.data;
    tap_products(norms, op->direction, op->direction, taps);
    for (int64_t tap = 0; tap < taps; tap++)
        norms[tap] = sqrtf(norms[tap]);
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
    tap_products(d_gain, op->d_weight, forward->direction, taps);
    for (int64_t tap = 0; tap < taps; tap++) {
        d_gain[tap] /= norms[tap];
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

void LEVEL_NAME(install_weight_norm)(Device *device) {
    device->ops.weight_norm = weight_norm;
    device->ops.weight_norm_backward = weight_norm_backward;
}
