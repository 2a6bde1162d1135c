#include "src/corpus/speller.h"

#include "base/alloc.h"
#include "base/encoding.h"
#include "base/numbers.h"
#include "src/recognition/spelling.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_TOKEN_CHARACTERS = 64, MAX_CHARACTER_BYTES = 4 };

/* No text may give one of these. An id that a model's files do not name has the unknown token's text. */
static bool is_special(const Vocabulary *vocabulary, int64_t id) {
    char *const *tokens = vocabulary->tokens.items;
    return id == vocabulary->blank || id == vocabulary->word_boundary ||
           (vocabulary->unknown >= 0 && strcmp(tokens[id], tokens[vocabulary->unknown]) == 0) ||
           strcmp(tokens[id], "<s>") == 0 || strcmp(tokens[id], "</s>") == 0;
}

static void add_text(Speller *speller, const char *text, int64_t id) {
    if (json_object_get(speller->ids, text))
        return;
    json_object_set_new_nocheck(speller->ids, text, json_integer(id));
    speller->longest_text = max64(speller->longest_text, min64(characters_in(text), MAX_TOKEN_CHARACTERS));
}

Speller speller_create(const Vocabulary *vocabulary, bool verbatim) {
    Speller speller = {vocabulary, json_object()};
    const StringList *tokens = &vocabulary->tokens;
    for (int64_t id = 0; id < tokens->count; id++)
        if (!is_special(vocabulary, id))
            add_text(&speller, tokens->items[id], id);
    for (int64_t id = 0; (!verbatim || vocabulary->lower_case) && id < tokens->count; id++) {
        if (is_special(vocabulary, id) || !is_utf8(tokens->items[id]))
            continue;
        char *folded = tidy_text(tokens->items[id], false);
        if (characters_in(folded) == characters_in(tokens->items[id])) /* or ß would take every "ss" */
            add_text(&speller, folded, id);
        free(folded);
    }
    return speller;
}

void speller_destroy(Speller *speller) {
    json_decref(speller->ids);
    *speller = (Speller){0};
}

/* Moves past it, or returns −1. */
static int64_t take_longest_token(const Speller *speller, const char **text) {
    char start[MAX_TOKEN_CHARACTERS * MAX_CHARACTER_BYTES + 1];
    const char *from = *text;
    int64_t id = -1;
    for (int64_t characters = 0, size = 0;
         characters < speller->longest_text && from[size] && from[size] != ' '; characters++) {
        size += character_size(from + size);
        memcpy(start, from, (size_t)size);
        start[size] = '\0';
        const json_t *found = json_object_get(speller->ids, start);
        if (found) {
            id = json_integer_value(found);
            *text = from + size;
        }
    }
    return id;
}

static void append_id(TokenIds *ids, int64_t id) {
    APPEND(ids, (int32_t)id);
}

bool spell_text(const Speller *speller, const char *text, const ClipList *clips, Clip clip, TokenIds *ids,
                Alphabet *unknown) {
    const Vocabulary *vocabulary = speller->vocabulary;
    const bool marks_words = vocabulary->word_boundary >= 0 && !vocabulary->of_phonemes;
    const int64_t count_before = ids->count;
    bool is_spelled = true;
    while (*text) {
        const int64_t id = take_longest_token(speller, &text);
        if (id < 0) {
            count_letter(unknown, text, clips, clip);
            text += character_size(text);
            is_spelled = false;
        }
        append_id(ids, id);
        if (marks_words && (!*text || *text == ' '))
            append_id(ids, vocabulary->word_boundary);
        if (*text == ' ' && (marks_words || vocabulary->of_phonemes))
            text++;
    }
    if (!is_spelled)
        ids->count = count_before;
    return is_spelled;
}

int64_t frames_to_align(const int32_t *ids, int64_t count) {
    int64_t frames = count;
    for (int64_t i = 1; i < count; i++)
        frames += ids[i] == ids[i - 1];
    return frames;
}
