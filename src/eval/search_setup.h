/* The beam search that a command line asks for, with its language model. */
#pragma once

#include "base/files.h"
#include "base/json.h"
#include "src/corpus/corpus.h"
#include "src/eval/request.h"
#include "src/search/beam_search.h"
#include "src/store/pretrained.h"

/* Finds the file of --lm and reads it. The scoring gets the weights of its folder, and then those of the
 * options. */
bool read_requested_lm(const Request *request, const Vocabulary *vocabulary, PathText *arpa,
                       LanguageModel *model, TextScoring *scoring, Error *error);

/* Collective. Reads --lm into `model`, to which the settings then point. Free that either way. */
bool set_up_search(const Request *request, const Pretrained *source, LanguageModel *model,
                   SearchSettings *settings, Error *error);

/* A hash of them, with the language model. */
uint64_t key_of_search(const SearchSettings *settings);

/* Prints the share of the references' words that the language model lacks, and adds it to a JSON object. Does
 * nothing if there are no references. */
void report_unknown_words(const LanguageModel *model, const Corpus *corpus, json_t *fields);
