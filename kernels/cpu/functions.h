/* exp, log, GELU and softmax on vectors, each good to a few units in the last place. NaN gives NaN. */
#pragma once

#include "kernels/cpu/vector.h"

#include <math.h>

/* For x ≤ 88. With x = n·log 2 + r and |r| ≤ ½·log 2, eˣ = 2ⁿ·eʳ, and eʳ is its Taylor series. */
INLINE Vec exponential(Vec x) {
    const float log2_high = 0x1.63p-1f, log2_low = (float)(M_LN2 - 0x1.63p-1);
    const Vec shifted = x * (float)M_LOG2E + ROUNDER;
    const Vec n = shifted - ROUNDER;
    const Vec r = x - n * log2_high - n * log2_low;
    const Vec high_terms = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720));
    const Vec series = 1 + r * (1 + r * (1.0f / 2 + r * (1.0f / 6 + r * high_terms)));
#if defined(__AVX512F__)
    return _mm512_maskz_scalef_ps(_mm512_cmp_ps_mask(x, splat(-87), _CMP_NLT_UQ), series, n);
#else
    const Vec power = (Vec)(((((IntVec)shifted & 0xff) + 127) & 0xff) << 23);
    return choose(x < -87.0f, splat(0), series * power);
#endif
}

/* For normal x > 0. With x = 2ⁿ·m and √½ ≤ m < √2, log m = 2·atanh((m − 1)/(m + 1)). */
INLINE Vec logarithm(Vec x) {
    const IntVec n = ((IntVec)x - (IntVec)splat((float)M_SQRT1_2)) >> 23;
    const Vec m = (Vec)((IntVec)x - n * (1 << 23));
    const Vec s = (m - 1) / (m + 1), q = s * s;
    const Vec series = 2 * s * (1 + q * (1.0f / 3 + q * (1.0f / 5 + q * (1.0f / 7 + q * (1.0f / 9)))));
    return __builtin_convertvector(n, Vec) * (float)M_LN2 + series;
}

/* Φ(x), from erfc as in Abramowitz and Stegun 7.1.26 (absolute error under 1e-7); `bell` is exp(−x²/2). */
INLINE Vec normal_cdf(Vec x, Vec bell) {
    const Vec t = 1 / (1 + magnitude_of(x) * (float)(0.3275911 * M_SQRT1_2));
    const Vec high_terms = 1.421413741f / 2 + t * (-1.453152027f / 2 + t * (1.061405429f / 2));
    const Vec tail = bell * t * (0.254829592f / 2 + t * (-0.284496736f / 2 + t * high_terms));
    return choose(x < 0, tail, 1 - tail);
}

INLINE Vec gelu_of(Vec x) {
    return x * normal_cdf(x, exponential(-0.5f * x * x));
}

/* Φ(x) + x·φ(x) */
INLINE Vec gelu_slope(Vec x) {
    const Vec bell = exponential(-0.5f * x * x);
    return normal_cdf(x, bell) + x * bell * (float)(0.5 * M_2_SQRTPI * M_SQRT1_2);
}

INLINE float largest_of(const float *row, int64_t count) {
    Vec largest = splat(-INFINITY);
    FOR_VECTORS (v, count)
        largest = larger(largest, within(v, load(row, v), -INFINITY));
    return largest_lane(largest);
}

/* output = softmax(scale·input), for scale > 0; they may be the same. Returns the log-sum-exp. */
INLINE float softmax(float *output, const float *input, int64_t count, float scale) {
    const float largest = largest_of(input, count);
    Vec sums = {0};
    FOR_VECTORS (v, count) {
        const Vec power = exponential(within(v, (load(input, v) - largest) * scale, -INFINITY));
        store(output, v, power);
        sums += power;
    }
    const float sum = sum_lanes(sums), inverse = 1 / sum;
    FOR_VECTORS (v, count)
        store(output, v, load(output, v) * inverse);
    return largest * scale + logf(sum);
}
