/* `w2v-eval convert --lm`: a language model and its weights, in the files that transformers and pyctcdecode
 * read. */
#pragma once

#include "base/files.h"
#include "src/eval/request.h"
#include "src/search/prefix.h"

/* Start from {0}. */
typedef struct {
    PathText arpa;
    LanguageModel model;
    TextScoring scoring;
} PackedLm;

/* Reads and checks --lm. Free the model either way. */
bool open_lm_to_pack(PackedLm *lm, const Request *request, const Vocabulary *vocabulary, Error *error);

/* Into a folder that has its preprocessor's config already. Messages call it by the name that it will have.
 */
bool pack_language_model(const PackedLm *lm, const char *out, const char *name, Error *error);
