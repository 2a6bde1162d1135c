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

/* A backward pass sums these over a clip's frames, for each channel; D_WEIGHT is followed by one for each
 * further tap. With a norm over time it leaves out the first two, and the others are of g, the gradient at
 * the norm's output. */
enum { D_GAIN, D_BIAS, D_CONV_BIAS, D_WEIGHT };

/* Adds one clip's sums for one channel, which lie `step` apart, to the gradients. Over time, with
 * G = Σ g·(window − m):  d_gain = w·G/σ,  d_bias = Σ g,  d_weight = gain·(G − d_gain·Σw/σ)/σ. */
PORTABLE void add_wave_gradients(const WaveConvBackwardOp *op, int64_t clip, int64_t channel,
                                 const float *sums, int64_t step) {
    const int64_t taps = op->d_weight.cols;
    const float *by_tap = sums + D_WEIGHT * step, sum = sums[D_CONV_BIAS * step];
    float *d_weight = (float *)op->d_weight.data + channel * taps;
    if (!op->forward.over_time) {
        for (int64_t tap = 0; tap < taps; tap++)
            d_weight[tap] += by_tap[tap * step];
        ((float *)op->d_gain.data)[channel] += sums[D_GAIN * step];
        ((float *)op->d_bias.data)[channel] += sums[D_BIAS * step];
        if (tensor_present(op->d_conv_bias))
            ((float *)op->d_conv_bias.data)[channel] += sum;
        return;
    }
    const double *moments =
        (const double *)op->forward.tap_moments.data + clip * op->forward.tap_moments.cols;
    const float *weight = (const float *)op->forward.weight.data + channel * taps;
    const double gain = ((const float *)op->forward.gain.data)[channel];
    const double inverse = channel_moments(moments, weight, taps).inverse_deviation;
    double d_gain = 0;
    for (int64_t tap = 0; tap < taps; tap++)
        d_gain += inverse * weight[tap] * (by_tap[tap * step] - sum * moments[tap]);
    for (int64_t tap = 0; tap < taps; tap++) {
        const double along = d_gain * inverse * covariance_times(moments, weight, taps, tap);
        d_weight[tap] += (float)(gain * inverse * (by_tap[tap * step] - sum * moments[tap] - along));
    }
    ((float *)op->d_gain.data)[channel] += (float)d_gain;
    ((float *)op->d_bias.data)[channel] += sum;
}
