/* A language model as pyctcdecode keeps it in a Hugging Face folder: language_model/, with the n-grams and
 * the weights of attrs.json. */
#pragma once

#include "base/files.h"
#include "src/search/prefix.h"

#define ALPHABET_JSON "alphabet.json"

/* `path` is an ARPA file, such a folder, or the one that holds it. A folder's weights replace the scoring's.
 */
bool find_language_model(const char *path, PathText *arpa, TextScoring *scoring, Error *error);

bool write_weights_json(const char *folder, const TextScoring *scoring, Error *error);

/* transformers decodes with the language model only if the model's folder names the class for that. */
bool name_processor(const char *folder, Error *error);

/* Copies what a model's folder has of it, if anything, to one that has its preprocessor's config already. */
bool copy_language_model(const char *from, const char *to, Error *error);
