#include "src/engine/levelling.h"

#include "base/numbers.h"

#include <math.h>

#define WEAKEST_SPEECH 0.1 /* of the mean power */

enum { CLEAR_SOUND = 10 /* dB */, LEAST_SPEECH_SAMPLES = SAMPLE_RATE / 4 };

/* The mean power of its clear sound, or 0 if it has too little of that to be speech. */
static double power_of_speech(const float *wave, const Loudness *loudness, Range frames, int64_t stride) {
    double sum = 0;
    int64_t clear = 0;
    for (int64_t frame = frames.begin; frame < frames.end; frame++) {
        if (loudness[frame] < CLEAR_SOUND)
            continue;
        double power;
        measure_powers(wave + frame * stride, 1, stride, &power);
        sum += power;
        clear++;
    }
    return clear * stride >= LEAST_SPEECH_SAMPLES ? sum / (double)clear : 0;
}

static Range stretch_from(const int64_t *origins, int64_t first, int64_t frames) {
    int64_t end = min64(first + 1, frames);
    while (end < frames && origins[end] == origins[end - 1] + 1)
        end++;
    return (Range){first, end};
}

void raise_weak_stretches(float *wave, const Loudness *loudness, const int64_t *origins, int64_t frames,
                          int64_t stride) {
    if (stretch_from(origins, 0, frames).end == frames)
        return;
    const double least = WEAKEST_SPEECH * power_of_speech(wave, loudness, (Range){0, frames}, stride);
    for (Range stretch = {0}; stretch.end < frames;) {
        stretch = stretch_from(origins, stretch.end, frames);
        const double power = power_of_speech(wave, loudness, stretch, stride);
        const float gain = power > 0 && power < least ? (float)sqrt(least / power) : 1;
        for (int64_t i = stretch.begin * stride; gain > 1 && i < stretch.end * stride; i++)
            wave[i] *= gain;
    }
}
