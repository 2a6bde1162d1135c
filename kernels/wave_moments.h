/* The first block's norm over time, in closed form from a clip's tap moments (see WaveConvOp).
 *
 * With m and Σ the mean and covariance of the samples under the taps, channel w has mean w·m and variance
 * wᵀΣw. The convolution's bias cancels. */
#pragma once

#include "kernels/ops.h"

#include <math.h>

typedef struct {
    double mean, inverse_deviation;
} ChannelMoments;

/* (Σw)[tap] */
PORTABLE double covariance_times(const double *tap_moments, const float *weight, int64_t taps, int64_t tap) {
    double sum = 0;
    for (int64_t other = 0; other < taps; other++)
        sum += tap_moments[taps + tap * taps + other] * weight[other];
    return sum;
}

PORTABLE ChannelMoments channel_moments(const double *tap_moments, const float *weight, int64_t taps) {
    double mean = 0, variance = 0;
    for (int64_t tap = 0; tap < taps; tap++) {
        mean += weight[tap] * tap_moments[tap];
        variance += weight[tap] * covariance_times(tap_moments, weight, taps, tap);
    }
    const ChannelMoments moments = {mean, 1 / sqrt(variance + NORM_EPSILON)};
    return moments;
}

/* Adds one clip's gradients for one channel. With g the gradient at the norm's output, `sum` is Σ_t g and
 * by_tap[j·step] is Σ_t g·(sample under tap j). Then, with G = by_tap − sum·m,
 *   d_gain = w·G/σ,  d_bias = sum,  d_weight = gain·(G − d_gain·Σw/σ)/σ. */
PORTABLE void add_channel_gradients(const double *tap_moments, const float *weight, int64_t taps, float gain,
                                    float sum, const float *by_tap, int64_t step, float *d_weight,
                                    float *d_gain, float *d_bias) {
    const double inverse = channel_moments(tap_moments, weight, taps).inverse_deviation;
    double gain_gradient = 0;
    for (int64_t tap = 0; tap < taps; tap++)
        gain_gradient += inverse * weight[tap] * (by_tap[tap * step] - sum * tap_moments[tap]);
    for (int64_t tap = 0; tap < taps; tap++) {
        const double along = gain_gradient * inverse * covariance_times(tap_moments, weight, taps, tap);
        d_weight[tap] += (float)(gain * inverse * (by_tap[tap * step] - sum * tap_moments[tap] - along));
    }
    *d_gain += (float)gain_gradient;
    *d_bias += sum;
}
