#include "src/eval/search_setup.h"

#include "base/log.h"
#include "dist/world.h"
#include "src/eval/lm_folder.h"
#include "src/eval/results.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double UNKNOWN_SHARE_TO_WARN_OF = 0.5;

static void describe(const LanguageModel *model, const char *path) {
    const NgramModel *ngrams = &model->ngrams;
    log_info("lm       %s: order %d, %s words and %s longer n-grams", path, ngrams->order,
             with_commas(ngrams->word_count - FIRST_WORD).chars, with_commas(ngrams->longer.count).chars);
    if (model->respelled > 0)
        log_note("%s of its words are taken in the case and spelling of the recogniser's alphabet",
                 with_commas(model->respelled).chars);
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
    if (!world_agree(find_language_model(request->lm, &arpa, &settings->scoring, error) &&
                         language_model_read(model, arpa.chars, settings->vocabulary, error),
                     error))
        return false;
    if (!isnan(request->alpha))
        settings->scoring.alpha = request->alpha;
    if (!isnan(request->beta))
        settings->scoring.beta = request->beta;
    describe(model, arpa.chars);
    return true;
}

typedef struct {
    KeyIndex known; /* filled at the first word */
    int64_t words, unknown;
} Coverage;

static void count_words(Coverage *coverage, const SearchSettings *settings, const char *text, bool verbatim) {
    if (*text && coverage->known.count == 0)
        coverage->known = comparable_words(settings->scoring.model, verbatim);
    const bool spaced = writes_spaces(settings->vocabulary);
    for (int64_t length; *text; text += length + (text[length] == ' ')) {
        length = spaced ? (int64_t)strcspn(text, " ") : character_size(text);
        const uint64_t key = extend_spelling(0, phrase("%.*s", (int)length, text).chars);
        coverage->words++;
        coverage->unknown += key_index_find(&coverage->known, key) == NOT_INDEXED;
    }
}

void report_unknown_words(const SearchSettings *settings, const Corpus *corpus, bool verbatim,
                          json_t *fields) {
    Coverage coverage = {0};
    for (int64_t source = 0; source < corpus->count; source++) {
        const Recordings *recordings = &corpus->recordings[source];
        for (int64_t i = 0; i < recordings->count; i++) {
            char *reference = reference_of(recordings, i, verbatim);
            if (is_in_use(recordings, i))
                count_words(&coverage, settings, reference, verbatim);
            free(reference);
        }
    }
    key_index_free(&coverage.known);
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
