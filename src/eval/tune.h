/* `w2v-eval transcribe --tune`: the language model's weights that give the fewest errors on a development
 * set. */
#pragma once

#include "src/corpus/corpus.h"
#include "src/eval/frozen_model.h"
#include "src/search/beam_search.h"

/* Collective. Takes the set through the model once, prints the weights, and puts them in the settings. One
 * that the request gives stays as it is. */
bool tune_weights(const Request *request, const FrozenModel *frozen, const Corpus *development,
                  SearchSettings *settings, Error *error);
