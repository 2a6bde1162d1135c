/* The fewest insertions, deletions and substitutions that turn one UTF-8 text into another. Memory is linear
 * in the length of the texts, and time in the length times the edits, over 64. */
#pragma once

#include <stdint.h>

typedef enum { BY_CHARACTER, BY_WORD /* with one space between words */ } EditUnit;

typedef struct {
    int64_t count;
    int64_t length; /* of the first text, in units */
} Edits;

Edits fewest_edits(const char *from, const char *to, EditUnit unit);

/* A deletion takes a unit of `from`, an insertion one of `to`, and the others one of each. */
typedef enum { EDIT_NONE, EDIT_SUBSTITUTION, EDIT_DELETION, EDIT_INSERTION, EDIT_KINDS } EditKind;

typedef struct {
    uint8_t *steps; /* an EditKind each, in order; the caller frees them */
    int64_t count;
} Alignment;

/* Of several alignments with the fewest edits, the one that jiwer reports. */
Alignment align_texts(const char *from, const char *to, EditUnit unit);
