#include "src/spelling/marks.h"

#include "base/numbers.h"
#include "base/text.h"
#include "src/spelling/scripts.h"

#include <utf8proc.h>

enum { OPENING_QUOTE = 0x2018, LOW_QUOTE = 0x201a, PRIME = 0x2032, ZERO_WIDTH_SPACE = 0x200b };

bool is_apostrophe(int32_t character) {
    return has_character("'‘’`´′", character);
}

bool is_punctuation(int32_t character) {
    const utf8proc_category_t category = utf8proc_category(character);
    return category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
}

/* The two joiners, and Mongolian's vowel separator. */
static bool shapes_letters(int32_t character) {
    return has_character("\u200c\u200d\u180e", character);
}

bool is_invisible(int32_t character) {
    const utf8proc_property_t *property = utf8proc_get_property(character);
    return property->category == UTF8PROC_CATEGORY_CF && property->ignorable && !shapes_letters(character);
}

/* ---- Apostrophes and single quotation marks ---- */

static bool is_spaced_letter(int32_t character) {
    return is_of_word(character) && !is_unspaced(character);
}

/* Whether the next apostrophe that is not inside a word could end a quotation. */
static bool is_closed_later(const char *text) {
    for (int32_t before = 0; *text;) {
        const int32_t character = take_character(&text);
        if (is_apostrophe(character) && !is_spaced_letter(first_character(text)))
            return true;
        if (is_apostrophe(character) && !is_spaced_letter(before))
            return false;
        before = character;
    }
    return false;
}

/* An apostrophe at the edge of a word belongs to it, as in 'em and boys', unless it is one of a pair. */
static bool is_quotation_mark(int32_t mark, const char *rest, Surroundings *around) {
    const bool follows_word = is_spaced_letter(around->before),
               leads_word = is_spaced_letter(first_character(rest));
    if (follows_word && leads_word)
        return false;
    if (mark == PRIME) /* feet or minutes */
        return true;
    if (leads_word || (mark == OPENING_QUOTE && !follows_word)) {
        const bool opens = !leads_word || (!around->is_in_quotation && is_closed_later(rest));
        around->is_in_quotation |= opens;
        return opens;
    }
    const bool closes = around->is_in_quotation || !follows_word;
    around->is_in_quotation = false;
    return closes;
}

/* ---- Other marks ---- */

static bool is_digit(int32_t character) {
    return utf8proc_category(character) == UTF8PROC_CATEGORY_ND;
}

static bool is_hebrew(int32_t character) {
    return character >= 0x591 && character <= 0x5f2 && is_of_word(character);
}

static bool is_anything(int32_t character) {
    (void)character;
    return true;
}

/* Punctuation that is part of a word, between such neighbours. */
static const struct {
    const char *marks;
    bool (*before)(int32_t), (*after)(int32_t);
} WORD_MARKS[] = {
    {DIGIT_SEPARATORS, is_digit, is_digit},
    {"·", is_spaced_letter, is_spaced_letter},              /* Catalan */
    {"\"", is_hebrew, is_hebrew},                           /* typed for gershayim */
    {"\u05f3\u05f4", is_hebrew, is_anything},               /* geresh and gershayim */
    {"\u055a\u180a", is_of_word, is_anything},              /* Armenian's apostrophe, Mongolian's nirugu */
    {"\u0f0b\u0f0c", is_of_word, is_anything},              /* the end of a Tibetan syllable */
    {"\u104c\u104d\u104e\u104f", is_anything, is_anything}, /* each is a Burmese word */
};

MarkRole role_of_mark(int32_t mark, const char *rest, Surroundings *around) {
    const int32_t before = around->before, after = first_character(rest);
    around->is_in_quotation |= mark == LOW_QUOTE;                                 /* as in Czech */
    if (mark == ',' && before == first_character("ό") && starts_with(rest, "τι")) /* one Greek word */
        return MARK_STAYS;
    if (is_apostrophe(mark))
        return is_quotation_mark(mark, rest, around) ? MARK_PARTS_WORDS : MARK_IS_APOSTROPHE;
    if (mark == ZERO_WIDTH_SPACE) /* in an unspaced script, it only allows a new line */
        return is_unspaced(before) ? MARK_GOES : MARK_PARTS_WORDS;
    if (shapes_letters(mark))
        return is_of_word(before) || is_of_word(after) ? MARK_STAYS : MARK_GOES;
    /* Armenian writes stress, exclamation and question marks inside a word. */
    if (is_invisible(mark) || has_character("\u055b\u055c\u055e", mark))
        return MARK_GOES;
    for (int64_t i = 0; i < COUNT_OF(WORD_MARKS); i++)
        if (has_character(WORD_MARKS[i].marks, mark) && WORD_MARKS[i].before(before) &&
            WORD_MARKS[i].after(after))
            return MARK_STAYS;
    return is_punctuation(mark) ? MARK_PARTS_WORDS : MARK_STAYS;
}

int64_t tag_size(const char *text) {
    enum { MOST_CHARACTERS = 80 };
    static const int32_t BRACKETS[][2] = {
        {'[', ']'}, {'<', '>'}, {'{', '}'}, {0xff3b, 0xff3d}, {0xff1c, 0xff1e}};
    const char *end = text;
    const int32_t opening = take_character(&end);
    int64_t kind = 0;
    while (kind < COUNT_OF(BRACKETS) && BRACKETS[kind][0] != opening)
        kind++;
    if (kind == COUNT_OF(BRACKETS) || (opening == '<' && *end == ' ')) /* less than */
        return 0;
    for (int64_t characters = 0; *end && characters < MOST_CHARACTERS; characters++) {
        const int32_t character = take_character(&end);
        if (character == opening || character == BRACKETS[kind][1])
            return character == opening ? 0 : end - text;
    }
    return 0;
}
