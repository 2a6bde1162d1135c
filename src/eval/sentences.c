#include "src/eval/sentences.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/machine.h"
#include "base/numbers.h"
#include "data/sources/fairseq_labels.h"
#include "data/sources/source.h"
#include "src/ngrams/kneser_ney.h"
#include "src/spelling/scripts.h"
#include "src/spelling/tokenizing.h"
#include "src/spelling/writing.h"

#include <stdlib.h>
#include <xxhash.h>

enum { BATCH_BYTES = 1 << 21, BATCH_LINES = 1 << 15, BYTES_A_DIFFERENT_WORD = 150 };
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

/* `share` of the file has given all the text after `length_before`. */
static bool check_room(const Sentences *sentences, const char *path, int64_t length_before, double share,
                       Error *error) {
    const int64_t length = length_before + (int64_t)((double)(sentences->text.count - length_before) / share);
    const int64_t needed =
        bytes_to_estimate(length, sentences->order) + BYTES_A_DIFFERENT_WORD * sentences->words.count;
    if (length > INT32_MAX)
        return FAIL(error, "%s: about %s words are more than the limit of %s; use a part of the text", path,
                    with_commas(length).chars, with_commas(INT32_MAX).chars);
    return needed <= sentences->memory || FAIL(error,
                                               "%s: a %d-gram model of about %s words may take %.2f GB of "
                                               "memory, and %.2f GB is free; use a part of "
                                               "the text, or a lower --order",
                                               path, sentences->order, with_commas(length).chars,
                                               1e-9 * (double)needed, 1e-9 * (double)sentences->memory);
}

static bool read_transcripts(Sentences *sentences, const char *source, LabelRequest labels, Error *error) {
    Listing listing;
    bool ok = list_source(source, labels, &listing, error);
    const int64_t length_before = sentences->text.count, count = listing.labels.count;
    for (int64_t first = 0, end; ok && first < count; first = end) {
        end = min64(first + BATCH_LINES, count);
        add_lines(sentences, listing.labels.items + first, end - first);
        ok = check_room(sentences, source, length_before, (double)end / (double)count, error);
    }
    listing_free(&listing);
    return ok;
}

/* The bytes up to the window's last line break. A line that fills it is cut between words, or else
 * characters. */
static int64_t whole_lines(const TextStream *stream) {
    const Text *window = &stream->window;
    if (stream->has_ended)
        return window->length;
    for (const char *stop = "\n\r "; *stop; stop++) {
        const char *last = memrchr(window->chars, *stop, (size_t)window->length);
        if (last)
            return last + 1 - window->chars;
    }
    return window->length;
}

static void add_window(Sentences *sentences, TextStream *stream) {
    const int64_t size = whole_lines(stream);
    char *batch = copy_span((Span){stream->window.chars, size});
    text_stream_drop(stream, size);
    StringList lines = {0}; /* which only points into the batch */
    for (char *cursor = batch, *line; (line = next_line(&cursor));)
        string_list_take(&lines, has_extension(stream->path, "ltr") ? join_letters(line) : line);
    add_lines(sentences, lines.items, lines.count);
    free(lines.items);
    free(batch);
}

static bool read_lines(Sentences *sentences, TextStream *stream, Error *error) {
    const int64_t length_before = sentences->text.count;
    bool ok = true;
    while (ok && stream->window.length > 0) {
        add_window(sentences, stream);
        ok = check_room(sentences, stream->path, length_before, share_read(stream), error) &&
             text_stream_fill(stream, BATCH_BYTES, error);
    }
    return ok;
}

bool read_sentences(Sentences *sentences, const char *path, LabelRequest labels, Error *error) {
    if (labels.column || is_surely_a_source(path))
        return read_transcripts(sentences, path, labels, error);
    TextStream stream = text_stream_at(path, DATA_TEXT, INT64_MAX);
    bool ok = text_stream_fill(&stream, BATCH_BYTES, error);
    if (ok && !looks_like_manifest(path, stream.window.chars))
        ok = read_lines(sentences, &stream, error);
    else if (ok && is_regular_file(path))
        ok = read_transcripts(sentences, path, labels, error);
    else if (ok)
        ok =
            FAIL(error, "%s is a pipe with a manifest in it; name the labels with --column, or give the file",
                 path);
    text_stream_close(&stream);
    return ok;
}
