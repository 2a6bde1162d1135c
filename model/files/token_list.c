#include "model/files/token_list.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_TOKEN_BYTES = 256, MAX_FILE_BYTES = 16 << 20 };

static bool add_token(Vocabulary *vocabulary, const char *token, Error *error) {
    if (vocabulary->tokens.count == MAX_TOKENS)
        return FAIL(error, "a vocabulary may have at most %d tokens", MAX_TOKENS);
    if (!*token || strlen(token) > MAX_TOKEN_BYTES)
        return FAIL(error, "a token must have 1 to %d bytes", MAX_TOKEN_BYTES);
    vocabulary_add(vocabulary, copy_string(token));
    return true;
}

/* `lines` has the line of each token so far. */
static bool read_entry(char *entry, int64_t line, json_t *lines, Vocabulary *vocabulary, Error *error) {
    char *rest;
    const char *token = strtok_r(entry, " \t", &rest), *count = strtok_r(NULL, " \t", &rest);
    double unused; /* SentencePiece has a score there */
    if (!token)
        return true;
    if (count && !parse_real(count, &unused))
        return FAIL(error, "expected a token and its count, as in fairseq's dict.ltr.txt");
    const json_t *earlier = json_object_get(lines, token);
    if (json_is_integer(earlier))
        return FAIL(error, "\"%.100s\" is already on line %lld", token, json_integer_value(earlier));
    json_object_set_new(lines, token, json_integer(line));
    return earlier || add_token(vocabulary, token, error);
}

/* The special tokens have their places, whether or not it lists them. */
static bool read_dictionary(char *text, const char *path, Vocabulary *vocabulary, Error *error) {
    *vocabulary = vocabulary_start();
    const int64_t specials = vocabulary->tokens.count;
    json_t *lines = json_object();
    for (int64_t id = 0; id < specials; id++)
        json_object_set_new(lines, vocabulary->tokens.items[id], json_null());
    bool ok = true;
    char *entry;
    for (int64_t line = 1; ok && (entry = next_line(&text)); line++)
        ok = read_entry(entry, line, lines, vocabulary, error) || FAIL_IN(error, "%s:%" PRId64, path, line);
    json_decref(lines);
    return ok && (vocabulary->tokens.count > specials || FAIL(error, "%s lists no tokens", path));
}

static bool put_in_order(json_t *ids, const char **tokens, Error *error) {
    const int64_t count = (int64_t)json_object_size(ids);
    const char *token;
    const json_t *value;
    json_object_foreach (ids, token, value) {
        if (json_is_object(value))
            return FAIL(error,
                        "it holds a vocabulary for each language; save that of one as a file of its own");
        const int64_t id = json_is_integer(value) ? json_integer_value(value) : -1;
        if (id < 0 || id >= count)
            return FAIL(error, "the id of \"%.100s\" must be a whole number from 0 to %" PRId64, token,
                        count - 1);
        if (tokens[id])
            return FAIL(error, "\"%.100s\" and \"%.100s\" both have the id %" PRId64, tokens[id], token, id);
        tokens[id] = token;
    }
    return count > 0 ||
           FAIL(error, "expected an object of tokens and their ids, as in transformers' vocab.json");
}

/* Under either name, in any case. */
static int64_t find_special(const Vocabulary *vocabulary, const char *name, const char *other_name) {
    for (int64_t id = 0; id < vocabulary->tokens.count; id++)
        if (strcasecmp(vocabulary->tokens.items[id], name) == 0 ||
            strcasecmp(vocabulary->tokens.items[id], other_name) == 0)
            return id;
    return -1;
}

static bool read_ids(const char *text, const char *path, Vocabulary *vocabulary, Error *error) {
    json_error_t problem;
    json_t *ids = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
    if (!ids)
        return FAIL(error, "%s:%d: not valid JSON: %s", path, problem.line, problem.text);
    const int64_t count = (int64_t)json_object_size(ids);
    const char **tokens = NEW(const char *, count);
    bool ok = put_in_order(ids, tokens, error);
    for (int64_t id = 0; ok && id < count; id++)
        ok = add_token(vocabulary, tokens[id], error);
    free(tokens);
    json_decref(ids);
    if (!ok)
        return FAIL_IN(error, "%s", path);
    vocabulary->unknown = find_special(vocabulary, UNKNOWN_TOKEN, "[UNK]");
    vocabulary->blank = find_special(vocabulary, BLANK_TOKEN, "[PAD]");
    if (vocabulary->blank < 0)
        vocabulary->blank = vocabulary_add(vocabulary, copy_string(BLANK_TOKEN));
    if (vocabulary->word_boundary < 0)
        vocabulary->word_boundary = find_token(vocabulary, " ");
    return true;
}

/* A dictionary's first token may be a brace too. */
static bool opens_object(const char *text) {
    static const char SPACES[] = " \t\r\n";
    text += strspn(text, SPACES);
    return *text == '{' && text[1 + strspn(text + 1, SPACES)] == '"';
}

bool read_token_list(const char *path, Vocabulary *vocabulary, Error *error) {
    *vocabulary = (Vocabulary){.word_boundary = -1, .unknown = -1};
    const TextKind kind = has_extension(path, "json") ? UTF8_TEXT : DATA_TEXT;
    char *text = read_text(path, kind, MAX_FILE_BYTES, error);
    if (!text)
        return false;
    const bool ok = kind == UTF8_TEXT || opens_object(text) ? read_ids(text, path, vocabulary, error)
                                                            : read_dictionary(text, path, vocabulary, error);
    free(text);
    return ok;
}
