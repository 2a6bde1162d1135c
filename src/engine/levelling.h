/* A window is normalised as a whole, so a far speaker would be lost beside a near one. */
#pragma once

#include "data/audio/loudness.h"

/* The frames have `stride` samples each, and a stretch ends where their `origins` jump. A stretch whose
 * speech is over 10 dB under the mean of all is raised to that. Noise alone stays as it is. */
void raise_weak_stretches(float *wave, const Loudness *loudness, const int64_t *origins, int64_t frames,
                          int64_t stride);
