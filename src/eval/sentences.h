/* The text of `w2v-eval lm`, as ids of its words in a recogniser's spelling. */
#pragma once

#include "base/token_ids.h"
#include "data/sources/forms.h"
#include "src/spelling/alphabet.h"

/* Start from sentences_start(). */
typedef struct {
    Alphabet alphabet;
    int order;         /* of the model to come, */
    int64_t memory;    /* and the bytes that there are for it */
    bool by_character; /* decided by the first lines */

    TokenIds text;    /* as estimate_ngrams() takes it */
    StringList words; /* by id, as the tokens spell them */
    KeyIndex ids;
    int64_t length_before; /* of the text, when the file in hand began */
    int64_t count;         /* of sentences */
    int64_t unspellable;   /* words of the text, which are <unk> */
    char *first_unspellable;
} Sentences;

/* With an order of 0, the text decides it. */
Sentences sentences_start(const Vocabulary *vocabulary, int order);
void sentences_free(Sentences *sentences);

/* Adds those of read_text_lines(). It fails as soon as it can tell that
 * the model would not fit in memory. */
bool read_sentences(Sentences *sentences, const char *path, LabelRequest labels, Error *error);

static inline int64_t word_count(const Sentences *sentences) {
    return sentences->text.count - 2 * sentences->count;
}
