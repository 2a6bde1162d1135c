/* Audio files as 16 kHz mono. Positions and lengths are in samples at that rate. Thread-safe. */
#pragma once

#include "data/problem.h"

#include <stdint.h>

AudioProblem audio_length(const char *path, int64_t *samples);

/* The same samples as that slice of the whole file would have. */
AudioProblem audio_read(const char *path, int64_t first, int64_t count, float *samples);

/* Whether the peak is under −70 dBFS. */
AudioProblem check_audible(const float *samples, int64_t count);

/* x ← (x − mean)/√(variance + epsilon) */
void normalize_wave(float *samples, int64_t count, double epsilon);

#define FAIRSEQ_WAVE_EPSILON 1e-5
