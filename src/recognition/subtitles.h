/* Subtitles. A cue has at most two lines of 42 characters and 7 seconds of speech, unless one
 * word is longer. A wide character counts twice. A pause or the end of a sentence ends it. */
#pragma once

#include "src/recognition/contour.h"
#include "src/recognition/cues.h"
#include "src/recognition/emissions.h"

/* Each has the whole sound of its words, so that it can serve as a label. Those whose words have a lower mean
 * confidence are left out. */
void add_subtitles(Cues *cues, const TimedWords *words, Contour contour, FrameClock clock,
                   double least_confidence);
