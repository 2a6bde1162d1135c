#include "src/recognition/spelling.h"

#include "base/alloc.h"
#include "base/numbers.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { OPENING_QUOTE = 0x2018, PRIME = 0x2032, DOT_ABOVE = 0x307, DROPPED = -1 };

#define ACUTE_ACCENT "\u00b4"
#define DOTLESS_I "\u0131"
#define DOTTED_CAPITAL_I "\u0130"

/* What people type for an apostrophe: ' ‘ ’ ` ′ and the letters ʻ ʼ. */
static const int32_t APOSTROPHES[] = {'\'', OPENING_QUOTE, 0x2019, '`', PRIME, 0x2bb, 0x2bc};

/* ı İ ğ Ğ, of Turkish and its relatives, in which I is the capital of ı. */
static const int32_t TURKISH_LETTERS[] = {0x131, 0x130, 0x11f, 0x11e};

static bool is_among(int32_t character, const int32_t *list, int64_t count) {
    while (count > 0 && list[count - 1] != character)
        count--;
    return count > 0;
}

static bool is_apostrophe(int32_t character) {
    return is_among(character, APOSTROPHES, COUNT_OF(APOSTROPHES));
}

/* Letters, their marks, and digits. */
static bool is_of_word(int32_t character) {
    const utf8proc_category_t category = utf8proc_category(character);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

/* One name with İ or ğ in a text of another language is not enough. */
static bool looks_turkish(const char *text) {
    return strstr(text, DOTLESS_I) ||
           (strstr(text, DOTTED_CAPITAL_I) && !strpbrk(text, "abcdefghijklmnopqrstuvwxyz"));
}

/* An I that stands alone is English, or a numeral. */
static bool starts_with_turkish_word(const char *text, bool is_in_turkish_text) {
    if (is_in_turkish_text && *text == 'I')
        return is_of_word(first_character(text + 1));
    for (int32_t character; is_of_word(character = take_character(&text));)
        if (is_among(character, TURKISH_LETTERS, COUNT_OF(TURKISH_LETTERS)))
            return true;
    return is_in_turkish_text;
}

/* Unicode's folding, but for two things: it knows no language, and it makes ´ a space with an accent. Frees
 * `composed`. */
static char *folded(char *composed) {
    char *prepared = NEW(char, 2 * (int64_t)strlen(composed) + 1), *out = prepared; /* ı has two bytes */
    const bool is_turkish_text = looks_turkish(composed);
    bool is_in_word = false, is_turkish = false;
    for (const char *rest = composed; *rest;) {
        const char *start = rest;
        is_turkish = is_in_word ? is_turkish : starts_with_turkish_word(start, is_turkish_text);
        is_in_word = is_of_word(take_character(&rest));
        if (*start == 'I' && is_turkish)
            out = stpcpy(out, DOTLESS_I);
        else if (starts_with(start, ACUTE_ACCENT))
            *out++ = '\'';
        else
            out = mempcpy(out, start, (size_t)(rest - start));
    }
    char *result = (char *)utf8proc_NFKC_Casefold((const uint8_t *)prepared);
    REQUIRE(result);
    free(prepared);
    free(composed);
    return result;
}

/* Whether the next apostrophe that is not inside a word could end a quotation. */
static bool is_closed_later(const char *text) {
    for (int32_t before = 0; *text;) {
        const int32_t character = take_character(&text);
        if (is_apostrophe(character) && !is_of_word(first_character(text)))
            return true;
        if (is_apostrophe(character) && !is_of_word(before))
            return false;
        before = character;
    }
    return false;
}

/* An apostrophe at the edge of a word belongs to it, as in 'em and boys', unless it is one of a pair. */
static bool is_quotation_mark(int32_t before, int32_t mark, const char *rest, bool *is_in_quotation) {
    const bool follows_word = is_of_word(before), leads_word = is_of_word(first_character(rest));
    const bool is_whole_text = before == 0 && !*rest; /* as a token is */
    if ((follows_word && leads_word) || is_whole_text)
        return false;
    if (mark == PRIME) /* feet or minutes */
        return true;
    if (leads_word || (mark == OPENING_QUOTE && !follows_word)) {
        const bool opens = mark == OPENING_QUOTE || (!*is_in_quotation && is_closed_later(rest));
        *is_in_quotation |= opens;
        return opens;
    }
    const bool closes = *is_in_quotation || !follows_word || mark == OPENING_QUOTE; /* as in Czech */
    *is_in_quotation = false;
    return closes;
}

static int32_t simplified(int32_t character, bool verbatim) {
    const utf8proc_category_t category = utf8proc_category(character);
    if (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CC) /* separators and controls */
        return ' ';
    if (!verbatim && character == '|') /* a recogniser's word boundary, so none can write it */
        return ' ';
    if (verbatim || category < UTF8PROC_CATEGORY_PC || category > UTF8PROC_CATEGORY_PO)
        return character;
    return category == UTF8PROC_CATEGORY_PD || character == '/' ? ' ' : DROPPED;
}

/* ASCII needs no tables, which saves most of the time that a large corpus takes to open. */
static char *normalised(const char *text, bool verbatim) {
    const char *end = text;
    while (*end && isascii(*end))
        end++;
    if (!*end) {
        char *copy = copy_string(text);
        for (char *c = copy; !verbatim && *c; c++)
            *c = (char)tolower(*c);
        return copy;
    }
    char *composed = (char *)utf8proc_NFC((const uint8_t *)text);
    REQUIRE(composed);
    return verbatim ? composed : folded(composed);
}

char *tidy_text(const char *text, bool verbatim) {
    char *tidy = normalised(text, verbatim), *out = tidy;
    bool is_in_quotation = false;
    int32_t before = 0;
    for (const char *in = tidy; *in;) { /* no character grows */
        const int32_t written = take_character(&in);
        int32_t character = simplified(written, verbatim);
        if (!verbatim && is_apostrophe(written))
            character = is_quotation_mark(before, written, in, &is_in_quotation) ? DROPPED : '\'';
        else if (!verbatim && written == DOT_ABOVE && before == 'i') /* what folding makes of İ */
            character = DROPPED;
        if (character != DROPPED && (character != ' ' || (out > tidy && out[-1] != ' ')))
            out += utf8proc_encode_char(character, (uint8_t *)out);
        before = written;
    }
    out[out > tidy && out[-1] == ' ' ? -1 : 0] = '\0';
    return tidy;
}
