#include "data/audio/loudness.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

#define HIGH_PASS_POLE 0.9 /* 270 Hz */

#define BACKGROUND_REACH 0.75 /* seconds on either side of a frame */

/* Levels, in dBFS. */
#define DIGITAL_SILENCE (-120.0f)
#define LOUD_BACKGROUND \
    (-35.0f) /* a steady sound above this may be a held note, unless more stands over it */
#define LEAST_CONTRAST 10.0f

void measure_powers(const float *samples, int64_t frames, int64_t hop, double *powers) {
    double before = frames > 0 ? samples[0] : 0, filtered = 0;
    for (int64_t frame = 0; frame < frames; frame++) {
        double sum = 0;
        for (const float *sample = samples + frame * hop; sample < samples + (frame + 1) * hop; sample++) {
            filtered = HIGH_PASS_POLE * filtered + (*sample - before);
            before = *sample;
            sum += filtered * filtered;
        }
        powers[frame] = sum / (double)hop;
        filtered = fabs(filtered) < 1e-20 ? 0 : filtered; /* subnormal numbers are slow */
    }
}

static Range around(int64_t frame, int64_t reach, int64_t frames) {
    return (Range){max64(frame - reach, 0), min64(frame + reach + 1, frames)};
}

/* The caller frees them. */
static float *smooth_levels(const float *samples, int64_t frames, int64_t hop) {
    double *powers = NEW(double, frames);
    float *levels = NEW(float, frames);
    measure_powers(samples, frames, hop, powers);
    const int64_t reach = llround(LOUDNESS_BLUR * SAMPLE_RATE) / hop;
    for (int64_t frame = 0; frame < frames; frame++) {
        const Range near = around(frame, reach, frames);
        double sum = 0;
        for (int64_t i = near.begin; i < near.end; i++)
            sum += powers[i];
        levels[frame] = fmaxf(10 * log10f((float)(sum / (double)(near.end - near.begin))), DIGITAL_SILENCE);
    }
    free(powers);
    return levels;
}

/* Minus the least of the values near each. Twice gives the greatest of the least: an opening. The caller
 * frees them. */
static float *negated_minima(const float *values, int64_t frames, int64_t reach) {
    float *minima = NEW(float, frames);
    for (int64_t frame = 0, lowest = -1; frame < frames; frame++) {
        const Range near = around(frame, reach, frames);
        const bool has_left = lowest < near.begin;
        lowest = has_left ? near.begin : lowest;
        for (int64_t i = has_left ? near.begin : near.end - 1; i < near.end; i++)
            lowest = values[i] <= values[lowest] ? i : lowest;
        minima[frame] = -values[lowest];
    }
    return minima;
}

void measure_loudness(const float *samples, int64_t frames, int64_t hop, Loudness *loudness) {
    const int64_t reach = llround(BACKGROUND_REACH * SAMPLE_RATE) / hop;
    float *levels = smooth_levels(samples, frames, hop), *minima = negated_minima(levels, frames, reach),
          *background = negated_minima(minima, frames, reach);
    float ceiling = LOUD_BACKGROUND;
    for (int64_t frame = 0; frame < frames; frame++)
        ceiling = fmaxf(ceiling, levels[frame] - LEAST_CONTRAST);
    for (int64_t frame = 0; frame < frames; frame++)
        loudness[frame] =
            (Loudness)fminf(fmaxf(levels[frame] - fminf(background[frame], ceiling), 0), UINT8_MAX);
    free(background);
    free(minima);
    free(levels);
}
