/* An open audio file, as floats at its own rate. Separate decoders may be used in separate threads. */
#pragma once

#include "base/numbers.h"
#include "data/audio/byte_range.h"

#include <stdbool.h>

typedef struct Decoder Decoder;

/* The last piece that a library has given, at its place in the recording. */
typedef struct {
    float *samples; /* interleaved */
    int64_t capacity;
    Range frames;
} Decoded;

struct Decoder {
    AudioFile file;
    ByteRange bytes;
    AudioFacts facts; /* with frames of −1 where only decoding will tell */
    void *library;
    int64_t lead_in;       /* frames that the encoder put before the audio */
    bool is_second_choice; /* FFmpeg would read the file better */
    int64_t unsure_frames; /* the last so many are there only if they decode */
    AudioProblem fault;    /* the first that decoding could not go on from */
    Range wanted;          /* the frames in which damage matters */
    bool is_damaged;       /* among those */

    /* For read_decoded(). */
    Decoded decoded;
    int64_t position; /* the next frame to be read */

    /* To `frame`, or as far before it as is needed for the samples there to be right. Returns where, or −1.
     * It is called once, before any read. */
    int64_t (*seek)(Decoder *decoder, int64_t frame);
    /* Interleaved. Returns how many frames there were. */
    int64_t (*read)(Decoder *decoder, float *samples, int64_t frames);
    /* For read_decoded(). False at the end. */
    bool (*decode_more)(Decoder *decoder);
    void (*close)(Decoder *decoder);
};

/* Leaves only the bytes, for another library to try. */
void decoder_reset(Decoder *decoder);

AudioProblem decoder_close(Decoder *decoder, AudioProblem verdict); /* as range_close() */

/* ---- For the libraries ---- */

static inline void note_fault(Decoder *decoder, AudioProblem fault) {
    if (!decoder->fault)
        decoder->fault = fault;
}

void note_damage(Decoder *decoder, Range frames);

/* The `read` of a library that gives frames in pieces, each with its place. What lies between two pieces is
 * silence, and where they overlap, the first one counts. It ends at a fault. */
int64_t read_decoded(Decoder *decoder, float *samples, int64_t frames);

/* Begins an empty piece. Without this, a piece follows the one before. */
static inline void begin_decoded(Decoder *decoder, int64_t frame) {
    decoder->decoded.frames = (Range){frame, frame};
}

/* Room for more frames of the piece. */
float *extend_decoded(Decoder *decoder, int64_t frames);

/* Each returns AUDIO_UNRECOGNISED if it does not take the file, and AUDIO_NEEDS_FFMPEG if its library would
 * get the length or the times wrong. */
AudioProblem open_with_flac(Decoder *decoder);
AudioProblem open_with_sndfile(Decoder *decoder);
AudioProblem open_with_mpg123(Decoder *decoder);
