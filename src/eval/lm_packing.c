#include "src/eval/lm_packing.h"

#include "base/alloc.h"
#include "base/durable.h"
#include "base/log.h"
#include "src/eval/lm_folder.h"
#include "src/eval/search_setup.h"
#include "src/ngrams/arpa_writer.h"
#include "src/spelling/scripts.h"

#include <stdlib.h>
#include <strings.h>

bool open_lm_to_pack(PackedLm *lm, const Request *request, const Vocabulary *vocabulary, Error *error) {
    lm->scoring = default_scoring(&lm->model);
    return read_requested_lm(request, vocabulary, &lm->arpa, &lm->model, &lm->scoring, error) &&
           (is_regular_file(lm->arpa.chars) ||
            FAIL(error, "%s is read twice, so it must be a file, and no pipe", lm->arpa.chars));
}

/* pyctcdecode looks words up just as the tokens spell them. */
static StringList words_in_tokens(const LanguageModel *model) {
    const NgramModel *ngrams = &model->ngrams;
    StringList words = {0};
    for (int32_t id = 0; id < ngrams->word_count; id++) {
        char *word = id < FIRST_WORD ? NULL : word_in_tokens(model, id);
        const bool is_new = word && word_id(ngrams, word) == NOT_INDEXED;
        string_list_take(&words, copy_string(is_new ? word : word_spelling(ngrams, id)));
        free(word);
    }
    return words;
}

static bool write_unigrams(const char *folder, const StringList *words, Error *error) {
    Text lines = {0};
    for (int64_t id = FIRST_WORD; id < words->count; id++)
        text_append(&lines, "%s\n", words->items[id]);
    const bool ok = write_text_file(in_folder(folder, "unigrams.txt").chars, lines.chars, error);
    free(lines.chars);
    return ok;
}

static const char *label_of(const Vocabulary *vocabulary, int64_t id) {
    const char *token = vocabulary->tokens.items[id];
    if (id == vocabulary->blank || id == vocabulary->word_boundary)
        return id == vocabulary->blank ? "" : " ";
    return strcasecmp(token, UNKNOWN_TOKEN) == 0 || strcasecmp(token, "[unk]") == 0 ? "\u2047" : token;
}

static bool write_alphabet(const Vocabulary *vocabulary, const char *out, Error *error) {
    json_t *labels = json_array();
    for (int64_t id = 0; id < vocabulary->tokens.count; id++)
        json_array_append_new(labels, json_string(label_of(vocabulary, id)));
    return json_write_file(
        in_folder(out, ALPHABET_JSON).chars,
        json_pack("{s:o, s:b}", "labels", labels, "is_bpe", vocabulary->kind == TOKENS_PIECES), error);
}

static bool has_unspaced_words(const StringList *words) {
    for (int64_t id = FIRST_WORD; id < words->count; id++)
        if (is_unspaced(first_character(words->items[id])))
            return true;
    return false;
}

bool pack_language_model(const PackedLm *lm, const char *out, const char *name, Error *error) {
    const NgramModel *ngrams = &lm->model.ngrams;
    const Vocabulary *vocabulary = lm->model.alphabet.vocabulary;
    const PathText folder = in_folder(out, LANGUAGE_MODEL_FOLDER),
                   arpa = in_folder(folder.chars, phrase("%dgram.arpa", ngrams->order).chars);
    StringList words = words_in_tokens(&lm->model);
    /* pyctcdecode finds words only between spaces, so such a model would do harm there. */
    const bool is_only_ours = tokens_are_words(vocabulary) ||
                              (lm->model.by_character && has_unspaced_words(&words)) || ngrams->order == 1;
    const bool ok = make_folders(folder.chars, error) &&
                    rewrite_arpa(lm->arpa.chars, encoding_of_language_model(lm->arpa.chars), ngrams, &words,
                                 arpa.chars, error) &&
                    write_unigrams(folder.chars, &words, error) &&
                    write_weights_json(folder.chars, &lm->scoring, error) &&
                    write_alphabet(vocabulary, out, error) && (is_only_ours || name_processor(out, error));
    string_list_free(&words);
    if (ok)
        log_info("packed   %s%s, with alpha %g and beta %g", name, arpa.chars + strlen(out),
                 lm->scoring.alpha, lm->scoring.beta);
    if (ok && is_only_ours)
        log_warning("transformers cannot search with a model of characters, of phones or of order 1, so it "
                    "will decode greedily; `w2v-eval transcribe %s --lm %s` uses it",
                    name, name);
    return ok;
}
