#include "src/search/language_model.h"

#include "base/files.h"
#include "base/log.h"
#include "src/ngrams/arpa.h"
#include "src/recognition/spelling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of the 1-grams' probability, the share in words that cannot be written. */
static const double LOSS_TO_WARN_OF = 0.05, LOSS_TO_REFUSE = 0.5;

enum { FEWEST_IN_AN_ALPHABET = 20 };

typedef struct {
    double mass, lost_mass;
    int32_t likeliest_lost; /* UNKNOWN_WORD if none */
    int64_t single_letters;
} Fit;

static bool is_likelier(const NgramModel *ngrams, int32_t word, int32_t other) {
    return other < FIRST_WORD ||
           ngrams->unigrams[word].weights.probability > ngrams->unigrams[other].weights.probability;
}

static void add_to_lexicon(LanguageModel *model, const char *spelling, int32_t word) {
    uint64_t key = 0;
    for (; *spelling; spelling++) {
        key = extend_key(key, (unsigned char)*spelling);
        int32_t *entry = key_index_entry(&model->lexicon, key);
        if (*entry == NOT_INDEXED)
            *entry = UNKNOWN_WORD;
        if (!spelling[1] && is_likelier(&model->ngrams, word, *entry))
            *entry = word;
    }
}

static Fit fill_lexicon(LanguageModel *model) {
    const NgramModel *ngrams = &model->ngrams;
    Fit fit = {.likeliest_lost = UNKNOWN_WORD};
    for (int32_t id = FIRST_WORD; id < ngrams->word_count; id++) {
        const double probability = pow(10, ngrams->unigrams[id].weights.probability);
        char *spelling = respell(&model->alphabet, word_spelling(ngrams, id));
        fit.mass += probability;
        if (spelling) {
            add_to_lexicon(model, spelling, id);
            model->respelled += strcmp(spelling, word_spelling(ngrams, id)) != 0;
            fit.single_letters += !spelling[character_size(spelling)];
        } else {
            model->unspellable++;
            fit.lost_mass += probability;
            if (is_likelier(ngrams, id, fit.likeliest_lost))
                fit.likeliest_lost = id;
        }
        free(spelling);
    }
    return fit;
}

static bool judge_fit(const LanguageModel *model, Fit fit, const char *path, Error *error) {
    const int64_t words = model->ngrams.word_count - FIRST_WORD;
    if (fit.mass == 0)
        return FAIL(error, "%s has no words; estimate it from text with spaces between the words", path);
    const Phrase loss = phrase(
        "%s: the recogniser %s %s of its %s words, such as \"%.100s\", which have %.0f%% of the probability",
        path,
        model->alphabet.needs_whole_token ? "takes each token for a word, and has none for"
                                          : "lacks the letters for",
        with_commas(model->unspellable).chars, with_commas(words).chars,
        word_spelling(&model->ngrams, fit.likeliest_lost), 100 * fit.lost_mass / fit.mass);
    if (fit.lost_mass > LOSS_TO_REFUSE * fit.mass)
        return FAIL(error, "%s; estimate the model from text that is written as its transcripts are",
                    loss.chars);
    if (fit.lost_mass > LOSS_TO_WARN_OF * fit.mass)
        log_warning("%s", loss.chars);
    if (!model->alphabet.needs_whole_token && fit.single_letters == words - model->unspellable &&
        fit.single_letters >= FEWEST_IN_AN_ALPHABET)
        log_warning("%s has only single letters for words; the search needs a model of whole words", path);
    return true;
}

bool language_model_read(LanguageModel *model, const char *path, const Vocabulary *vocabulary, Error *error) {
    *model = (LanguageModel){.alphabet = alphabet_of(vocabulary)};
    char *folder = path_parent(path);
    const TextKind kind = strcmp(path_name(folder), LANGUAGE_MODEL_FOLDER) == 0 ? UTF8_TEXT : DATA_TEXT;
    free(folder);
    return read_arpa(path, kind, &model->ngrams, error) && judge_fit(model, fill_lexicon(model), path, error);
}

void language_model_free(LanguageModel *model) {
    ngram_model_free(&model->ngrams);
    alphabet_free(&model->alphabet);
    key_index_free(&model->lexicon);
}

KeyIndex comparable_words(const LanguageModel *model, bool verbatim) {
    KeyIndex words = {0};
    for (int32_t id = FIRST_WORD; id < model->ngrams.word_count; id++) {
        char *spelling = respell(&model->alphabet, word_spelling(&model->ngrams, id));
        if (!spelling)
            continue;
        char *tidy = tidy_text(spelling, verbatim);
        *key_index_entry(&words, extend_spelling(0, tidy)) = id;
        free(tidy);
        free(spelling);
    }
    return words;
}
