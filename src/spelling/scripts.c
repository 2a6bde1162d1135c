#include "src/spelling/scripts.h"

#include "src/spelling/words.h"

#include <utf8proc.h>

enum { CAPITAL_I_WITH_DOT = 0x130, DOTLESS_I = 0x131, FIRST_COMBINING = 0x300 };

bool is_of_word(int32_t character) {
    if (character < 0x80)
        return ((character | 0x20) >= 'a' && (character | 0x20) <= 'z') ||
               (character >= '0' && character <= '9');
    const utf8proc_category_t category = utf8proc_category(character);
    return category <= UTF8PROC_CATEGORY_NO || category == UTF8PROC_CATEGORY_CO;
}

bool is_combining(int32_t character) {
    if (character < FIRST_COMBINING)
        return false;
    const utf8proc_category_t category = utf8proc_category(character);
    return category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
}

bool belong_together(int32_t before, int32_t character) {
    /* Thai and Lao write some vowels before their consonant. Myanmar, Khmer and Tai Tham stack consonants. */
    const bool leads = (before >= 0xe40 && before <= 0xe44) || (before >= 0xec0 && before <= 0xec4) ||
                       before == 0x1039 || before == 0x17d2 || before == 0x1a60;
    return leads || is_combining(character) || !is_of_word(character) ||
           !utf8proc_grapheme_break(before, character);
}

/* In UTF-8, each has three bytes or four. */
static bool may_have_unspaced(const char *text) {
    while (*text && (unsigned char)*text < 0xe0)
        text++;
    return *text != '\0';
}

char *part_unspaced(const char *words) {
    if (!may_have_unspaced(words))
        return copy_string(words);
    Text parted = {0};
    for (bool follows_unspaced = false; *words;) {
        const char *start = words;
        const bool stands_alone = is_unspaced(take_character(&words));
        if (*start == ' ' || stands_alone || follows_unspaced)
            put_break(&parted);
        if (*start != ' ')
            text_put(&parted, start, words - start);
        follows_unspaced = stands_alone;
    }
    return finish_words(&parted);
}

char *join_unspaced(const char *words) {
    if (!may_have_unspaced(words))
        return copy_string(words);
    Text joined = {0};
    for (int32_t before = 0; *words;) {
        const char *start = words;
        const int32_t character = take_character(&words);
        if (character != ' ' || !(is_unspaced(before) || is_unspaced(first_character(words))))
            text_put(&joined, start, words - start);
        before = character;
    }
    return finish_words(&joined);
}

void survey_text(ScriptSurvey *survey, const char *text) {
    enum { NOTHING, UNSPACED_LETTER, SPACE_AFTER_ONE, OTHER_LETTER } last = NOTHING;
    while (*text) {
        const int32_t character = take_character(&text);
        survey->turkic_i += character == DOTLESS_I || character == CAPITAL_I_WITH_DOT;
        survey->plain_i += character == 'i' || character == 'I';
        if (is_combining(character))
            continue;
        const bool follows_unspaced = last == UNSPACED_LETTER || last == SPACE_AFTER_ONE;
        if (!is_of_word(character)) {
            const bool is_space = utf8proc_category(character) == UTF8PROC_CATEGORY_ZS;
            last = follows_unspaced && is_space ? SPACE_AFTER_ONE : NOTHING;
        } else if (is_unspaced(character)) {
            survey->unspaced_letters++;
            survey->inner_spaces += last == SPACE_AFTER_ONE;
            survey->expected_spaces += follows_unspaced / word_letters(character);
            last = UNSPACED_LETTER;
        } else {
            survey->other_words += last != OTHER_LETTER;
            last = OTHER_LETTER;
        }
    }
}
