/* From a text that is written in an alphabet to the ids of its tokens. */
#pragma once

#include "base/token_ids.h"
#include "src/spelling/alphabet.h"

/* Appends the longest token that fits at each place and leads to the end. Letters get a word boundary after
 * every word, as in fairseq. If no token spells some characters or phones, it appends nothing, counts them at
 * that `place` in `unknown` unless that is NULL, and returns false. */
bool tokenize(const Alphabet *alphabet, const char *text, TokenIds *ids, Tally *unknown, int64_t place);

/* The same for a transcript that is cut into the vocabulary's pieces already, such as "▁good ▁mor ning". */
bool take_written_pieces(const Alphabet *alphabet, const char *transcript, TokenIds *ids);

/* A word as its tokens themselves have it, such as in capitals. NULL if they cannot spell it. The caller
 * frees it. */
char *in_tokens(const Alphabet *alphabet, const char *word);

/* The bytes of the longest token at the start of the text, or 0. */
int64_t longest_token_size(const Alphabet *alphabet, const char *text);

/* The fewest frames in which CTC can give these: one each, and a blank between equal neighbours. */
int64_t frames_to_align(const int32_t *ids, int64_t count);
