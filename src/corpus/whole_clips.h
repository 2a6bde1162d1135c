/* Corpora in which each recording is one clip, used whole or not at all. */
#pragma once

#include "src/corpus/corpus.h"

/* In place of cut_corpus(). It skips only what could not be held out either; or if the corpus `is_scored`,
 * what cannot be. */
bool make_whole_clips(Corpus *corpus, const Settings *settings, bool is_scored, Error *error);

void skip_by_length(Corpus *train, LengthLimits limits);
