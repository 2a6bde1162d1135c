/* A vocabulary in one file of any name, as a user gives it for a new head. */
#pragma once

#include "model/files/vocabulary.h"

enum { MAX_TOKENS = 1 << 16 };

/* fairseq's dict.ltr.txt, whose tokens follow those of vocabulary_start(); or transformers' vocab.json, which
 * gains a blank at its end if it has none. Free the vocabulary even if it fails. */
bool read_token_list(const char *path, Vocabulary *vocabulary, Error *error);
