/* An n-gram model fitted to a recogniser: its words, found by the spelling that the recogniser gives them. */
#pragma once

#include "src/ngrams/ngram_model.h"
#include "src/search/alphabet.h"

#define LANGUAGE_MODEL_FOLDER "language_model" /* of a Hugging Face folder, whose text is UTF-8 */

typedef struct {
    NgramModel ngrams;
    Alphabet alphabet;

    /* By extend_spelling(): a word's id, or UNKNOWN_WORD for what only begins words. Of words with one
     * spelling, such as "The" and "the", it has the most probable. */
    KeyIndex lexicon;
    int64_t respelled, unspellable; /* words */
} LanguageModel;

/* Refuses a model most of whose words, by their probability, the recogniser cannot write. Free it either way.
 */
bool language_model_read(LanguageModel *model, const char *path, const Vocabulary *vocabulary, Error *error);
void language_model_free(LanguageModel *model);

/* The set of the words that the recogniser can write, as tidy_text() leaves them, by extend_spelling(). */
KeyIndex comparable_words(const LanguageModel *model, bool verbatim);
