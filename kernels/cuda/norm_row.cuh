/* Layer norm of a row that one block holds in its registers. The whole block must call these. */
#pragma once

#include "kernels/cuda/grid.cuh"

/* μ and 1/√(σ² + ε). Values past the row's end are zero. */
DEVICE float2 moments_of(const Chunk &x, int64_t col, int64_t cols) {
    const float mean = row_sum(sum_of(x)) / (float)cols;
    const Chunk centred = within(x - mean, col, cols, 0);
    return float2{mean, rsqrtf(row_sum(sum_of(centred * centred)) / (float)cols + NORM_EPSILON)};
}

DEVICE Chunk standardised(const Chunk &x, float2 moments) {
    return (x - moments.x) * moments.y;
}

/* From g, the gradient of the standardised row x̂: (g − mean g − x̂·mean(g·x̂))/σ. */
DEVICE Chunk standardise_backward(const Chunk &g, const Chunk &standard, float2 moments, int64_t cols) {
    const float2 sums = row_sums(sum_of(g), sum_of(g * standard));
    return (g - sums.x / (float)cols - standard * (sums.y / (float)cols)) * moments.y;
}
