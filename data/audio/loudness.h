/* How far each moment of a recording stands out from its background. It goes by energy alone, so music is as
 * loud as speech. Samples are at 16 kHz, and not normalised. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The mean square of each of so many frames of `hop` samples, without rumble and hum. */
void measure_powers(const float *samples, int64_t frames, int64_t hop, double *powers);

/* Decibels above the background, which is the level that the sound does not fall under for a second and a
 * half on end. So it follows a noise that comes and goes, and does not depend on the gain. */
typedef uint8_t Loudness;

#define LOUDNESS_BLUR 0.04 /* seconds by which smoothing widens a sound on either side */

void measure_loudness(const float *samples, int64_t frames, int64_t hop, Loudness *loudness);

static inline bool is_quiet(Loudness loudness) {
    return loudness < 5;
}
