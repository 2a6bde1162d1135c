/* From a decoder's channels to one: the one that its file asks for, or their mean. */
#pragma once

#include "data/audio/decoder.h"

/* Each returns how many of the next frames there were. */
int64_t skip_frames(Decoder *decoder, int64_t frames);

/* If the channels cancel in their mean, as when one is wired the wrong way round, this sets `better_channel`
 * to the one to read in its place, counted as in an AudioFile. */
int64_t read_mono(Decoder *decoder, int64_t frames, float *mono, int *better_channel);
