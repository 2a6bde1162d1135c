/* An open audio file, as mono floats at its own rate. Separate decoders may be used in separate threads. */
#pragma once

#include "data/problem.h"

#include <stdint.h>

typedef struct Decoder Decoder;

typedef struct {
    int64_t rate, channels;
} AudioFormat;

AudioProblem decoder_open(const char *path, Decoder **decoder, AudioFormat *format);
void decoder_close(Decoder *decoder);

/* Decodes the whole file where its header does not tell. */
AudioProblem decoder_length(Decoder *decoder, int64_t *frames);

/* Frames first … first + count − 1, once for each open decoder. `got` is less only at the end of the file. */
AudioProblem decoder_read(Decoder *decoder, int64_t first, int64_t count, float *mono, int64_t *got);
