#include "base/alloc.h"
#include "src/search/beam_search.h"
#include "tests/fuzz/input.h"

#include <math.h>
#include <stdlib.h>

static const char *const LETTERS[] = {
    WORD_BOUNDARY_TOKEN, "A", "E", "H", "I", "N", "O", "S", "T", "W", "É", "'"};

/* Whatever is read must give finite scores. */
static void check_scores(const NgramModel *model) {
    NgramContext context = sentence_start(model);
    for (int32_t word = 0; word < model->word_count; word++)
        REQUIRE(isfinite(score_word(model, &context, word)));
    REQUIRE(isfinite(score_sentence_end(model, context)));
}

static void check_search(const Vocabulary *vocabulary, const LanguageModel *model) {
    enum { FRAMES = 4 };
    float *logits = NEW(float, FRAMES * vocabulary->tokens.count);
    Choices choices = {0};
    add_choices(&choices, vocabulary, logits, FRAMES, LEAST_LOG_PROBABILITY);
    SearchSettings settings = default_search(vocabulary, model);
    settings.beam = 4;
    const SearchResult result = search_clip(&settings, &choices);
    REQUIRE(isfinite(result.score));
    free(result.emissions.items);
    free(choices.items);
    free(logits);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Vocabulary vocabulary = vocabulary_start();
    for (int64_t i = 0; i < COUNT_OF(LETTERS); i++)
        vocabulary_add(&vocabulary, copy_string(LETTERS[i]));
    LanguageModel model;
    Error error;
    if (language_model_read(&model, input_file(bytes, size), &vocabulary, &error)) {
        check_scores(&model.ngrams);
        check_search(&vocabulary, &model);
    }
    language_model_free(&model);
    vocabulary_free(&vocabulary);
    return 0;
}
