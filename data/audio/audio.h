/* Audio files as 16 kHz mono. Positions and lengths are in samples at that rate. Thread-safe. */
#pragma once

#include "data/audio/audio_file.h"

const char *kind_name(AudioKind kind);

/* Of all its channels: from the header, or by decoding where that does not tell. */
AudioProblem audio_measure(AudioFile file, AudioFacts *facts);

/* The same samples as that slice of the whole file would have. If its channels cancel in their mean, it is
 * one of them. With AUDIO_DAMAGED, the samples are there too. */
AudioProblem audio_read(AudioFile file, int64_t first, int64_t count, float *samples);

/* AUDIO_SILENT if the peak is under −70 dBFS. */
AudioProblem check_audible(const float *samples, int64_t count);

/* x ← (x − mean)/√(variance + epsilon) */
void normalize_wave(float *samples, int64_t count, double epsilon);
