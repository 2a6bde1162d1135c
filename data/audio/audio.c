#include "data/audio/audio.h"

#include "base/alloc.h"
#include "base/numbers.h"
#include "data/audio/channels.h"
#include "data/audio/containers.h"
#include "data/audio/decoder_choice.h"

#include <math.h>
#include <soxr.h>
#include <stdlib.h>
#include <string.h>

#define LOUDEST_SAMPLE 32.0f     /* float files may pass 1, but not by 30 dB */
#define QUIETEST_PEAK 3.1623e-4f /* −70 dBFS */
#define MAX_SECONDS (INT64_C(1000) * 3600)
#define FILTER_MARGIN INT64_C(160) /* samples at the lower of the two rates */

const char *kind_name(AudioKind kind) {
    static const char *const NAMES[KIND_COUNT] = {"WAV",    "FLAC",  "MP3", "Vorbis",  "Opus",
                                                  "SPHERE", "other", "MP4", "Matroska"};
    return NAMES[kind];
}

AudioProblem audio_measure(AudioFile file, AudioFacts *facts) {
    Decoder decoder;
    AudioProblem problem = decoder_open(&decoder, file);
    *facts = decoder.facts;
    /* libsndfile reads only one track. To FFmpeg, a second stream may look like damage. */
    if ((!problem || decoder.fault) && range_has_text(&decoder.bytes, 0, "OggS")) {
        const AudioProblem of_pages = inspect_ogg_pages(&decoder.bytes, facts->kind == KIND_OTHER);
        problem = of_pages ? of_pages : problem;
    }
    if (!problem && facts->kind == KIND_FLAC && facts->frames < 0)
        problem = inspect_flac_frames(&decoder.bytes);
    if (!problem && facts->frames < 0) {
        facts->frames = skip_frames(&decoder, INT64_MAX);
        problem = decoder.fault;
    }
    problem = decoder_close(&decoder, problem);
    if (problem)
        return problem;
    if (facts->frames / facts->rate > MAX_SECONDS)
        return AUDIO_PAST_HOURS;
    return facts->frames == 0 ? AUDIO_NO_SAMPLES : AUDIO_OK;
}

/* Reads up to `count` frames, of which `needed` must exist. */
static AudioProblem read_checked(Decoder *decoder, int64_t first, int64_t count, int64_t needed,
                                 float *mono) {
    if (decoder->facts.frames >= 0 && first + needed > decoder->facts.frames)
        return AUDIO_SHORTER;
    const int64_t reached = decoder->seek(decoder, first);
    const bool is_there = reached >= 0 && skip_frames(decoder, first - reached) == first - reached;
    bool cancels = false;
    const int64_t got = is_there ? read_mono(decoder, count, mono, &cancels) : 0;
    if (!is_there || got < needed)
        return decoder->fault ? decoder->fault : AUDIO_TRUNCATED;
    for (int64_t i = 0; i < got; i++)
        if (!(fabsf(mono[i]) <= LOUDEST_SAMPLE))
            return isfinite(mono[i]) ? AUDIO_OUT_OF_RANGE : AUDIO_NOT_FINITE;
    return cancels ? AUDIO_CANCELS : AUDIO_OK;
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
    const int64_t margin = FILTER_MARGIN * SAMPLE_RATE / min64(rate, SAMPLE_RATE);
    const int64_t grid = SAMPLE_RATE / greatest_common_divisor(rate, SAMPLE_RATE);
    const int64_t start = max64(first - margin, 0) / grid * grid, wanted = first + count - start;
    const int64_t frames = ceil_div((wanted + margin) * rate, SAMPLE_RATE);
    /* Zeros follow the end of the file. */
    float *source = NEW(float, frames), *resampled = NEW(float, wanted);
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

AudioProblem audio_read(AudioFile file, int64_t first, int64_t count, float *samples) {
    Decoder decoder;
    AudioProblem problem = decoder_open(&decoder, file);
    const int64_t rate = decoder.facts.rate;
    if (!problem && file.channel > decoder.facts.channels)
        problem = AUDIO_NO_CHANNEL;
    if (!problem)
        problem = rate == SAMPLE_RATE ? read_checked(&decoder, first, count, count, samples)
                                      : read_resampled(&decoder, rate, first, count, samples);
    return decoder_close(&decoder, problem);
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
