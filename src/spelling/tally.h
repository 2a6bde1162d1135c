/* Counts of short texts, such as letters, phones or tags. */
#pragma once

#include "base/key_index.h"
#include "src/spelling/words.h"

typedef struct {
    char *text;
    int64_t count;
    int64_t place;           /* where it was first met, as the caller numbers places */
    char *becomes, *example; /* optional; the tally frees them */
} Tallied;

/* Start from {0}. */
typedef struct {
    Tallied *items;
    int64_t count, capacity;
    KeyIndex places;
} Tally;

/* The item is valid until the next call. */
Tallied *tally_add(Tally *tally, Span text, int64_t place);
void tally_free(Tally *tally);

/* Adds the words of a text, or else its characters other than spaces. */
void count_units(Tally *tally, const char *text, bool by_word, int64_t place);

int64_t tally_total(const Tally *tally);

/* After these, nothing can be added. */
void sort_by_text(Tally *tally);
void sort_by_count(Tally *tally); /* the most frequent first */

/* In quotes. One character comes with its code, which tells letters that look alike apart. */
Phrase tallied_name(const Tallied *item);

/* The first few by name, each with its count and what it becomes. */
Phrase describe_tallied(const Tallied *items, int64_t count);
