#include "src/spelling/alphabet.h"

#include "base/alloc.h"
#include "base/numbers.h"
#include "src/spelling/capitals.h"
#include "src/spelling/marks.h"

#include <stdlib.h>

static uint64_t key_of(int32_t character) {
    return extend_key(0, (uint64_t)character);
}

static bool holds(const KeyIndex *characters, int32_t character) {
    return key_index_find(characters, key_of(character)) != NOT_INDEXED;
}

static void add_characters(KeyIndex *characters, const char *text) {
    while (*text)
        *key_index_entry(characters, key_of(take_character(&text))) = true;
}

/* Such as <unk> or [PAD], which no text may give. */
static bool is_special(const Vocabulary *vocabulary, int64_t id) {
    const char *token = vocabulary->tokens.items[id];
    const bool is_tag = strlen(token) > 2 && tag_size(token) == (int64_t)strlen(token) &&
                        !has_character(vocabulary->spelling.keep, first_character(token));
    return id == vocabulary->blank || is_tag ||
           (vocabulary->unknown >= 0 && strcmp(token, vocabulary->tokens.items[vocabulary->unknown]) == 0);
}

/* All the letters of the tokens, as those have them. The caller frees it. */
static char *letters_of(const Vocabulary *vocabulary) {
    Text letters = {0};
    for (int64_t id = 0; id < vocabulary->tokens.count; id++)
        if (!is_special(vocabulary, id) && !parts_words(vocabulary, id))
            text_append(&letters, "%s", vocabulary->tokens.items[id]);
    return finish_words(&letters);
}

/* A capital beside its small letter, and an apostrophe beside the plain one. */
static char *distinct_among(const char *letters, bool has_case) {
    KeyIndex all = {0};
    add_characters(&all, letters);
    Text distinct = {0};
    text_put(&distinct, "", 0);
    while (*letters) {
        const int32_t letter = take_character(&letters), plain = is_apostrophe(letter) ? '\''
                                                                 : has_case            ? small_letter(letter)
                                                                                       : letter;
        if (plain != letter && holds(&all, plain) && !has_character(distinct.chars, letter))
            text_append(&distinct, "%s", character_text(letter).chars);
    }
    key_index_free(&all);
    return distinct.chars;
}

/* Orthographies borrow ASCII's marks as letters. But an alphabet with a full stop or a comma has simply kept
 * its transcripts' punctuation. */
static char *word_marks_among(const char *letters) {
    Text marks = {0};
    for (const char *mark = strpbrk(letters, ".,") ? "-" : "-:@#%&*_/\\{}<>|"; *mark; mark++)
        if (strchr(letters, *mark))
            text_put(&marks, mark, 1);
    return finish_words(&marks);
}

static void learn_spelling(Alphabet *alphabet) {
    const Vocabulary *vocabulary = alphabet->vocabulary;
    const SpellingRule *rule = &vocabulary->spelling;
    char *letters = letters_of(vocabulary);
    alphabet->word_marks = word_marks_among(rule->made_the_tokens ? "" : letters);
    alphabet->distinct = distinct_among(letters, !vocabulary->lower_case);
    const bool has_turkic_capitals = strstr(letters, "İ") && !strchr(letters, 'i');
    alphabet->spelling = (Spelling){rule->verbatim, rule->is_turkic || has_turkic_capitals, rule->keep,
                                    alphabet->word_marks, alphabet->distinct};
    free(letters);
}

static char *form_of(const Alphabet *alphabet, int64_t id) {
    const Vocabulary *vocabulary = alphabet->vocabulary;
    const char *token = vocabulary->tokens.items[id];
    if (parts_words(vocabulary, id))
        return copy_string(" ");
    if (vocabulary->kind == TOKENS_PHONES || is_special(vocabulary, id))
        return copy_string(token);
    Spelling spelling = alphabet->spelling;
    spelling.verbatim &= !vocabulary->lower_case;
    spelling.is_turkic = spelling.is_turkic && strchr(token, 'I') && find_token(vocabulary, "İ") >= 0;
    return spell_token(&spelling, token);
}

/* Of two tokens with one form, the first is taken, unless the other is written just so or is the boundary. */
static void index_form(Alphabet *alphabet, int64_t id) {
    const Vocabulary *vocabulary = alphabet->vocabulary;
    const char *form = alphabet->forms.items[id];
    const char *token = vocabulary->tokens.items[id];
    const bool is_exact = *form != ' '                        ? strcmp(form, token) == 0
                          : vocabulary->kind == TOKENS_PIECES ? !form[1] && is_piece(token)
                                                              : id == vocabulary->word_boundary;
    add_characters(&alphabet->characters, form);
    for (uint64_t key = 0; *form; form++) {
        int32_t *entry = key_index_entry(&alphabet->ids, key = extend_key_by_text(key, form, 1));
        if (!form[1] && (*entry < 0 || is_exact))
            *entry = (int32_t)id;
        else if (*entry == NOT_INDEXED)
            *entry = BEGINS_A_FORM;
    }
}

Alphabet alphabet_of(const Vocabulary *vocabulary) {
    Alphabet alphabet = {vocabulary};
    learn_spelling(&alphabet);
    for (int64_t id = 0; id < vocabulary->tokens.count; id++) {
        string_list_take(&alphabet.forms, form_of(&alphabet, id));
        if (!is_special(vocabulary, id))
            index_form(&alphabet, id);
    }
    return alphabet;
}

void alphabet_free(Alphabet *alphabet) {
    free(alphabet->word_marks);
    free(alphabet->distinct);
    string_list_free(&alphabet->forms);
    key_index_free(&alphabet->ids);
    key_index_free(&alphabet->characters);
    *alphabet = (Alphabet){0};
}

int32_t token_with_form(const Alphabet *alphabet, Span form) {
    return (int32_t)max64(key_index_find(&alphabet->ids, extend_key_by_text(0, form.start, form.size)), -1);
}

bool has_letter(const Alphabet *alphabet, int32_t character) {
    return holds(&alphabet->characters, character);
}
