#include "src/spelling/capitals.h"

#include "base/text.h"
#include "src/spelling/scripts.h"

#include <string.h>
#include <utf8proc.h>

enum { DOTLESS_I = 0x131, CAPITAL_SIGMA = 0x3a3, FINAL_SIGMA = 0x3c2, LONGEST_WORD_BYTES = 100 };

/* Cherokee is normally written in the letters that Unicode calls its capitals. */
int32_t small_letter(int32_t character) {
    if (character < 0x80)
        return character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character;
    return character >= 0x13a0 && character <= 0x13f5 ? character : utf8proc_tolower(character);
}

bool looks_turkic(const char *text, bool is_in_turkic_corpus) {
    if (strstr(text, "ı"))
        return true;
    if (!strpbrk(text, "abcdefghijklmnopqrstuvwxyz"))
        return is_in_turkic_corpus || strstr(text, "İ");
    while (is_in_turkic_corpus && *text)
        if (has_character("İğşçöüə", take_character(&text)))
            return true;
    return false;
}

static bool is_turkic_word(const char *word) {
    const char *end = word;
    for (int32_t letter; end - word < LONGEST_WORD_BYTES && is_of_word(letter = take_character(&end));)
        if (has_character("ıİğĞ", letter))
            return true;
    return false;
}

int32_t small_letter_in(const char *word, const char *character, bool is_turkic_text) {
    const bool is_first = character == word;
    const int32_t capital = take_character(&character);
    const bool is_last = !is_of_word(first_character(character));
    if (capital == 'I' && !(is_first && is_last)) /* alone, it is English or a numeral */
        return is_turkic_text || is_turkic_word(word) ? DOTLESS_I : 'i';
    return capital == CAPITAL_SIGMA && is_last && !is_first ? FINAL_SIGMA : small_letter(capital);
}
