#include "kernels/cpu/int8_factors.h"

/* The nearest integer, in the low bits of each lane. */
INLINE WordVec nearest(Vec x) {
    return (WordVec)(x + ROUNDER);
}

INLINE Vec as_number(WordVec nearest) {
    return (Vec)nearest - ROUNDER;
}

static float inverse_or_zero(float x) {
    return x > 1e-30f ? 1 / x : 0;
}

/* ---- Activations ---- */

typedef struct {
    float low, high;
} Spread;

/* It includes 0, which fills the last group up. If a value is not finite, `low` is NaN. */
static Spread spread_of(const float *row, int64_t length) {
    Vec lows[4] = {0}, highs[4] = {0}, sums[4] = {0};
    for (int64_t k = 0; k < length; k += INT8_GROUP) {
        UNROLLED
        for (int64_t i = 0; i < 4; i++) {
            const Vec x = load_padded(row, k + i * LANES, length);
            lows[i] = larger(lows[i], -x);
            highs[i] = larger(highs[i], x);
            sums[i] += x;
        }
    }
    const float low = -largest_lane(larger(larger(lows[0], lows[1]), larger(lows[2], lows[3])));
    return (Spread){isfinite(sum_lanes(sums[0] + sums[1] + sums[2] + sums[3])) ? low : NAN,
                    largest_lane(larger(larger(highs[0], highs[1]), larger(highs[2], highs[3])))};
}

/* The remainder is in steps of the row, from −½ to ½. */
INLINE void quantize_row(float *words, float *remainder_words, const float *row, const float *upcoming,
                         int64_t length, RowScale scale) {
    const float inverse = inverse_or_zero(scale.step);
    for (int64_t k = 0; k < length; k += INT8_GROUP) {
        WordVec bytes[4], remainders[4];
        UNROLLED
        for (int64_t i = 0; i < 4; i++) {
            prefetch_far(upcoming + k + i * LANES);
            const Vec steps = (load_padded(row, k + i * LANES, length) - scale.low) * inverse;
            bytes[i] = nearest(steps);
            remainders[i] = nearest((steps - as_number(bytes[i])) * 254 + 127);
        }
        store_whole(words + k / 4, int8_words(bytes));
        if (remainder_words)
            store_whole(remainder_words + k / 4, int8_words(remainders));
    }
}

/* Rounding adds noise of step/√12 to each value. Outputs go into a softmax, a GELU or a sum of normalised
 * rows, so their scale is about 1 in any model. */
int64_t quantize_rows(Tensor words, RowScale *scales, Tensor values, float weight_norm) {
    const float most_output_noise = 0.05f, noise_of_a_step = weight_norm / sqrtf(12);
    int64_t count = 0;
    for (int64_t row = 0; row < values.rows; row++) {
        const float *from = row_of(values, row), *upcoming = row_of(values, row + 2);
        const Spread spread = spread_of(from, values.cols);
        const float step = (spread.high - spread.low) / 255;
        const RowScale scale = {spread.low, step, row};
        float *to = row_of(words, count);
        scales[count++] = scale;
        if (step * noise_of_a_step > most_output_noise) {
            quantize_row(to, to + words.stride, from, upcoming, values.cols, scale);
            scales[count++] = (RowScale){-step / 2, step / 254, row, .is_remainder = true};
        } else {
            quantize_row(to, NULL, from, upcoming, values.cols, scale);
        }
    }
    return count;
}

/* ---- Weights ---- */

/* The largest size of a weight, or of the sum of the two in a half word. That sum then rounds to at most 128,
 * and 255·128 is within the 16 bits of add_int8_products(). */
static float reach_of(const float *weights, int64_t length) {
    Vec reach = {0};
    for (int64_t k = 0; k < length; k += 2 * (int64_t)LANES) {
        const Vec first = load_padded(weights, k, length), second = load_padded(weights, k + LANES, length);
        reach = larger(larger(reach, magnitude_of(first + second)),
                       larger(magnitude_of(first), magnitude_of(second)));
    }
    return largest_lane(reach);
}

double quantize_panel(float *panel, Tensor weights) {
    const int64_t length = weights.cols, words = depth_in_words(PRECISION_INT8, length);
    const Tensor rows = tensor_at(panel, TYPE_F32, words + INT8_PANEL_EXTRA, TILE_COLS);
    clear_floats(panel, tensor_count(rows));
    double squares = 0;
    for (int64_t col = 0; col < weights.rows; col++) {
        const float *from = row_of(weights, col);
        const float scale = reach_of(from, length) / 127, inverse = inverse_or_zero(scale);
        Vec sums = {0};
        for (int64_t k = 0; k < length; k += INT8_GROUP) {
            WordVec bytes[4];
            for (int64_t i = 0; i < 4; i++) {
                bytes[i] = nearest(load_padded(from, k + i * LANES, length) * inverse);
                sums += as_number(bytes[i]);
            }
            const WordVec group = (WordVec)int8_words(bytes);
            for (int64_t lane = 0; lane < LANES; lane++)
                memcpy(row_of(rows, k / 4 + lane) + col, &(uint32_t){group[lane]}, sizeof(uint32_t));
        }
        row_of(rows, words + COLUMN_SCALES)[col] = scale;
        row_of(rows, words + COLUMN_SUMS)[col] = scale * sum_lanes(sums);
        squares += dot_product(from, from, length);
    }
    return squares;
}
