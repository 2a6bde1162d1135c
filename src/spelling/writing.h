/* The one way to write a text for a recogniser. Its labels, its references, its own answers and the words of
 * its language model all take it, so its alphabet decides what is equal. */
#pragma once

#include "src/spelling/alphabet.h"

/* The text is spelled, and a letter that the alphabet lacks becomes the nearest that it has, such as ss for
 * ß. If there is none, the letter stays. The caller frees the text. */
char *write_in_alphabet(const Alphabet *alphabet, const char *text, TextRole role, Changes *changes);

/* Of such a text, the words that a language model counts. If the recogniser cannot part words, each token is
 * one. `by_character` makes one of each unspaced character. The caller frees the text. */
char *words_to_model(const Alphabet *alphabet, const char *written, bool by_character);
