#include "src/search/alphabet.h"

#include "base/alloc.h"
#include "src/recognition/emissions.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum {
    CAPITAL_I_WITH_DOT = 0x130,
    DOTLESS_I = 0x131,
    MODIFIER_APOSTROPHE = 0x2bc,
    CAPITAL_SIGMA = 0x3a3,
    FINAL_SIGMA = 0x3c2,
    CURLY_APOSTROPHE = 0x2019,
    NO_CHARACTER = -1,
    MAX_CHARACTER_BYTES = 4,
};

static uint64_t key_of_character(int32_t character) {
    return extend_key(0, (uint64_t)character);
}

/* Such as <unk> or [PAD]. */
static bool is_special(const char *token) {
    const size_t length = strlen(token);
    return length > 2 && strchr("<[", token[0]) && strchr(">]", token[length - 1]);
}

Alphabet alphabet_of(const Vocabulary *vocabulary) {
    Alphabet alphabet = {.needs_whole_token = tokens_are_words(vocabulary)};
    for (int64_t id = 0; id < vocabulary->tokens.count; id++) {
        const char *token = vocabulary->tokens.items[id];
        if (id == vocabulary->blank || parts_words(vocabulary, id) || is_special(token))
            continue;
        *key_index_entry(&alphabet.tokens, extend_spelling(0, token)) = true;
        while (*token)
            *key_index_entry(&alphabet.characters, key_of_character(take_character(&token))) = true;
    }
    return alphabet;
}

void alphabet_free(Alphabet *alphabet) {
    key_index_free(&alphabet->characters);
    key_index_free(&alphabet->tokens);
}

static int32_t nearest_character(const Alphabet *alphabet, int32_t c, bool ends_word) {
    const bool is_apostrophe = c == '\'' || c == CURLY_APOSTROPHE || c == MODIFIER_APOSTROPHE;
    const int32_t candidates[] = {c,
                                  c == 'I' ? DOTLESS_I : c, /* an alphabet that has these is Turkic */
                                  c == 'i' ? CAPITAL_I_WITH_DOT : c,
                                  c == CAPITAL_SIGMA && ends_word ? FINAL_SIGMA : c,
                                  utf8proc_tolower(c),
                                  utf8proc_toupper(c),
                                  is_apostrophe ? '\'' : c,
                                  is_apostrophe ? CURLY_APOSTROPHE : c,
                                  is_apostrophe ? MODIFIER_APOSTROPHE : c};
    for (int64_t i = 0; i < COUNT_OF(candidates); i++)
        if (key_index_find(&alphabet->characters, key_of_character(candidates[i])) != NOT_INDEXED)
            return candidates[i];
    return NO_CHARACTER;
}

static char *respell_characters(const Alphabet *alphabet, const char *word) {
    char *spelling = NEW(char, MAX_CHARACTER_BYTES *(int64_t)strlen(word) + 1), *end = spelling;
    int32_t character = 0;
    while (*word && character != NO_CHARACTER) {
        character = take_character(&word);
        character = nearest_character(alphabet, character, !*word);
        end += utf8proc_encode_char(character, (uint8_t *)end);
    }
    if (character != NO_CHARACTER &&
        (!alphabet->needs_whole_token ||
         key_index_find(&alphabet->tokens, extend_spelling(0, spelling)) != NOT_INDEXED))
        return spelling;
    free(spelling);
    return NULL;
}

char *respell(const Alphabet *alphabet, const char *word) {
    static uint8_t *(*const NORMAL_FORMS[])(const uint8_t *) = {utf8proc_NFC, utf8proc_NFD};
    char *spelling = respell_characters(alphabet, word);
    for (int64_t i = 0; !spelling && i < COUNT_OF(NORMAL_FORMS); i++) {
        char *form = (char *)NORMAL_FORMS[i]((const uint8_t *)word);
        REQUIRE(form);
        spelling = respell_characters(alphabet, form);
        free(form);
    }
    return spelling;
}
