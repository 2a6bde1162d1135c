#include "data/audio/audio.h"

#include "base/alloc.h"
#include "base/numbers.h"
#include "data/audio/channels.h"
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

static bool go_to(Decoder *decoder, int64_t frame) {
    const int64_t reached = decoder->seek(decoder, frame);
    return reached >= 0 && skip_frames(decoder, frame - reached) == frame - reached;
}

static AudioProblem decode_the_end(Decoder *decoder, AudioFacts *facts) {
    const int64_t stated = facts->frames, sure = stated < 0 ? 0 : stated - decoder->unsure_frames;
    facts->frames = sure;
    if (go_to(decoder, sure))
        facts->frames += skip_frames(decoder, stated < 0 ? INT64_MAX : stated - sure);
    facts->is_cut |= facts->frames < stated;
    return decoder->fault;
}

AudioProblem audio_measure(AudioFile file, AudioFacts *facts) {
    Decoder decoder;
    AudioProblem problem = decoder_open(&decoder, file);
    *facts = decoder.facts;
    if (!problem && (facts->frames < 0 || decoder.unsure_frames > 0))
        problem = decode_the_end(&decoder, facts);
    problem = decoder_close(&decoder, problem);
    if (problem)
        return problem;
    if (facts->frames / facts->rate > MAX_SECONDS)
        return AUDIO_PAST_HOURS;
    return facts->frames > 0 ? AUDIO_OK : facts->is_cut ? AUDIO_TRUNCATED : AUDIO_NO_SAMPLES;
}

/* Reads up to `count` frames, of which `needed` must exist. */
static AudioProblem read_checked(Decoder *decoder, int64_t first, int64_t count, int64_t needed, float *mono,
                                 int *better_channel) {
    if (decoder->facts.frames >= 0 && first + needed > decoder->facts.frames)
        return decoder->facts.is_cut ? AUDIO_TRUNCATED : AUDIO_SHORTER;
    if (decoder->facts.frames >= 0)
        count = min64(count, decoder->facts.frames - first);
    decoder->wanted = (Range){first, first + needed};
    const bool is_there = go_to(decoder, first);
    const int64_t got = is_there ? read_mono(decoder, count, mono, better_channel) : 0;
    if (!is_there || got < needed)
        return decoder->fault ? decoder->fault : AUDIO_TRUNCATED;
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
static AudioProblem read_resampled(Decoder *decoder, int64_t first, int64_t count, float *samples,
                                   int *better_channel) {
    const int64_t rate = decoder->facts.rate;
    const int64_t margin = FILTER_MARGIN * SAMPLE_RATE / min64(rate, SAMPLE_RATE);
    const int64_t grid = SAMPLE_RATE / greatest_common_divisor(rate, SAMPLE_RATE);
    const int64_t start = max64(first - margin, 0) / grid * grid, wanted = first + count - start;
    const int64_t frames = ceil_div((wanted + margin) * rate, SAMPLE_RATE);
    /* Zeros follow the end of the file. */
    float *source = NEW(float, frames), *resampled = NEW(float, wanted);
    const AudioProblem problem = read_checked(decoder, start * rate / SAMPLE_RATE, frames,
                                              wanted * rate / SAMPLE_RATE, source, better_channel);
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

static AudioProblem read_channel(AudioFile file, int64_t first, int64_t count, float *samples,
                                 int *better_channel) {
    Decoder decoder;
    AudioProblem problem = decoder_open(&decoder, file);
    if (!problem && file.channel > decoder.facts.channels)
        problem = AUDIO_NO_CHANNEL;
    if (!problem)
        problem = decoder.facts.rate == SAMPLE_RATE
                      ? read_checked(&decoder, first, count, count, samples, better_channel)
                      : read_resampled(&decoder, first, count, samples, better_channel);
    return decoder_close(&decoder, !problem && decoder.is_damaged ? AUDIO_DAMAGED : problem);
}

AudioProblem audio_read(AudioFile file, int64_t first, int64_t count, float *samples) {
    int better_channel = 0;
    const AudioProblem problem = read_channel(file, first, count, samples, &better_channel);
    file.channel = better_channel;
    return better_channel ? read_channel(file, first, count, samples, &better_channel) : problem;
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
