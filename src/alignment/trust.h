/* How sure it is that a stretch of a path has just the words that were said there. It takes the least of
 * three odds: that the words are there rather than others, that the path around them is no accident, and that
 * its worst part is a mishearing rather than a fault of the text. */
#pragma once

#include "src/alignment/path.h"

/* From 0 to 1, and a half where the odds are even. `lacks_words` is for a row of which the path skips some.
 */
double score_steps(const Transcript *transcript, const Hearing *hearing, const Path *path, Range steps,
                   bool lacks_words);
