#include "kernels/cpu/internal.h"
#include "kernels/cpu/vector.h"

#include <math.h>

enum { CHUNK = 4096 };

static void gradient_squares(Device *device, const GradientSquaresOp *op) {
    const int64_t count = tensor_count(op->gradients), chunks = ceil_div(count, CHUNK);
    float *squares = cpu_scratch(device, 0, chunks).shared;
#pragma omp parallel for schedule(static)
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        const float *g = (const float *)op->gradients.data + chunk * CHUNK;
        squares[chunk] = dot_product(g, g, min64(CHUNK, count - chunk * CHUNK));
    }
    for (int64_t chunk = 0; chunk < chunks; chunk++)
        add_to_total(op->totals, TOTAL_GRADIENT_SQUARES, squares[chunk]);
}

static void adam_chunk(AdamOp op, int64_t first, int64_t count, float scale) {
    float *weights = (float *)op.weights.data + first, *gradients = (float *)op.gradients.data + first;
    float *means = (float *)op.first_moments.data + first, *squares = (float *)op.second_moments.data + first;
    FOR_VECTORS (v, count) {
        const Vec g = scale * load(gradients, v);
        const Vec mean = op.beta1 * load(means, v) + (1 - op.beta1) * g;
        const Vec square = op.beta2 * load(squares, v) + (1 - op.beta2) * g * g;
        store(weights, v, op.decay * load(weights, v) - op.step * mean / (square_root(square) + op.epsilon));
        store(means, v, mean);
        store(squares, v, square);
        store(gradients, v, splat(0));
    }
}

static void adam(Device *device, const AdamOp *op) {
    const float scale = gradient_scale(op->totals.data, op->clip_norm);
    if (isnan(scale)) {
        device->ops.zero(device, &(ZeroOp){.output = op->gradients});
        return;
    }
    const int64_t count = tensor_count(op->weights);
#pragma omp parallel for schedule(static)
    for (int64_t first = 0; first < count; first += CHUNK)
        adam_chunk(*op, first, min64(CHUNK, count - first), scale);
    if (tensor_present(op->rounded_weights))
        device->ops.convert(device, &(ConvertOp){.output = op->rounded_weights, .input = op->weights});
}

/* Returns Σ u². */
static float nesterov_chunk(NesterovOp op, int64_t first, int64_t count, float scale) {
    float *gradients = (float *)op.gradients.data + first, *momenta = (float *)op.momenta.data + first;
    FOR_VECTORS (v, count) {
        const Vec fresh = (1 - op.beta) * scale * load(gradients, v);
        const Vec momentum = op.beta * load(momenta, v) + fresh;
        store(momenta, v, momentum);
        store(gradients, v, op.beta * momentum + fresh);
    }
    return dot_product(gradients, gradients, count);
}

static void nesterov(Device *device, const NesterovOp *op) {
    const float scale = gradient_scale(op->totals.data, op->clip_norm);
    if (isnan(scale)) {
        device->ops.zero(device, &(ZeroOp){.output = op->gradients});
        device->ops.zero(device, &(ZeroOp){.output = op->direction});
        return;
    }
    const int64_t count = tensor_count(op->gradients), chunks = ceil_div(count, CHUNK);
    float *squares = cpu_scratch(device, 0, chunks).shared;
#pragma omp parallel for schedule(static)
    for (int64_t chunk = 0; chunk < chunks; chunk++)
        squares[chunk] = nesterov_chunk(*op, chunk * CHUNK, min64(CHUNK, count - chunk * CHUNK), scale);
    double sum = 0;
    for (int64_t chunk = 0; chunk < chunks; chunk++)
        sum += squares[chunk];
    const float inverse = 1 / fmaxf((float)sqrt(sum), DIRECTION_EPSILON);
#pragma omp parallel for schedule(static)
    for (int64_t first = 0; first < count; first += CHUNK)
        FOR_VECTORS (v, min64(CHUNK, count - first))
            store((float *)op->direction.data + first, v,
                  inverse * load((const float *)op->gradients.data + first, v));
}

static void descend_chunk(DescendOp op, int64_t first, int64_t count) {
    float *weights = (float *)op.weights.data + first;
    const float *direction = (const float *)op.direction.data + first;
    FOR_VECTORS (v, count)
        store(weights, v, op.decay * load(weights, v) - op.step * load(direction, v));
}

static void descend(Device *device, const DescendOp *op) {
    device->ops.zero(device, &(ZeroOp){.output = op->gradients});
    if (!isfinite(gradient_norm(op->totals.data)))
        return;
    const int64_t count = tensor_count(op->weights);
#pragma omp parallel for schedule(static)
    for (int64_t first = 0; first < count; first += CHUNK)
        descend_chunk(*op, first, min64(CHUNK, count - first));
    if (tensor_present(op->rounded_weights))
        device->ops.convert(device, &(ConvertOp){.output = op->rounded_weights, .input = op->weights});
}

void LEVEL_NAME(install_optimizer)(Device *device) {
    device->ops.gradient_squares = gradient_squares;
    device->ops.adam = adam;
    device->ops.nesterov = nesterov;
    device->ops.descend = descend;
}
