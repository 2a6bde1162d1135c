#include "src/search/language_model.h"

#include "base/files.h"
#include "base/log.h"
#include "base/numbers.h"
#include "src/ngrams/arpa.h"
#include "src/spelling/scripts.h"
#include "src/spelling/tokenizing.h"
#include "src/spelling/writing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_IN_AN_ALPHABET = 20 };

typedef struct {
    double mass, lost_mass;
    int32_t likeliest_lost; /* UNKNOWN_WORD if none */
    int64_t single_letters;
} Fit;

static double probability_of(const NgramModel *ngrams, int32_t word) {
    return pow(10, ngrams->unigrams[word].weights.probability);
}

static bool is_likelier(const NgramModel *ngrams, int32_t word, int32_t other) {
    return other < FIRST_WORD ||
           ngrams->unigrams[word].weights.probability > ngrams->unigrams[other].weights.probability;
}

static void add_to_lexicon(LanguageModel *model, const char *spelling, int32_t word) {
    uint64_t key = 0;
    for (; *spelling; spelling++) {
        key = extend_key_by_text(key, spelling, 1);
        int32_t *entry = key_index_entry(&model->lexicon, key);
        if (*entry == NOT_INDEXED)
            *entry = UNKNOWN_WORD;
        if (!spelling[1] && is_likelier(&model->ngrams, word, *entry))
            *entry = word;
    }
}

/* Models of characters also have some longer words, from stray marks and the like. */
static void survey_words(LanguageModel *model) {
    const NgramModel *ngrams = &model->ngrams;
    const Vocabulary *vocabulary = model->alphabet.vocabulary;
    ScriptSurvey survey = {0};
    double single_mass = 0, longer_mass = 0;
    for (int32_t id = FIRST_WORD; id < ngrams->word_count; id++) {
        const char *word = word_spelling(ngrams, id);
        survey_text(&survey, word);
        if (is_unspaced(first_character(word)))
            *(word[character_size(word)] ? &longer_mass : &single_mass) += probability_of(ngrams, id);
    }
    model->alphabet.spelling.is_turkic |= is_turkic(&survey);
    model->by_character =
        vocabulary->spelling.spacing == SPACING_NONE || longer_mass <= LOSS_TO_WARN_OF * single_mass;
}

/* As the search would meet it; NULL if that is not as one word. The caller frees it. */
static char *spelling_in_search(const LanguageModel *model, int32_t id) {
    char *written =
             write_in_alphabet(&model->alphabet, word_spelling(&model->ngrams, id), AS_TRANSCRIPT, NULL),
         *word = words_to_model(&model->alphabet, written, model->by_character);
    free(written);
    if (*word && !strchr(word, ' '))
        return word;
    free(word);
    return NULL;
}

int32_t find_word(const LanguageModel *model, Span word) {
    return (int32_t)max64(key_index_find(&model->lexicon, extend_key_by_text(0, word.start, word.size)),
                          UNKNOWN_WORD);
}

char *word_in_tokens(const LanguageModel *model, int32_t word) {
    char *spelling = spelling_in_search(model, word),
         *tokens = spelling && find_word(model, span_of(spelling)) == word
                       ? in_tokens(&model->alphabet, spelling)
                       : NULL;
    free(spelling);
    return tokens;
}

static Fit fill_lexicon(LanguageModel *model) {
    const NgramModel *ngrams = &model->ngrams;
    Fit fit = {.likeliest_lost = UNKNOWN_WORD};
    for (int32_t id = FIRST_WORD; id < ngrams->word_count; id++) {
        const double probability = probability_of(ngrams, id);
        char *spelling = spelling_in_search(model, id),
             *tokens = spelling ? in_tokens(&model->alphabet, spelling) : NULL;
        fit.mass += probability;
        if (tokens) {
            add_to_lexicon(model, spelling, id);
            model->respelled += strcmp(tokens, word_spelling(ngrams, id)) != 0;
            fit.single_letters +=
                !spelling[character_size(spelling)] && !is_unspaced(first_character(spelling));
        } else {
            model->unspellable++;
            fit.lost_mass += probability;
            if (is_likelier(ngrams, id, fit.likeliest_lost))
                fit.likeliest_lost = id;
        }
        free(tokens);
        free(spelling);
    }
    return fit;
}

static bool judge_fit(const LanguageModel *model, Fit fit, const char *path, Error *error) {
    const int64_t words = model->ngrams.word_count - FIRST_WORD;
    const bool by_token = tokens_are_words(model->alphabet.vocabulary),
               lost_by_character =
                   model->by_character &&
                   is_unspaced(first_character(word_spelling(&model->ngrams, fit.likeliest_lost))) &&
                   characters_in(word_spelling(&model->ngrams, fit.likeliest_lost)) > 1;
    if (fit.mass == 0)
        return FAIL(error, "%s has no words; estimate it from text with spaces between the words", path);
    const Phrase loss = phrase(
        "%s: the recogniser %s %s of its %s words, such as \"%.100s\", which have %.0f%% of the probability",
        path,
        by_token || lost_by_character ? "takes each token for a word, and has none for"
                                      : "lacks the letters for",
        with_commas(model->unspellable).chars, with_commas(words).chars,
        word_spelling(&model->ngrams, fit.likeliest_lost), 100 * fit.lost_mass / fit.mass);
    if (fit.lost_mass > LOSS_TO_REFUSE * fit.mass)
        return FAIL(error, "%s; `w2v-eval lm` estimates a model in its spelling", loss.chars);
    if (fit.lost_mass > LOSS_TO_WARN_OF * fit.mass)
        log_warning("%s", loss.chars);
    if (!by_token && fit.single_letters == words - model->unspellable &&
        fit.single_letters >= FEWEST_IN_AN_ALPHABET)
        log_warning("%s has only single letters for words; the search needs a model of whole words", path);
    return true;
}

TextKind encoding_of_language_model(const char *path) {
    char *folder = path_parent(path);
    const TextKind kind = strcmp(path_name(folder), LANGUAGE_MODEL_FOLDER) == 0 ? UTF8_TEXT : DATA_TEXT;
    free(folder);
    return kind;
}

bool language_model_read(LanguageModel *model, const char *path, const Vocabulary *vocabulary, Error *error) {
    *model = (LanguageModel){.alphabet = alphabet_of(vocabulary)};
    if (!read_arpa(path, encoding_of_language_model(path), &model->ngrams, error))
        return false;
    survey_words(model);
    return judge_fit(model, fill_lexicon(model), path, error);
}

void language_model_free(LanguageModel *model) {
    ngram_model_free(&model->ngrams);
    alphabet_free(&model->alphabet);
    key_index_free(&model->lexicon);
}
