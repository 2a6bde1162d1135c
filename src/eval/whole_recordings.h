/* A corpus for the commands that take every recording whole, however short or long. */
#pragma once

#include "src/corpus.h"

/* Collective. Warns of each file that cannot be used, which includes those too short for one frame. The
 * corpus has no clips. Close it either way. */
bool open_whole_recordings(Corpus *corpus, const char *sources, const ModelConfig *config, Error *error);

/* Returns how many recordings have a problem, and sums up the causes if any has. */
int64_t count_skipped(const Recordings *recordings, int64_t sets, const char *source);
