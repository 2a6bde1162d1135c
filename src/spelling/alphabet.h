/* What a recogniser's tokens can write, and which characters they tell apart. */
#pragma once

#include "model/files/vocabulary.h"
#include "src/spelling/spelling.h"

typedef struct {
    const Vocabulary *vocabulary;
    Spelling spelling;           /* the vocabulary's rule, and what its tokens show */
    char *word_marks, *distinct; /* of that */

    StringList forms; /* each token as it is in a written text; a word boundary is a space */
    KeyIndex ids;     /* by extend_key_by_text() of a form, or BEGINS_A_FORM; special tokens are left out */
    KeyIndex characters; /* of those forms */
} Alphabet;

enum { BEGINS_A_FORM = -2 };

/* With a vocabulary of no tokens, texts are only spelled. */
Alphabet alphabet_of(const Vocabulary *vocabulary);
void alphabet_free(Alphabet *alphabet);

/* The token that is just this text, or −1. */
int32_t token_with_form(const Alphabet *alphabet, Span form);

bool has_letter(const Alphabet *alphabet, int32_t character);
