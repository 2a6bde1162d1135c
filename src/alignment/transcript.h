/* A text as what should be heard: letters, with a break before each word and after the last.
 *
 * Letters are the characters of the text in a recogniser's alphabet. So it does not matter how a model groups
 * them into pieces or phones. */
#pragma once

#include "base/numbers.h"
#include "src/spelling/alphabet.h"

typedef enum {
    WRITTEN_LETTER,
    WRITTEN_UNKNOWN, /* any one letter: for one that the alphabet lacks, or the start of a number */
    WRITTEN_SPARE,   /* any one letter or gap, or nothing: a number has several */
    BREAK_JOINT,     /* between phones, or the characters of a script without spaces */
    BREAK_WORD,
    BREAK_PHRASE, /* after punctuation */
    BREAK_LINE,
    WRITTEN_KINDS
} WrittenKind;

static inline bool is_break(WrittenKind kind) {
    return kind >= BREAK_JOINT;
}

enum { NO_LETTER };

typedef struct {
    WrittenKind kind;
    int32_t letter; /* numbered from 1 */
    int32_t word;   /* a break belongs to the word after it */
} Written;

typedef struct {
    int64_t number;
    Span text;
    Range words; /* none if it has only punctuation or tags */
} TranscriptLine;

typedef struct {
    Written *items;
    int64_t count, capacity;

    struct {
        const char **items; /* where each starts in its line */
        int64_t count, capacity;
    } words;
    struct {
        TranscriptLine *items; /* those that are not blank */
        int64_t count, capacity;
    } lines;

    KeyIndex letters;
    double *shares; /* of each letter among all, from NO_LETTER to letters.count */
    char *text;     /* a copy, in which the lines and words lie */
} Transcript;

Transcript transcript_of(const Alphabet *alphabet, const char *text);
void transcript_free(Transcript *transcript);

/* NO_LETTER if the text does not have it. */
int32_t letter_of(const Transcript *transcript, int32_t character);

/* Some words of a line as they were written, with their punctuation. The caller frees the text. */
char *copy_words(const Transcript *transcript, const TranscriptLine *line, Range words);
