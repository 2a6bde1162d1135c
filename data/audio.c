#include "data/audio.h"

#include "base/alloc.h"
#include "base/numbers.h"
#include "data/decoder.h"

#include <math.h>
#include <soxr.h>
#include <stdlib.h>
#include <string.h>

#define LOUDEST_SAMPLE 32.0f /* float files may pass 1, but not by 30 dB */
#define QUIETEST_PEAK 3.1623e-4f

AudioProblem audio_length(const char *path, int64_t *samples) {
    Decoder *decoder;
    AudioFormat format;
    AudioProblem problem = decoder_open(path, &decoder, &format);
    if (problem)
        return problem;
    int64_t frames = 0;
    problem = decoder_length(decoder, &frames);
    decoder_close(decoder);
    if (frames > INT64_MAX / SAMPLE_RATE)
        return AUDIO_BAD_HEADER;
    *samples = frames * SAMPLE_RATE / format.rate;
    return problem;
}

/* Reads up to `count` frames, of which `needed` must exist. */
static AudioProblem read_checked(Decoder *decoder, int64_t first, int64_t count, int64_t needed,
                                 float *mono) {
    int64_t got;
    const AudioProblem problem = decoder_read(decoder, first, count, mono, &got);
    if (problem || got < needed)
        return problem ? problem : AUDIO_TRUNCATED;
    for (int64_t i = 0; i < got; i++)
        if (!(fabsf(mono[i]) <= LOUDEST_SAMPLE))
            return isfinite(mono[i]) ? AUDIO_OUT_OF_RANGE : AUDIO_NOT_FINITE;
    return AUDIO_OK;
}

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* A resampled slice matches the resampled file only if it starts at an instant where both rates have a
 * sample, and has a margin for the filter on both sides. */
static AudioProblem read_resampled(Decoder *decoder, int64_t rate, int64_t first, int64_t count,
                                   float *samples) {
    const int64_t margin = INT64_C(160) * SAMPLE_RATE / min64(rate, SAMPLE_RATE);
    const int64_t grid = SAMPLE_RATE / greatest_common_divisor(rate, SAMPLE_RATE);
    const int64_t start = max64(first - margin, 0) / grid * grid, wanted = first + count - start;
    const int64_t frames = ceil_div((wanted + margin) * rate, SAMPLE_RATE);
    float *source = NEW(float, frames),
          *resampled = NEW(float, wanted); /* zeros follow the end of the file */
    const AudioProblem problem =
        read_checked(decoder, start * rate / SAMPLE_RATE, frames, wanted * rate / SAMPLE_RATE, source);
    if (!problem) {
        const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
        size_t made;
        const soxr_error_t failed = soxr_oneshot((double)rate, SAMPLE_RATE, 1, source, (size_t)frames, NULL,
                                                 resampled, (size_t)wanted, &made, NULL, &quality, NULL);
        REQUIRE(!failed && (int64_t)made == wanted);
        memcpy(samples, resampled + (first - start), (size_t)count * sizeof *samples);
    }
    free(source);
    free(resampled);
    return problem;
}

AudioProblem audio_read(const char *path, int64_t first, int64_t count, float *samples) {
    Decoder *decoder;
    AudioFormat format;
    AudioProblem problem = decoder_open(path, &decoder, &format);
    if (problem)
        return problem;
    problem = format.rate == SAMPLE_RATE ? read_checked(decoder, first, count, count, samples)
                                         : read_resampled(decoder, format.rate, first, count, samples);
    decoder_close(decoder);
    return problem;
}

AudioProblem check_audible(const float *samples, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (fabsf(samples[i]) >= QUIETEST_PEAK)
            return AUDIO_OK;
    return AUDIO_SILENT;
}

void normalize_wave(float *samples, int64_t count, double epsilon) {
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += samples[i];
        squares += (double)samples[i] * samples[i];
    }
    const double mean = sum / (double)count;
    const double scale = 1 / sqrt(fmax(squares / (double)count - mean * mean, 0) + epsilon);
    for (int64_t i = 0; i < count; i++)
        samples[i] = (float)((samples[i] - mean) * scale);
}
