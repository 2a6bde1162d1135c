#include "data/audio/decoder.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

void decoder_reset(Decoder *decoder) {
    if (decoder->close)
        decoder->close(decoder);
    free(decoder->decoded.samples);
    *decoder = (Decoder){decoder->file, decoder->bytes};
    decoder->bytes.position = 0;
}

AudioProblem decoder_close(Decoder *decoder, AudioProblem verdict) {
    decoder_reset(decoder);
    return range_close(&decoder->bytes, verdict);
}

void note_damage(Decoder *decoder, Range frames) {
    decoder->is_damaged |= frames.begin < decoder->wanted.end && frames.end > decoder->wanted.begin;
}

float *extend_decoded(Decoder *decoder, int64_t frames) {
    Decoded *decoded = &decoder->decoded;
    const int64_t channels = decoder->facts.channels, held = decoded->frames.end - decoded->frames.begin;
    decoded->frames.end += frames;
    RESERVE(decoded->samples, decoded->capacity, (held + frames) * channels);
    return decoded->samples + held * channels;
}

int64_t read_decoded(Decoder *decoder, float *samples, int64_t frames) {
    const Decoded *decoded = &decoder->decoded;
    const int64_t channels = decoder->facts.channels, first = decoder->position, end = first + frames;
    while (decoder->position < end && !decoder->fault) {
        const int64_t at = decoder->position;
        const Range piece = decoded->frames;
        if (at >= piece.end) {
            begin_decoded(decoder, piece.end);
            if (!decoder->decode_more(decoder))
                break;
            continue;
        }
        decoder->position = min64(at < piece.begin ? piece.begin : piece.end, end);
        float *next = samples + (at - first) * channels;
        const size_t bytes = (size_t)((decoder->position - at) * channels) * sizeof *samples;
        if (at < piece.begin)
            memset(next, 0, bytes);
        else
            memcpy(next, decoded->samples + (at - piece.begin) * channels, bytes);
    }
    return decoder->position - first;
}
