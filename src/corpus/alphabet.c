#include "src/corpus/alphabet.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

/* Of the first letter that is not below it. */
static int64_t place_of(const Alphabet *alphabet, int32_t code) {
    Range range = {0, alphabet->count};
    while (range.begin < range.end) {
        const int64_t middle = (range.begin + range.end) / 2;
        range = alphabet->items[middle].code < code ? (Range){middle + 1, range.end}
                                                    : (Range){range.begin, middle};
    }
    return range.begin;
}

void count_letter(Alphabet *alphabet, const char *text, const ClipList *clips, Clip clip) {
    const int32_t code = first_character(text);
    const int64_t place = place_of(alphabet, code);
    if (place == alphabet->count || alphabet->items[place].code != code) {
        RESERVE(alphabet->items, alphabet->capacity, alphabet->count + 1);
        Letter *letter = &alphabet->items[place];
        memmove(letter + 1, letter, (size_t)(alphabet->count++ - place) * sizeof *letter);
        *letter = (Letter){code, .recordings = recordings_of(clips, clip), .recording = clip.recording};
        utf8proc_encode_char(code, (uint8_t *)letter->text);
    }
    alphabet->items[place].count++;
}

Label letter_name(const Letter *letter) {
    Label name;
    snprintf(name.chars, sizeof name.chars, "\"%s\" (U+%04X)", letter->text, (unsigned)letter->code);
    return name;
}

Phrase describe_letters(const Alphabet *alphabet) {
    enum { MOST_NAMED = 20 };
    Phrase text = {""};
    for (int64_t i = 0; i < min64(alphabet->count, MOST_NAMED); i++)
        text = phrase("%s%s%s %s time%s", text.chars, i ? ", " : "", letter_name(&alphabet->items[i]).chars,
                      with_commas(alphabet->items[i].count).chars, plural(alphabet->items[i].count));
    return alphabet->count > MOST_NAMED
               ? phrase("%s and %s more", text.chars, with_commas(alphabet->count - MOST_NAMED).chars)
               : text;
}
