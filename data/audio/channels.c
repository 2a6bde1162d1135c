#include "data/audio/channels.h"

#include "base/numbers.h"

enum { CHUNK_SAMPLES = 16384 };

#define LEAST_KEPT 0.05 /* of the energy: −13 dB */

typedef struct {
    double of_sum, of_channel[MAX_CHANNELS];
} Energies;

static int64_t read_chunk(Decoder *decoder, int64_t frames, float chunk[CHUNK_SAMPLES]) {
    return decoder->read(decoder, chunk, min64(frames, CHUNK_SAMPLES / decoder->facts.channels));
}

int64_t skip_frames(Decoder *decoder, int64_t frames) {
    float chunk[CHUNK_SAMPLES];
    int64_t done = 0;
    for (int64_t got = 1; got > 0 && done < frames; done += got)
        got = read_chunk(decoder, frames - done, chunk);
    return done;
}

/* The sum of squares about the mean, so that a constant offset counts for nothing. */
static double energy_of(const float *samples, int64_t count, int64_t stride) {
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < count * stride; i += stride) {
        sum += samples[i];
        squares += (double)samples[i] * samples[i];
    }
    return count > 0 ? squares - sum * sum / (double)count : 0;
}

static void mix(const float *chunk, int64_t frames, int64_t channels, float *mono, Energies *energies) {
    for (int64_t i = 0; i < frames; i++) {
        float sum = 0;
        for (int64_t channel = 0; channel < channels; channel++)
            sum += chunk[i * channels + channel];
        mono[i] = sum / (float)channels;
    }
    energies->of_sum += energy_of(mono, frames, 1) * (double)(channels * channels);
    for (int64_t channel = 0; channel < channels; channel++)
        energies->of_channel[channel] += energy_of(chunk + channel, frames, channels);
}

/* Unrelated channels have as much energy in their sum as they have apart. The choice is the first that is
 * not quiet: which is the loudest may differ from crop to crop. */
static int channel_if_they_cancel(const Energies *energies, int64_t channels) {
    double apart = 0;
    for (int64_t channel = 0; channel < channels; channel++)
        apart += energies->of_channel[channel];
    for (int channel = 0; channel < channels && energies->of_sum < LEAST_KEPT * apart; channel++)
        if (energies->of_channel[channel] > apart / (double)(4 * channels))
            return 1 + channel;
    return 0;
}

int64_t read_mono(Decoder *decoder, int64_t frames, float *mono, int *better_channel) {
    const int64_t channels = decoder->facts.channels, picked = decoder->file.channel;
    if (channels == 1)
        return decoder->read(decoder, mono, frames);
    float chunk[CHUNK_SAMPLES];
    Energies energies = {0};
    int64_t done = 0;
    for (int64_t got = 1; got > 0 && done < frames; done += got) {
        got = read_chunk(decoder, frames - done, chunk);
        for (int64_t i = 0; picked && i < got; i++)
            mono[done + i] = chunk[i * channels + picked - 1];
        if (!picked)
            mix(chunk, got, channels, mono + done, &energies);
    }
    *better_channel = channel_if_they_cancel(&energies, channels);
    return done;
}
