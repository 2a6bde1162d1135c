/* A language model as pyctcdecode keeps it in a Hugging Face folder: language_model/, with the n-grams and
 * the weights of attrs.json. */
#pragma once

#include "base/files.h"
#include "src/search/prefix.h"

/* `path` is an ARPA file, such a folder, or the one that holds it. A folder's weights replace the scoring's.
 */
bool find_language_model(const char *path, PathText *arpa, TextScoring *scoring, Error *error);

/* Copies what a model's folder has of it, if anything, to one that has its preprocessor's config already. */
bool copy_language_model(const char *from, const char *to, Error *error);
