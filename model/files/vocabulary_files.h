/* Vocabularies as transformers and fairseq keep them. */
#pragma once

#include "base/json.h"
#include "model/files/vocabulary.h"
#include "model/formats/pickle.h"

#define VOCABULARY_FILE "vocab.json"
#define ADDED_TOKENS_FILE "added_tokens.json"
#define SPECIAL_TOKENS_FILE "special_tokens_map.json"
#define TOKENIZER_CONFIG_FILE "tokenizer_config.json"

/* Both give `count` tokens or none. Free the vocabulary even if they fail. */
bool read_transformers_vocabulary(const char *folder, int64_t count, Vocabulary *vocabulary, Error *error);

/* From the checkpoint, or else from a dict.ltr.txt or the like in its folder. */
bool read_fairseq_vocabulary(const PickleValue *root, const char *folder, int64_t count,
                             Vocabulary *vocabulary, Error *error);

/* Writes VOCABULARY_FILE and TOKENIZER_CONFIG_FILE, from which transformers and the reader above get the same
 * vocabulary back. */
bool write_vocabulary(const char *folder, const Vocabulary *vocabulary, Error *error);
