/* The loudness of a recording, at each frame of the model. */
#pragma once

#include "data/audio/loudness.h"

typedef struct {
    const Loudness *loudness;
    int64_t frames;
    double frame_seconds;
} Contour;
