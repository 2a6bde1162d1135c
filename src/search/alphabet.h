/* The characters that a recogniser can write, and words from elsewhere put into them. */
#pragma once

#include "base/key_index.h"
#include "model/files/vocabulary.h"

typedef struct {
    KeyIndex characters, tokens; /* sets */
    bool needs_whole_token;      /* a word must be one token */
} Alphabet;

Alphabet alphabet_of(const Vocabulary *vocabulary);
void alphabet_free(Alphabet *alphabet);

/* The word as the recogniser would write it, or NULL if it cannot. A character that the alphabet has stays.
 * Another may change its case, the form of its accents, or the shape of an apostrophe. The caller frees it.
 */
char *respell(const Alphabet *alphabet, const char *word);

/* extend_key() with each byte. */
static inline uint64_t extend_spelling(uint64_t key, const char *text) {
    for (; *text; text++)
        key = extend_key(key, (unsigned char)*text);
    return key;
}
