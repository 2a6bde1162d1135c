/* Layer norm of one row, forward and backward. */
#pragma once

#include "kernels/cpu/functions.h"
#include "kernels/ops.h"

typedef struct {
    const float *gain, *bias;
    int64_t cols;
    bool gelu;
} RowNorm;

typedef struct {
    float mean, inverse_deviation;
} Moments;

INLINE Moments moments_of(const float *x, int64_t cols) {
    Vec sums = {0}, squares = {0};
    FOR_VECTORS (v, cols)
        sums += load(x, v);
    const float mean = sum_lanes(sums) / (float)cols;
    FOR_VECTORS (v, cols) {
        const Vec centred = within(v, load(x, v) - mean, 0);
        squares += centred * centred;
    }
    return (Moments){mean, 1 / sqrtf(sum_lanes(squares) / (float)cols + NORM_EPSILON)};
}

INLINE Vec standardised(const float *x, Span span, Moments moments) {
    return (load(x, span) - moments.mean) * moments.inverse_deviation;
}

INLINE void normalise_row(RowNorm norm, float *output, const float *x, Moments moments) {
    FOR_VECTORS (v, norm.cols) {
        const Vec y = standardised(x, v, moments) * load(norm.gain, v) + load(norm.bias, v);
        store(output, v, norm.gelu ? gelu_of(y) : y);
    }
}

/* With g = gain·dy and x̂ the standardised row: dx = (g − mean g − x̂·mean(g·x̂))/σ. Adds to d_gain and d_bias.
 */
INLINE void normalise_row_backward(RowNorm norm, float *d_x, const float *d_output, const float *x,
                                   Moments moments, float *d_gain, float *d_bias) {
    Vec sums = {0}, products = {0};
    FOR_VECTORS (v, norm.cols) {
        const Vec standard = standardised(x, v, moments), gain = load(norm.gain, v);
        Vec d_y = load(d_output, v);
        if (norm.gelu)
            d_y *= gelu_slope(standard * gain + load(norm.bias, v));
        add_to(d_gain, v, d_y * standard);
        add_to(d_bias, v, d_y);
        const Vec g = d_y * gain;
        store(d_x, v, g);
        sums += g;
        products += g * standard;
    }
    const float mean = sum_lanes(sums) / (float)norm.cols, slope = sum_lanes(products) / (float)norm.cols;
    FOR_VECTORS (v, norm.cols)
        store(d_x, v,
              (load(d_x, v) - mean - standardised(x, v, moments) * slope) * moments.inverse_deviation);
}
