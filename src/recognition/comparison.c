#include "src/recognition/comparison.h"

#include "base/alloc.h"

#include <stdlib.h>

ErrorRate main_rate_of(const Vocabulary *vocabulary, const ScriptSurvey *references) {
    return vocabulary->kind != TOKENS_PHONES && is_mostly_unspaced(references) ? RATE_CER : RATE_WER;
}

Comparison comparison_of(const Vocabulary *vocabulary, const ScriptSurvey *references) {
    const bool by_character = vocabulary->kind != TOKENS_PHONES &&
                              (!is_segmented(references) || vocabulary->spelling.spacing == SPACING_NONE);
    Comparison comparison = {alphabet_of(vocabulary), by_character, main_rate_of(vocabulary, references)};
    comparison.alphabet.spelling.is_turkic |= is_turkic(references);
    return comparison;
}

void comparison_free(Comparison *comparison) {
    alphabet_free(&comparison->alphabet);
}

ComparedTexts compare_texts(const Comparison *comparison, const char *reference, const char *answer) {
    char *(*const words_of)(const char *) = comparison->by_character ? part_unspaced : copy_string;
    ComparedTexts texts = {write_in_alphabet(&comparison->alphabet, reference, AS_TRANSCRIPT, NULL),
                           write_in_alphabet(&comparison->alphabet, answer, AS_ANSWER, NULL)};
    texts.reference_words = words_of(texts.reference);
    texts.answer_words = words_of(texts.answer);
    char *said = join_unspaced(texts.reference), *heard = join_unspaced(texts.answer);
    texts.errors =
        count_errors_in((TextPair){texts.reference_words, texts.answer_words}, (TextPair){said, heard});
    free(said);
    free(heard);
    return texts;
}

void compared_texts_free(ComparedTexts *texts) {
    free(texts->reference);
    free(texts->answer);
    free(texts->reference_words);
    free(texts->answer_words);
    *texts = (ComparedTexts){0};
}

ErrorCounts errors_between(const Comparison *comparison, const char *reference, const char *answer) {
    ComparedTexts texts = compare_texts(comparison, reference, answer);
    const ErrorCounts errors = texts.errors;
    compared_texts_free(&texts);
    return errors;
}
