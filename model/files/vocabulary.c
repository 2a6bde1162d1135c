#include "model/files/vocabulary.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { CAPITAL_SIGMA = 0x3a3, FINAL_SIGMA = 0x3c2, CAPITAL_I_WITH_DOT = 0x130 };

/* fairseq's first two are <s>, which is its blank, and <pad>. transformers takes <pad> for the blank, so the
 * two change names. */
static const char *const FAIRSEQ_SPECIALS[] = {BLANK_TOKEN, "<s>", "</s>", UNKNOWN_TOKEN};

/* Each loses its spaces. */
static const char *const LOOSE_FORMS[] = {" .",   " ?",  " !",  " ,",   " ' ",
                                          " n't", " 'm", " 's", " 've", " 're"};

Vocabulary vocabulary_start(void) {
    Vocabulary vocabulary = {.word_boundary = -1};
    for (int64_t i = 0; i < COUNT_OF(FAIRSEQ_SPECIALS); i++)
        vocabulary_add(&vocabulary, copy_string(FAIRSEQ_SPECIALS[i]));
    vocabulary.blank = find_token(&vocabulary, BLANK_TOKEN);
    vocabulary.unknown = find_token(&vocabulary, UNKNOWN_TOKEN);
    return vocabulary;
}

int64_t vocabulary_add(Vocabulary *vocabulary, char *token) {
    const int64_t id = vocabulary->tokens.count;
    if (vocabulary->word_boundary < 0 && strcmp(token, WORD_BOUNDARY_TOKEN) == 0)
        vocabulary->word_boundary = id;
    if (is_piece(token))
        vocabulary->kind = TOKENS_PIECES;
    string_list_take(&vocabulary->tokens, token);
    return id;
}

Vocabulary vocabulary_copy(const Vocabulary *vocabulary) {
    Vocabulary copy = *vocabulary;
    copy.tokens = (StringList){0};
    for (int64_t i = 0; i < vocabulary->tokens.count; i++)
        string_list_take(&copy.tokens, copy_string(vocabulary->tokens.items[i]));
    copy.boundary_text = vocabulary->boundary_text ? copy_string(vocabulary->boundary_text) : NULL;
    return copy;
}

void vocabulary_free(Vocabulary *vocabulary) {
    string_list_free(&vocabulary->tokens);
    free(vocabulary->boundary_text);
    *vocabulary = (Vocabulary){0};
}

int64_t find_token(const Vocabulary *vocabulary, const char *token) {
    for (int64_t i = 0; i < vocabulary->tokens.count; i++)
        if (strcmp(vocabulary->tokens.items[i], token) == 0)
            return i;
    return -1;
}

bool names_phones(const char *name) {
    return fnmatch("@(ph|phn|phone?(me)?(s))", name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

bool is_piece(const char *token) {
    return starts_with(token, PIECE_MARK);
}

/* Some vocabularies have a plain space, and do not call it their word boundary. */
bool parts_words(const Vocabulary *vocabulary, int64_t token) {
    const char *text = vocabulary->tokens.items[token];
    return token == vocabulary->word_boundary || strcmp(text, " ") == 0 || strcmp(text, PIECE_MARK) == 0;
}

bool tokens_are_words(const Vocabulary *vocabulary) {
    return vocabulary->kind == TOKENS_PHONES ||
           (vocabulary->kind == TOKENS_LETTERS && vocabulary->word_boundary < 0);
}

bool extend_spelling(Vocabulary *vocabulary, bool verbatim, const char *keep) {
    SpellingRule *rule = &vocabulary->spelling;
    rule->verbatim |= verbatim;
    while (*keep) {
        const int32_t character = take_character(&keep);
        const Label text = character_text(character);
        if (character == ' ' || has_character(rule->keep, character))
            continue;
        if (strlen(rule->keep) + strlen(text.chars) >= sizeof rule->keep)
            return false;
        memcpy(strchr(rule->keep, '\0'), text.chars, strlen(text.chars) + 1);
    }
    return true;
}

static bool has_case(int32_t character) {
    return utf8proc_isupper(character) || utf8proc_islower(character);
}

/* By Unicode's full rules, in which two letters are special. */
static char *lower_cased(const char *text) {
    Text lower = {0};
    text_append(&lower, "%s", "");
    for (int32_t before = ' '; *text;) {
        const int32_t character = first_character(text);
        const int64_t size = character_size(text);
        const bool ends_word = has_case(before) && !has_case(first_character(text + size));
        const int32_t small =
            character == CAPITAL_SIGMA && ends_word ? FINAL_SIGMA : utf8proc_tolower(character);
        text_append(&lower, "%s%s", character_text(small).chars,
                    character == CAPITAL_I_WITH_DOT ? "\u0307" : "");
        before = character;
        text += size;
    }
    return lower.chars;
}

static void tighten(char *text, const char *form) {
    char *out = text;
    for (const char *in = text; *in;) {
        if (!starts_with(in, form)) {
            *out++ = *in++;
            continue;
        }
        for (const char *end = in + strlen(form); in < end; in++)
            if (*in != ' ')
                *out++ = *in;
    }
    *out = '\0';
}

static void append_token(Text *text, const Vocabulary *vocabulary, int64_t id) {
    const char *token = vocabulary->tokens.items[id];
    if (vocabulary->kind == TOKENS_PHONES) {
        if (id != vocabulary->word_boundary)
            text_append(text, "%s ", token);
    } else if (id == vocabulary->word_boundary) {
        text_append(text, "%s", vocabulary->boundary_text ? vocabulary->boundary_text : " ");
    } else if (is_piece(token)) {
        const bool has_space = text->length > 0 && text->chars[text->length - 1] == ' ';
        text_append(text, "%s%s", has_space ? "" : " ", token + strlen(PIECE_MARK));
    } else {
        text_put(text, token, (int64_t)strlen(token));
    }
}

char *spell_tokens(const Vocabulary *vocabulary, const int32_t *ids, int64_t count) {
    Text joined = {0};
    for (int64_t i = 0; i < count; i++)
        append_token(&joined, vocabulary, ids[i]);
    const char *trimmed = joined.chars ? trim(joined.chars) : "";
    char *text = vocabulary->lower_case ? lower_cased(trimmed) : copy_string(trimmed);
    for (int64_t i = 0; vocabulary->tight_spaces && i < COUNT_OF(LOOSE_FORMS); i++)
        tighten(text, LOOSE_FORMS[i]);
    free(joined.chars);
    return text;
}
