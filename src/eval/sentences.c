#include "src/eval/sentences.h"

#include "base/alloc.h"
#include "base/machine.h"
#include "src/eval/text_lines.h"
#include "src/ngrams/kneser_ney.h"
#include "src/spelling/scripts.h"
#include "src/spelling/tokenizing.h"
#include "src/spelling/writing.h"

#include <stdlib.h>
#include <xxhash.h>

enum { BYTES_A_DIFFERENT_WORD = 150 };
enum { ORDER_FOR_WORDS = 3, ORDER_FOR_SMALLER_UNITS = 5 };

Sentences sentences_start(const Vocabulary *vocabulary, int order) {
    Sentences sentences = {alphabet_of(vocabulary), order, available_host_memory()};
    for (int id = 0; id < FIRST_WORD; id++)
        string_list_take(&sentences.words, copy_string(MARKERS[id]));
    return sentences;
}

void sentences_free(Sentences *sentences) {
    alphabet_free(&sentences->alphabet);
    free(sentences->text.items);
    string_list_free(&sentences->words);
    key_index_free(&sentences->ids);
    free(sentences->first_unspellable);
}

static int32_t new_id(Sentences *sentences, Span word) {
    char *written = copy_span(word), *tokens = in_tokens(&sentences->alphabet, written);
    const bool is_usable = tokens && marker_id(tokens) == NOT_INDEXED;
    if (is_usable)
        string_list_take(&sentences->words, tokens);
    else
        free(tokens);
    if (is_usable || sentences->first_unspellable)
        free(written);
    else
        sentences->first_unspellable = written;
    return is_usable ? (int32_t)sentences->words.count - 1 : UNKNOWN_WORD;
}

static void add_sentence(Sentences *sentences, const char *words) {
    if (!*words)
        return;
    APPEND(&sentences->text, SENTENCE_START);
    while (*words) {
        const Span word = take_word(&words);
        int32_t *id = key_index_entry(&sentences->ids, XXH3_64bits(word.start, (size_t)word.size));
        if (*id == NOT_INDEXED)
            *id = new_id(sentences, word);
        APPEND(&sentences->text, *id);
        sentences->unspellable += *id == UNKNOWN_WORD;
    }
    APPEND(&sentences->text, SENTENCE_END);
    sentences->count++;
}

/* A model of characters serves any recogniser. One of words needs spaces, from the recogniser and in the
 * text. */
static void learn_from_start(Sentences *sentences, char *const *lines, int64_t count) {
    const Vocabulary *vocabulary = sentences->alphabet.vocabulary;
    ScriptSurvey survey = {0};
    for (int64_t i = 0; i < count; i++)
        survey_text(&survey, lines[i]);
    sentences->alphabet.spelling.is_turkic |= is_turkic(&survey);
    sentences->by_character = vocabulary->spelling.spacing != SPACING_BETWEEN_WORDS || !is_segmented(&survey);
    const bool has_words =
        !tokens_are_words(vocabulary) && !(sentences->by_character && is_mostly_unspaced(&survey));
    if (sentences->order == 0)
        sentences->order = has_words ? ORDER_FOR_WORDS : ORDER_FOR_SMALLER_UNITS;
}

static void add_lines(Sentences *sentences, char *const *lines, int64_t count) {
    if (sentences->count == 0)
        learn_from_start(sentences, lines, count);
    char **words = NEW(char *, count);
#pragma omp parallel for schedule(dynamic, 64)
    for (int64_t i = 0; i < count; i++) {
        char *written = write_in_alphabet(&sentences->alphabet, lines[i], AS_TRANSCRIPT, NULL);
        words[i] = words_to_model(&sentences->alphabet, written, sentences->by_character);
        free(written);
    }
    for (int64_t i = 0; i < count; i++) {
        add_sentence(sentences, words[i]);
        free(words[i]);
    }
    free(words);
}

static bool check_room(const Sentences *sentences, const char *path, double share_read, Error *error) {
    const int64_t before = sentences->length_before,
                  length = before + (int64_t)((double)(sentences->text.count - before) / share_read);
    const int64_t needed =
        bytes_to_estimate(length, sentences->order) + BYTES_A_DIFFERENT_WORD * sentences->words.count;
    if (length > INT32_MAX)
        return FAIL(error, "%s: about %s words are more than the limit of %s; use a part of the text", path,
                    with_commas(length).chars, with_commas(INT32_MAX).chars);
    if (needed > sentences->memory)
        return FAIL(error,
                    "%s: a %d-gram model of about %s words may take %.2f GB of memory, and %.2f GB is free; "
                    "use a part of the text, or a lower --order",
                    path, sentences->order, with_commas(length).chars, 1e-9 * (double)needed,
                    1e-9 * (double)sentences->memory);
    return true;
}

static bool take_lines(void *context, Lines lines, Error *error) {
    Sentences *sentences = context;
    if (lines.is_first)
        sentences->length_before = sentences->text.count;
    add_lines(sentences, lines.items, lines.count);
    return check_room(sentences, lines.path, lines.share_read, error);
}

bool read_sentences(Sentences *sentences, const char *path, LabelRequest labels, Error *error) {
    return read_text_lines(path, labels, take_lines, sentences, error);
}
