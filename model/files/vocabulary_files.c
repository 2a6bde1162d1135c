#include "model/files/vocabulary_files.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/numbers.h"
#include "base/text_file.h"
#include "model/files/fairseq_config.h"
#include "model/files/transformers_config.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define RULE_KEY "w2v_spelling"
#define CHARACTER_TOKENIZER "Wav2Vec2CTCTokenizer"
#define PHONEME_TOKENIZER "Wav2Vec2PhonemeCTCTokenizer"

enum { MAX_TOKEN_BYTES = 256, MAX_FILE_BYTES = 64 << 20 };

static const char *const SPACINGS[] = {
    [SPACING_UNKNOWN] = "unknown", [SPACING_NONE] = "none", [SPACING_BETWEEN_WORDS] = "words"};

/* A folder's files. Any may be NULL but for `options`. */
typedef struct {
    json_t *ids, *added, *model_config;
    json_t *options; /* the tokenizer's config */
} TokenizerFiles;

/* Its model_max_length is usually 10³⁰, written as an integer. */
static bool read_tokenizer_config(const char *folder, json_t **json, Error *error) {
    if (!folder_has(folder, TOKENIZER_CONFIG_FILE)) {
        *json = json_object();
        return true;
    }
    const PathText path = in_folder(folder, TOKENIZER_CONFIG_FILE);
    char *text;
    if (!read_text_file(path.chars, MAX_FILE_BYTES, &text, error))
        return false;
    json_error_t problem;
    *json = json_loads(text, JSON_DECODE_INT_AS_REAL, &problem);
    free(text);
    return *json || FAIL(error, "%s:%d: not valid JSON: %s", path.chars, problem.line, problem.text);
}

/* A config that lists the added tokens replaces two older files. */
static bool read_tokenizer_files(const char *folder, TokenizerFiles *files, Error *error) {
    if (!read_optional_json(folder, VOCABULARY_FILE, &files->ids, error) ||
        !read_optional_json(folder, MODEL_CONFIG_FILE, &files->model_config, error) ||
        !read_tokenizer_config(folder, &files->options, error))
        return false;
    json_t *listed = json_object_get(files->options, "added_tokens_decoder"), *specials;
    if (listed) {
        files->added = json_object();
        const char *digits;
        const json_t *token;
        int64_t id;
        json_object_foreach (listed, digits, token)
            if (parse_integer(digits, &id) && id >= 0)
                json_object_set_new(files->added, json_string_value(json_object_get(token, "content")),
                                    json_integer(id));
        return true;
    }
    if (!read_optional_json(folder, SPECIAL_TOKENS_FILE, &specials, error))
        return false;
    json_object_update(files->options, specials);
    json_decref(specials);
    return read_optional_json(folder, ADDED_TOKENS_FILE, &files->added, error);
}

/* A token is a string, or an object with its content. */
static const char *text_option(const json_t *options, const char *key, const char *otherwise) {
    const json_t *value = json_object_get(options, key);
    const char *text = json_string_value(json_is_object(value) ? json_object_get(value, "content") : value);
    return text ? text : otherwise;
}

/* A tokenizer may have more tokens than the head. */
static bool name_tokens(StringList *tokens, json_t *ids, Error *error) {
    const char *token;
    const json_t *value;
    json_object_foreach (ids, token, value) {
        const int64_t id = json_is_integer(value) ? json_integer_value(value) : -1;
        if (id < 0)
            return FAIL(error, "the id of \"%.100s\" is not a whole number of 0 or more", token);
        if (id < tokens->count) {
            free(tokens->items[id]);
            tokens->items[id] = copy_string(token);
        }
    }
    return true;
}

static bool read_tokens(const char *folder, const TokenizerFiles *files, int64_t count,
                        Vocabulary *vocabulary, Error *error) {
    json_t *language = json_object_get(files->ids, text_option(files->options, "target_lang", ""));
    json_t *ids = json_is_object(language) ? language : files->ids;
    const char *unknown = text_option(files->options, "unk_token", UNKNOWN_TOKEN);
    for (int64_t i = 0; i < count; i++)
        string_list_take(&vocabulary->tokens, copy_string(unknown));
    if (!name_tokens(&vocabulary->tokens, files->added, error))
        return FAIL_IN(error, "%s/" ADDED_TOKENS_FILE, folder);
    if (!name_tokens(&vocabulary->tokens, ids, error))
        return FAIL_IN(error, "%s/" VOCABULARY_FILE, folder);
    const json_t *id = json_object_get(ids, unknown);
    const bool is_named = id && json_integer_value(id) < count &&
                          strcmp(vocabulary->tokens.items[json_integer_value(id)], unknown) == 0;
    vocabulary->unknown = is_named ? json_integer_value(id) : find_token(vocabulary, unknown);
    return true;
}

static bool find_blank(const char *folder, const TokenizerFiles *files, Vocabulary *vocabulary,
                       Error *error) {
    const char *name = text_option(files->options, "pad_token", BLANK_TOKEN);
    vocabulary->blank = find_token(vocabulary, name);
    if (vocabulary->blank < 0)
        vocabulary->blank = json_integer_value(json_object_get(files->model_config, "pad_token_id"));
    return (vocabulary->blank >= 0 && vocabulary->blank < vocabulary->tokens.count) ||
           FAIL(error, "%s/" MODEL_CONFIG_FILE ": pad_token_id is not one of the head's tokens", folder);
}

static bool has_pieces(const Vocabulary *vocabulary) {
    for (int64_t id = 0; id < vocabulary->tokens.count; id++)
        if (id != vocabulary->word_boundary && is_piece(vocabulary->tokens.items[id]))
            return true;
    return false;
}

static bool read_rule(const char *folder, const json_t *json, Vocabulary *vocabulary, Error *error) {
    SpellingRule *rule = &vocabulary->spelling;
    rule->is_turkic = json_is_true(json_object_get(json, "turkic"));
    rule->made_the_tokens = json_is_true(json_object_get(json, "made_the_tokens"));
    for (Spacing spacing = 0; spacing < COUNT_OF(SPACINGS); spacing++)
        if (strcmp(text_option(json, "spacing", ""), SPACINGS[spacing]) == 0)
            rule->spacing = spacing;
    return extend_spelling(vocabulary, json_is_true(json_object_get(json, "verbatim")),
                           text_option(json, "keep", "")) ||
           FAIL(error, "%s/" TOKENIZER_CONFIG_FILE ": " RULE_KEY " keeps too many characters", folder);
}

static void read_spelling(const TokenizerFiles *files, Vocabulary *vocabulary) {
    const json_t *options = files->options;
    const char *class_name =
        text_option(options, "tokenizer_class", text_option(files->model_config, "tokenizer_class", ""));
    const bool of_phones = strcmp(class_name, PHONEME_TOKENIZER) == 0;
    vocabulary->tight_spaces = json_is_true(json_object_get(options, "clean_up_tokenization_spaces"));
    const bool has_default = !of_phones && !json_object_get(options, "word_delimiter_token");
    const char *boundary =
        text_option(options, "word_delimiter_token", has_default ? WORD_BOUNDARY_TOKEN : NULL);
    vocabulary->word_boundary = boundary ? find_token(vocabulary, boundary) : -1;
    vocabulary->kind = of_phones ? TOKENS_PHONES : has_pieces(vocabulary) ? TOKENS_PIECES : TOKENS_LETTERS;
    if (of_phones)
        return;
    vocabulary->lower_case = json_is_true(json_object_get(options, "do_lower_case"));
    const char *written = text_option(options, "replace_word_delimiter_char", " ");
    if (vocabulary->word_boundary < 0) /* some have the space itself as a token */
        vocabulary->word_boundary = find_token(vocabulary, " ");
    else if (strcmp(written, " ") != 0)
        vocabulary->boundary_text = copy_string(written);
}

bool read_transformers_vocabulary(const char *folder, int64_t count, Vocabulary *vocabulary, Error *error) {
    *vocabulary = (Vocabulary){.word_boundary = -1, .unknown = -1};
    TokenizerFiles files = {0};
    bool ok = read_tokenizer_files(folder, &files, error);
    if (ok && files.ids) {
        ok = read_tokens(folder, &files, count, vocabulary, error) &&
             find_blank(folder, &files, vocabulary, error) &&
             read_rule(folder, json_object_get(files.options, RULE_KEY), vocabulary, error);
        read_spelling(&files, vocabulary);
    }
    json_decref(files.ids);
    json_decref(files.added);
    json_decref(files.model_config);
    json_decref(files.options);
    return ok;
}

/* A line is a token, a space and a count. */
static bool read_dictionary(const char *path, Vocabulary *vocabulary, Error *error) {
    char *text = read_text(path, UTF8_TEXT, MAX_FILE_BYTES, error);
    if (!text)
        return false;
    char *cursor = text;
    for (const char *line; (line = next_line(&cursor));)
        if (*line)
            vocabulary_add(vocabulary, format_string("%.*s", (int)strcspn(line, " "), line));
    free(text);
    return true;
}

bool read_fairseq_vocabulary(const PickleValue *root, const char *folder, int64_t count,
                             Vocabulary *vocabulary, Error *error) {
    *vocabulary = (Vocabulary){.word_boundary = -1, .unknown = -1};
    const PickleValue *dictionary = pickle_get(pickle_get(root, "task_state"), "target_dictionary");
    const PickleValue *symbols = dictionary ? pickle_get(dictionary->state, "symbols") : NULL;
    const char *labels = fairseq_label_name(root);
    const PathText path = in_folder(folder, phrase("dict.%s.txt", labels).chars);
    if (!symbols && !is_regular_file(path.chars))
        return true;
    *vocabulary = vocabulary_start();
    const StringList *tokens = &vocabulary->tokens;
    for (const char *symbol; (symbol = pickle_text(pickle_item(symbols, tokens->count)));) {
        const int64_t id = vocabulary_add(vocabulary, format_string("%.*s", MAX_TOKEN_BYTES, symbol));
        if (!is_utf8(tokens->items[id]))
            return FAIL(error, "token %" PRId64 " of its dictionary is not UTF-8 text of at most %d bytes",
                        id, MAX_TOKEN_BYTES);
    }
    if (!symbols && !read_dictionary(path.chars, vocabulary, error))
        return false;
    if (names_phones(labels))
        vocabulary->kind = TOKENS_PHONES;
    return tokens->count == count || FAIL(error, "%s gives %" PRId64 " tokens, but the head has %" PRId64,
                                          symbols ? "its dictionary" : path.chars, tokens->count, count);
}

/* NULL for -1. */
static const char *token_at(const Vocabulary *vocabulary, int64_t id) {
    return id < 0 ? NULL : vocabulary->tokens.items[id];
}

/* transformers adds any special token that the config names, or leaves to its default, and the vocabulary
 * lacks. The tokenizer would then outgrow the head. */
static json_t *tokenizer_config(const Vocabulary *v) {
    json_t *config =
        json_pack("{s:s, s:s, s:s?, s:s?, s:s?, s:s?, s:b}", "tokenizer_class",
                  v->kind == TOKENS_PHONES ? PHONEME_TOKENIZER : CHARACTER_TOKENIZER, "pad_token",
                  token_at(v, v->blank), "word_delimiter_token", token_at(v, v->word_boundary), "unk_token",
                  token_at(v, v->unknown), "bos_token", token_at(v, find_token(v, "<s>")), "eos_token",
                  token_at(v, find_token(v, "</s>")), "clean_up_tokenization_spaces", v->tight_spaces);
    if (v->kind == TOKENS_PHONES) /* which would need the phonemizer package */
        json_object_set_new(config, "do_phonemize", json_false());
    else
        json_object_set_new(config, "do_lower_case", json_boolean(v->lower_case));
    if (v->boundary_text)
        json_object_set_new(config, "replace_word_delimiter_char", json_string(v->boundary_text));
    const SpellingRule *rule = &v->spelling;
    json_object_set_new(config, RULE_KEY,
                        json_pack("{s:b, s:s, s:b, s:s, s:b}", "verbatim", rule->verbatim, "keep", rule->keep,
                                  "turkic", rule->is_turkic, "spacing", SPACINGS[rule->spacing],
                                  "made_the_tokens", rule->made_the_tokens));
    return config;
}

bool write_vocabulary(const char *folder, const Vocabulary *vocabulary, Error *error) {
    json_t *ids = json_object();
    for (int64_t id = 0; id < vocabulary->tokens.count; id++) {
        const char *token = token_at(vocabulary, id);
        if (id == vocabulary->unknown || !json_object_get(ids, token))
            json_object_set_new(ids, token, json_integer(id));
    }
    return json_write_file(in_folder(folder, VOCABULARY_FILE).chars, ids, error) &&
           json_write_file(in_folder(folder, TOKENIZER_CONFIG_FILE).chars, tokenizer_config(vocabulary),
                           error);
}
