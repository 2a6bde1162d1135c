/* SubRip subtitles (.srt). A cue has at most two lines of 42 characters and 7 seconds of speech, unless one
 * word is longer. A wide character counts twice. A pause or the end of a sentence ends it. */
#pragma once

#include "src/recognition/emissions.h"

/* No cue outlasts `end`, in seconds. The caller frees the
 * text. */
char *subtitles_of(const TimedWords *words, double end);
