#include "src/alignment/transcript.h"

#include "base/activity.h"
#include "src/spelling/marks.h"
#include "src/spelling/scripts.h"
#include "src/spelling/writing.h"

#include <stdlib.h>
#include <utf8proc.h>

enum {
    LETTERS_OF_A_DIGIT = 12, /* at most, with its share of words such as "hundred" */
    USUAL_LETTERS = 30,      /* so that the letters of a very short text do not seem common */
};

/* Punctuation that may be read out where it stands alone. At the start of a line, it is a bullet. */
#define SPOKEN_SIGNS "#%&*@"

/* ---- Words as they were written ---- */

static bool is_space(int32_t character) {
    return (character >= '\t' && character <= '\r') || utf8proc_category(character) == UTF8PROC_CATEGORY_ZS;
}

static const char *skip_spaces(const char *text) {
    while (is_space(first_character(text)))
        text += character_size(text);
    return text;
}

/* A bracket or a quotation mark. */
static bool is_opening(int32_t character) {
    const utf8proc_category_t category = utf8proc_category(character);
    return category == UTF8PROC_CATEGORY_PS || category == UTF8PROC_CATEGORY_PI;
}

/* A word ends at a space. In a script without spaces, each character is one. A tag is never parted. */
static const char *end_of_word(const char *text) {
    for (bool has_unspaced = false;;) {
        const int32_t last = first_character(text);
        text += max64(tag_size(text), character_size(text));
        has_unspaced |= is_unspaced(last);
        const int32_t next = first_character(text);
        if (!next || is_space(next) ||
            ((has_unspaced || is_unspaced(next)) && (is_opening(next) || !belong_together(last, next))))
            return text;
    }
}

/* ---- Their letters ---- */

static uint64_t key_of(int32_t character) {
    return extend_key(0, (uint64_t)character);
}

int32_t letter_of(const Transcript *transcript, int32_t character) {
    return (int32_t)max64(key_index_find(&transcript->letters, key_of(character)), NO_LETTER);
}

static void add_symbol(Transcript *transcript, WrittenKind kind, int32_t letter) {
    APPEND(transcript, (Written){kind, letter, (int32_t)transcript->words.count});
}

static void add_spares(Transcript *transcript, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        add_symbol(transcript, WRITTEN_SPARE, NO_LETTER);
}

/* Of digits and signs such as $. */
static bool is_said_as_a_word(int32_t character) {
    return utf8proc_category(character) >= UTF8PROC_CATEGORY_ND;
}

static void add_character(Transcript *transcript, const Alphabet *alphabet, int32_t character) {
    if (character == ' ' || (is_combining(character) && !has_letter(alphabet, character))) {
        add_spares(transcript, 1);
    } else if (has_letter(alphabet, character)) {
        int32_t *letter = key_index_entry(&transcript->letters, key_of(character));
        *letter = *letter == NOT_INDEXED ? (int32_t)transcript->letters.count : *letter;
        add_symbol(transcript, WRITTEN_LETTER, *letter);
    } else {
        add_symbol(transcript, WRITTEN_UNKNOWN, NO_LETTER);
        add_spares(transcript, is_said_as_a_word(character) ? LETTERS_OF_A_DIGIT - 1 : 0);
    }
}

/* A word of no letters is a sign. */
static void add_word(Transcript *transcript, const Alphabet *alphabet, WrittenKind before,
                     const char *letters) {
    add_symbol(transcript, before, NO_LETTER);
    add_spares(transcript, *letters ? 0 : LETTERS_OF_A_DIGIT);
    while (*letters)
        add_character(transcript, alphabet, take_character(&letters));
}

static WrittenKind break_after(const Alphabet *alphabet, const char *word, const char *next) {
    const int32_t last = last_character(word);
    if (is_punctuation(last) && !has_letter(alphabet, last))
        return BREAK_PHRASE;
    return is_space(first_character(next)) && !tokens_are_words(alphabet->vocabulary) ? BREAK_WORD
                                                                                      : BREAK_JOINT;
}

/* What has no letters goes with the word before it, unless it opens something. */
static void add_line(Transcript *transcript, const Alphabet *alphabet, const char *line, int64_t number) {
    const int64_t first_word = transcript->words.count;
    WrittenKind before = BREAK_LINE;
    const char *opening = line, *end = line;
    for (const char *start = line; *start; start = skip_spaces(end)) {
        end = end_of_word(start);
        char *word = copy_span((Span){start, end - start}),
             *letters = write_in_alphabet(alphabet, word, AS_TRANSCRIPT, NULL);
        const bool is_sign = !word[1] && strchr(SPOKEN_SIGNS, *word) && transcript->words.count > first_word;
        if (*letters || is_sign) {
            add_word(transcript, alphabet, before, letters);
            APPEND(&transcript->words, opening ? opening : start);
            opening = NULL;
        } else if (!opening && is_opening(first_character(word))) {
            opening = start;
        }
        if (transcript->words.count > first_word)
            before = break_after(alphabet, word, end);
        free(letters);
        free(word);
    }
    APPEND(&transcript->lines,
           (TranscriptLine){number, {line, end - line}, {first_word, transcript->words.count}});
}

static double *shares_of_letters(const Transcript *transcript) {
    double *shares = NEW(double, transcript->letters.count + 1), total = USUAL_LETTERS;
    for (int64_t i = 0; i < transcript->count; i++) {
        shares[transcript->items[i].letter]++;
        total += transcript->items[i].kind == WRITTEN_LETTER;
    }
    for (int64_t letter = 0; letter <= transcript->letters.count; letter++)
        shares[letter] /= total;
    return shares;
}

Transcript transcript_of(const Alphabet *alphabet, const char *text) {
    Transcript transcript = {.text = copy_string(text)};
    char *rest = transcript.text;
    int64_t number = 1;
    for (const char *line; (line = next_line(&rest)); number++) {
        if (*skip_spaces(line))
            add_line(&transcript, alphabet, skip_spaces(line), number);
        activity_pulse();
    }
    add_symbol(&transcript, BREAK_LINE, NO_LETTER);
    transcript.shares = shares_of_letters(&transcript);
    return transcript;
}

void transcript_free(Transcript *transcript) {
    free(transcript->items);
    free(transcript->words.items);
    free(transcript->lines.items);
    key_index_free(&transcript->letters);
    free(transcript->shares);
    free(transcript->text);
    *transcript = (Transcript){0};
}

char *copy_words(const Transcript *transcript, const TranscriptLine *line, Range words) {
    const char *start =
                   words.begin > line->words.begin ? transcript->words.items[words.begin] : line->text.start,
               *end = words.end < line->words.end ? transcript->words.items[words.end]
                                                  : line->text.start + line->text.size;
    char *text = copy_span((Span){start, end - start});
    trim(text);
    return text;
}
