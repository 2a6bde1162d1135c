/* A look at the header of an entry's file, for what a manifest leaves open. */
#pragma once

#include "data/audio/audio_file.h"
#include "data/sources/listing.h"

#include <math.h>

enum { SAMPLED_FILES = 32 };

/* The files must have been located. False if this one cannot be used, which indexing will tell. */
bool measure_file(const Listing *listing, int64_t index, AudioFacts *facts);

static inline double seconds_of_file(AudioFacts facts) {
    return (double)facts.frames / facts.rate;
}

/* Whether a segment of that length is the whole file, apart from the padding that codecs add. */
static inline bool fills_file(double seconds, AudioFacts facts) {
    return fabs(seconds - seconds_of_file(facts)) <= 0.08;
}
