#include "src/ngrams/ngram_model.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <xxhash.h>

const char *const MARKERS[FIRST_WORD] = {"<unk>", "<s>", "</s>"};
static const NgramWeights UNLISTED = {.probability = -100}; /* as in KenLM */

static uint64_t key_of_word(const char *word) {
    return XXH3_64bits(word, strlen(word));
}

static int32_t append_word(NgramModel *model, const char *word) {
    RESERVE(model->unigrams, model->capacity, model->word_count + 1);
    model->unigrams[model->word_count] = (Unigram){UNLISTED, model->spellings.length};
    text_append(&model->spellings, "%s%c", word, '\0');
    return *key_index_entry(&model->ids, key_of_word(word)) = (int32_t)model->word_count++;
}

NgramModel ngram_model_start(void) {
    NgramModel model = {.order = 1};
    for (int id = 0; id < FIRST_WORD; id++)
        append_word(&model, MARKERS[id]);
    return model;
}

void ngram_model_free(NgramModel *model) {
    free(model->unigrams);
    free(model->spellings.chars);
    key_index_free(&model->ids);
    ngram_table_free(&model->longer);
    *model = (NgramModel){0};
}

int32_t marker_id(const char *word) {
    for (int32_t id = 0; word[0] == '<' && id < FIRST_WORD; id++)
        if (strcasecmp(word, MARKERS[id]) == 0)
            return id;
    return NOT_INDEXED;
}

int32_t word_id(const NgramModel *model, const char *word) {
    const int32_t marker = marker_id(word);
    return marker != NOT_INDEXED ? marker : key_index_find(&model->ids, key_of_word(word));
}

void prefetch_word_id(const NgramModel *model, const char *word) {
    key_index_prefetch(&model->ids, key_of_word(word));
}

bool add_unigram(NgramModel *model, const char *word, NgramWeights weights) {
    int32_t id = word_id(model, word);
    if (id == NOT_INDEXED)
        id = append_word(model, word);
    Unigram *unigram = &model->unigrams[id];
    const bool is_new = !unigram->is_listed;
    if (is_new || weights.probability > unigram->weights.probability)
        unigram->weights = weights;
    unigram->is_listed = true;
    return is_new;
}

/* A key runs from the newest word back, so that each longer history extends it. */
void add_ngram(NgramModel *model, const int32_t *words, int count, NgramWeights weights) {
    uint64_t key = 0;
    for (int i = count - 1; i >= 0; i--)
        key = extend_key(key, (uint64_t)words[i]);
    ngram_table_add(&model->longer, (NgramEntry){key, weights});
}

NgramContext sentence_start(const NgramModel *model) {
    NgramContext context = {0};
    score_word(model, &context, SENTENCE_START);
    return context;
}

/* Every order is looked up, since a pruned model may have an n-gram and lack its shorter forms. */
double score_word(const NgramModel *model, NgramContext *context, int32_t word) {
    const NgramContext before = *context;
    const NgramWeights *unigram = &model->unigrams[word].weights;
    *context =
        (NgramContext){(int32_t)min64(before.length + 1, model->order - 1), {word}, {unigram->backoff}};
    double score = unigram->probability;
    uint64_t key = extend_key(0, (uint64_t)word);
    for (int i = 0; i < before.length; i++) {
        key = extend_key(key, (uint64_t)before.words[i]);
        const NgramWeights *listed = ngram_table_find(&model->longer, key);
        score = listed ? listed->probability : before.backoffs[i] + score;
        if (i + 1 < context->length) {
            context->words[i + 1] = before.words[i];
            context->backoffs[i + 1] = listed ? listed->backoff : 0;
        }
    }
    return score;
}

double score_sentence_end(const NgramModel *model, NgramContext context) {
    return model->unigrams[SENTENCE_END].is_listed ? score_word(model, &context, SENTENCE_END) : 0;
}
