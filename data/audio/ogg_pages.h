/* What the pages of an Ogg file show. */
#pragma once

#include "data/audio/byte_range.h"

enum { OPUS_RATE = 48000 };

typedef struct {
    /* One stream of Vorbis or Opus, with no page lost, whose pages have the times that its packets add up to.
     * libsndfile gets any other wrong. */
    bool is_regular;
    bool is_cut, has_audio;
    int64_t end; /* of the last whole page */
} OggSurvey;

OggSurvey survey_ogg(ByteRange *bytes);

/* A chain is files that were joined end to end. Returns the end of the one that begins at `offset`. */
int64_t end_of_ogg_link(ByteRange *bytes, int64_t offset);
