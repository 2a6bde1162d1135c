#include "src/spelling/writing.h"

#include "base/alloc.h"
#include "base/numbers.h"
#include "src/spelling/capitals.h"
#include "src/spelling/marks.h"
#include "src/spelling/scripts.h"
#include "src/spelling/tokenizing.h"

#include <stdlib.h>
#include <utf8proc.h>

/* ---- Other ways to write a letter or a phone. Each gives a new text, or NULL. ---- */

typedef char *Rewriting(const Alphabet *alphabet, const char *text);

static char *in_one_character(const Alphabet *alphabet, const char *text) {
    (void)alphabet;
    return composed(text);
}

static char *with_accents_apart(const Alphabet *alphabet, const char *text) {
    (void)alphabet;
    return (char *)utf8proc_NFD((const uint8_t *)text);
}

/* An alphabet of capitals has one letter for σ and ς. */
static char *as_its_capital(const Alphabet *alphabet, const char *letter) {
    const Label capital = character_text(utf8proc_toupper(first_character(letter)));
    const int32_t id = token_with_form(
        alphabet, span_of(character_text(small_letter(first_character(capital.chars))).chars));
    const bool is_capital = id >= 0 && strcmp(alphabet->vocabulary->tokens.items[id], capital.chars) == 0;
    return is_capital && (!alphabet->spelling.verbatim || alphabet->vocabulary->lower_case)
               ? copy_string(alphabet->forms.items[id])
               : NULL;
}

static char *as_another_apostrophe(const Alphabet *alphabet, const char *letter) {
    const char *shapes = "'ʼʻ\u05f3\u055a";
    if (alphabet->spelling.verbatim || !has_character(shapes, first_character(letter)))
        return NULL;
    for (int32_t shape; (shape = take_character(&shapes)) > 0;)
        if (has_letter(alphabet, shape))
            return copy_string(character_text(shape).chars);
    return NULL;
}

/* Unicode's NFKC with case folded: ß is ss, ʰ is h, and a joiner is nothing. */
static char *folded(const Alphabet *alphabet, const char *letter) {
    return alphabet->spelling.verbatim ? NULL : (char *)utf8proc_NFKC_Casefold((const uint8_t *)letter);
}

static char *folded_with_accents_apart(const Alphabet *alphabet, const char *letter) {
    char *plain = folded(alphabet, letter), *apart = plain ? with_accents_apart(alphabet, plain) : NULL;
    free(plain);
    return apart;
}

/* A mark inside a word goes, but the two sides of a number stay apart. */
static char *without_the_mark(const Alphabet *alphabet, const char *letter) {
    const int32_t mark = first_character(letter);
    if (alphabet->spelling.verbatim || !is_punctuation(mark) || has_character(alphabet->spelling.keep, mark))
        return NULL;
    return copy_string(has_character(DIGIT_SEPARATORS, mark) ? " " : "");
}

static char *with_each(const char *text, int32_t (*map)(int32_t)) {
    Text mapped = {0};
    while (*text)
        text_append(&mapped, "%s", character_text(map(take_character(&text))).chars);
    return mapped.chars;
}

static char *in_small_letters(const Alphabet *alphabet, const char *phone) {
    return alphabet->spelling.verbatim ? NULL : with_each(phone, small_letter);
}

static char *in_capitals(const Alphabet *alphabet, const char *phone) {
    return alphabet->spelling.verbatim ? NULL : with_each(phone, utf8proc_toupper);
}

/* As the longest tokens that make it up. */
static char *as_several_phones(const Alphabet *alphabet, const char *phone) {
    TokenIds ids = {0};
    Text phones = {0};
    const bool is_spelled = tokenize(alphabet, phone, &ids, NULL, 0);
    for (int64_t i = 0; i < ids.count; i++)
        text_append(&phones, "%s ", alphabet->forms.items[ids.items[i]]);
    free(ids.items);
    return is_spelled ? finish_words(&phones) : NULL;
}

typedef struct {
    Rewriting *rewrite;
    ChangeKind kind;
} StandIn;

/* The closest comes first. */
static const StandIn FOR_A_LETTER[] = {{with_accents_apart, CHANGE_OF_FORM},
                                       {as_its_capital, CHANGE_OF_FORM},
                                       {as_another_apostrophe, CHANGE_OF_FORM},
                                       {folded, CHANGE_OF_LETTER},
                                       {folded_with_accents_apart, CHANGE_OF_LETTER},
                                       {without_the_mark, CHANGE_OF_LETTER},
                                       {0}};

static const StandIn FOR_A_PHONE[] = {
    {in_one_character, CHANGE_COMPOSED},  {with_accents_apart, CHANGE_OF_FORM},
    {in_small_letters, CHANGE_OF_LETTER}, {in_capitals, CHANGE_OF_LETTER},
    {as_several_phones, CHANGE_OF_FORM},  {0}};

/* ---- Texts ---- */

static bool is_of_phones(const Alphabet *alphabet) {
    return alphabet->vocabulary->kind == TOKENS_PHONES;
}

static bool can_write(const Alphabet *alphabet, const char *text) {
    if (strcmp(text, " ") == 0)
        return true;
    while (*text)
        if (is_of_phones(alphabet) ? token_with_form(alphabet, take_word(&text)) < 0
                                   : *text == ' ' || !has_letter(alphabet, take_character(&text)))
            return false;
    return true;
}

/* `part` is a letter or a phone of the text, which the alphabet lacks. */
static void put_nearest(const Alphabet *alphabet, const char *text, Span part, Text *written,
                        Changes *changes) {
    char *own = copy_span(part), *nearest = NULL;
    for (const StandIn *way = is_of_phones(alphabet) ? FOR_A_PHONE : FOR_A_LETTER; way->rewrite && !nearest;
         way++) {
        char *other = way->rewrite(alphabet, own);
        if (other && can_write(alphabet, other))
            note_change(changes, way->kind, text, part, nearest = other);
        else
            free(other);
    }
    nearest = nearest ? nearest : composed(own);
    if (*nearest == ' ')
        put_break(written);
    else
        text_put(written, nearest, (int64_t)strlen(nearest));
    free(nearest);
    free(own);
}

static char *write_letters(const Alphabet *alphabet, const char *text, Changes *changes) {
    Text written = {0};
    for (const char *start = text, *rest = text; *start; start = rest) {
        const int32_t letter = take_character(&rest);
        if (letter == ' ')
            put_break(&written);
        else if (has_letter(alphabet, letter))
            text_put(&written, start, rest - start);
        else
            put_nearest(alphabet, text, (Span){start, rest - start}, &written, changes);
    }
    return finish_words(&written);
}

static char *write_phones(const Alphabet *alphabet, const char *text, Changes *changes) {
    Text written = {0};
    for (const char *rest = text; *rest; put_break(&written)) {
        const Span phone = take_word(&rest);
        if (token_with_form(alphabet, phone) >= 0)
            text_put(&written, phone.start, phone.size);
        else
            put_nearest(alphabet, text, phone, &written, changes);
    }
    return finish_words(&written);
}

static bool lacks_letters(const Alphabet *alphabet, const char *text) {
    while (*text && alphabet->forms.count > 0) {
        const int32_t letter = take_character(&text);
        if (letter != ' ' && !has_letter(alphabet, letter))
            return true;
    }
    return false;
}

char *write_in_alphabet(const Alphabet *alphabet, const char *text, TextRole role, Changes *changes) {
    char *spelled = is_of_phones(alphabet) ? spell_phones(text, role, changes)
                                           : spell_words(&alphabet->spelling, text, role, changes);
    if (!is_of_phones(alphabet) && !lacks_letters(alphabet, spelled))
        return spelled;
    char *written = (is_of_phones(alphabet) ? write_phones : write_letters)(alphabet, spelled, changes);
    free(spelled);
    return written;
}

char *words_to_model(const Alphabet *alphabet, const char *written, bool by_character) {
    if (is_of_phones(alphabet) || !tokens_are_words(alphabet->vocabulary))
        return by_character && !is_of_phones(alphabet) ? part_unspaced(written) : copy_string(written);
    Text words = {0};
    for (int64_t size; *written; written += size) {
        size = longest_token_size(alphabet, written);
        size = size > 0 ? size : character_size(written);
        if (*written != ' ')
            text_put(&words, written, size);
        put_break(&words);
    }
    return finish_words(&words);
}
