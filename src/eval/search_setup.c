#include "src/eval/search_setup.h"

#include "base/log.h"
#include "dist/world.h"
#include "src/eval/lm_folder.h"
#include "src/spelling/writing.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

static const double UNKNOWN_SHARE_TO_WARN_OF = 0.5;

static void describe(const LanguageModel *model, const char *path) {
    const NgramModel *ngrams = &model->ngrams;
    log_info("lm       %s: order %d, %s words and %s longer n-grams", path, ngrams->order,
             with_commas(ngrams->word_count - FIRST_WORD).chars, with_commas(ngrams->longer.count).chars);
    if (model->respelled > 0)
        log_note("%s of its words are taken in the case and spelling of the recogniser's alphabet",
                 with_commas(model->respelled).chars);
}

bool read_requested_lm(const Request *request, const Vocabulary *vocabulary, PathText *arpa,
                       LanguageModel *model, TextScoring *scoring, Error *error) {
    if (!find_language_model(request->lm, arpa, scoring, error))
        return false;
    if (!isnan(request->alpha))
        scoring->alpha = request->alpha;
    if (!isnan(request->beta))
        scoring->beta = request->beta;
    return language_model_read(model, arpa->chars, vocabulary, error);
}

bool set_up_search(const Request *request, const Pretrained *source, LanguageModel *model,
                   SearchSettings *settings, Error *error) {
    *settings = default_search(&source->vocabulary, request->lm ? model : NULL);
    if (request->beam != AUTO)
        settings->beam = request->beam;
    if (!request->lm) {
        if (folder_has(source->folder, LANGUAGE_MODEL_FOLDER))
            log_note("the model comes with a language model, which --lm %s would use", source->folder);
        return true;
    }
    PathText arpa;
    if (!world_agree(
            read_requested_lm(request, settings->vocabulary, &arpa, model, &settings->scoring, error), error))
        return false;
    describe(model, arpa.chars);
    return true;
}

uint64_t key_of_search(const SearchSettings *settings) {
    const double numbers[] = {(double)settings->beam, settings->scoring.alpha, settings->scoring.beta};
    uint64_t key = XXH3_64bits(numbers, sizeof numbers);
    if (!settings->scoring.model)
        return key;
    const NgramModel *ngrams = &settings->scoring.model->ngrams;
    for (int64_t i = 0; i < ngrams->word_count; i++)
        key = XXH3_64bits_withSeed(&ngrams->unigrams[i].weights, sizeof(NgramWeights), key);
    key = XXH3_64bits_withSeed(ngrams->spellings.chars, (size_t)ngrams->spellings.length, key);
    return XXH3_64bits_withSeed(ngrams->longer.entries, (size_t)ngrams->longer.count * sizeof(NgramEntry),
                                key);
}

typedef struct {
    int64_t words, unknown;
} Coverage;

static void count_words(Coverage *coverage, const LanguageModel *model, const char *reference) {
    char *written = write_in_alphabet(&model->alphabet, reference, AS_TRANSCRIPT, NULL),
         *words = words_to_model(&model->alphabet, written, model->by_character);
    for (const char *rest = words; *rest; coverage->words++)
        coverage->unknown += find_word(model, take_word(&rest)) == UNKNOWN_WORD;
    free(words);
    free(written);
}

void report_unknown_words(const LanguageModel *model, const Corpus *corpus, json_t *fields) {
    Coverage coverage = {0};
    for (const Recordings *source = corpus->recordings; source < corpus->recordings + corpus->count; source++)
        for (int64_t i = 0; i < source->listing.labels.count; i++)
            count_words(&coverage, model, source->listing.labels.items[i]);
    if (coverage.words == 0)
        return;
    const double share = (double)coverage.unknown / (double)coverage.words;
    const bool is_useless = share > UNKNOWN_SHARE_TO_WARN_OF;
    log_at(is_useless ? LOG_WARNING : LOG_INFO,
           "%.2f%% of the references' words are unknown to the language model (%s of %s)%s", 100 * share,
           with_commas(coverage.unknown).chars, with_commas(coverage.words).chars,
           is_useless ? "; is it of their language?" : "");
    json_object_set_new(fields, "unknown_words", json_integer(coverage.unknown));
    json_object_set_new(fields, "unknown_share", json_real(share));
}
