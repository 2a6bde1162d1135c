#include "data/audio/speech_share.h"

#include "base/alloc.h"
#include "base/numbers.h"
#include "data/audio/loudness.h"

#include <math.h>
#include <stdlib.h>

enum {
    FRAME = SAMPLE_RATE / 40, /* 25 ms */
    REACH = 4,                /* frames on either side of a sound that count with it */
    BACKGROUND_PERCENTILE = 10,
};

/* Powers. */
#define DIGITAL_SILENCE 1e-10 /* −100 dBFS, which tells nothing of the room */
#define NEVER_SPEECH 1e-7     /* −70 dBFS */
#define ALWAYS_SPEECH 1e-3    /* −30 dBFS: a clip with no pause has no background to go by */
#define OVER_BACKGROUND 10.0  /* 10 dB */

static double background_of(const double *powers, int64_t frames) {
    double *sorted = NEW(double, frames);
    int64_t count = 0;
    for (int64_t i = 0; i < frames; i++)
        if (powers[i] > DIGITAL_SILENCE)
            sorted[count++] = powers[i];
    qsort(sorted, (size_t)count, sizeof *sorted, compare_doubles);
    const double background = sorted[count * BACKGROUND_PERCENTILE / 100];
    free(sorted);
    return background;
}

double speech_share(const float *samples, int64_t count) {
    const int64_t frames = count / FRAME;
    if (frames == 0)
        return 0;
    double *powers = NEW(double, frames);
    measure_powers(samples, frames, FRAME, powers);
    const double threshold =
        fmin(fmax(OVER_BACKGROUND * background_of(powers, frames), NEVER_SPEECH), ALWAYS_SPEECH);
    int64_t speech = 0, counted_to = 0;
    for (int64_t i = 0; i < frames; i++)
        if (powers[i] > threshold) {
            const int64_t end = min64(i + REACH + 1, frames);
            speech += end - max64(i - REACH, counted_to);
            counted_to = end;
        }
    free(powers);
    return (double)speech / (double)frames;
}
