/* An n-gram model fitted to a recogniser: its words, found by the spelling that the recogniser gives them. */
#pragma once

#include "base/encoding.h"
#include "src/ngrams/ngram_model.h"
#include "src/spelling/alphabet.h"

#define LANGUAGE_MODEL_FOLDER "language_model" /* of a Hugging Face folder, whose text is UTF-8 */

/* The share of words that the recogniser cannot write: of a text, or of the 1-grams' probability. */
#define LOSS_TO_WARN_OF 0.05
#define LOSS_TO_REFUSE 0.5

typedef struct {
    NgramModel ngrams;
    Alphabet alphabet;
    bool by_character; /* each character of an unspaced script is one of its words */

    /* By extend_key_by_text(): a word's id, or UNKNOWN_WORD for what only begins words. Of words with one
     * spelling, such as "The" and "the", it has the most probable. */
    KeyIndex lexicon;
    int64_t respelled, unspellable; /* words */
} LanguageModel;

/* Refuses a model most of whose words, by their probability, the recogniser cannot write. Free it either way.
 */
bool language_model_read(LanguageModel *model, const char *path, const Vocabulary *vocabulary, Error *error);
void language_model_free(LanguageModel *model);

TextKind encoding_of_language_model(const char *path);

/* Of a word that is written in the alphabet; UNKNOWN_WORD if the model lacks it. */
int32_t find_word(const LanguageModel *model, Span word);

/* One of its words as the recogniser's tokens spell it. NULL if they cannot, or if a more probable word is
 * spelled so too. The caller frees it. */
char *word_in_tokens(const LanguageModel *model, int32_t word);
