/* A word n-gram model with back-off. In log10, P(w | h) is the listed value, or else backoff(h) +
 * P(w | h less its oldest word). */
#pragma once

#include "base/key_index.h"
#include "base/text.h"
#include "src/ngrams/ngram_table.h"

enum { MAX_NGRAM_ORDER = 6 };

/* Every model has these ids, for <unk>, <s> and </s>. The words follow. */
enum { UNKNOWN_WORD, SENTENCE_START, SENTENCE_END, FIRST_WORD };
extern const char *const MARKERS[FIRST_WORD];

typedef struct {
    NgramWeights weights;
    int64_t spelling; /* where it starts in `spellings` */
    bool is_listed;   /* false for a marker that the model came without */
} Unigram;

typedef struct {
    int order;
    Unigram *unigrams; /* by id */
    int64_t word_count, capacity;
    Text spellings; /* each with its NUL */
    KeyIndex ids;
    NgramTable longer;
} NgramModel;

/* The last words, newest first, with the back-off of the history that ends with each. */
typedef struct {
    int32_t length;
    int32_t words[MAX_NGRAM_ORDER - 1];
    float backoffs[MAX_NGRAM_ORDER - 1];
} NgramContext;

/* Has only the markers. Add to it, set its order, and then seal `longer`. */
NgramModel ngram_model_start(void);
void ngram_model_free(NgramModel *model);

/* False if it has the word already; the more probable entry then stays. */
bool add_unigram(NgramModel *model, const char *word, NgramWeights weights);
void add_ngram(NgramModel *model, const int32_t *words, int count, NgramWeights weights); /* oldest first */

/* NOT_INDEXED if it has no such word. Markers are found in any case. */
int32_t marker_id(const char *word);
int32_t word_id(const NgramModel *model, const char *word);
void prefetch_word_id(const NgramModel *model, const char *word);

static inline const char *word_spelling(const NgramModel *model, int32_t id) {
    return model->spellings.chars + model->unigrams[id].spelling;
}

NgramContext sentence_start(const NgramModel *model);

/* log10 P(word | context). The context moves on past the word. */
double score_word(const NgramModel *model, NgramContext *context, int32_t word);

/* 0 if the model has no </s>. */
double score_sentence_end(const NgramModel *model, NgramContext context);
