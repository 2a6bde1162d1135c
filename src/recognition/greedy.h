/* Greedy CTC decoding: each frame's best token, without repeats or blanks. */
#pragma once

#include "src/recognition/emissions.h"

/* For frames that come in pieces. Start from {0}. */
typedef struct {
    Emissions emissions;
    int64_t frames; /* so far */
} Decoding;

/* From logits [frames, tokens of the vocabulary], or from what a BestTokensOp has made of them. */
void decode_logits(Decoding *decoding, const Vocabulary *vocabulary, const float *logits, int64_t frames);
void decode_best_tokens(Decoding *decoding, const Vocabulary *vocabulary, const float *best, int64_t frames);

/* The latter for frames that need not follow the last ones; see join_emissions(). */
void decode_window(Emissions *emissions, const Vocabulary *vocabulary, const float *best, Range frames,
                   bool follows_pause);

void clear_decoding(Decoding *decoding);

/* Returns the text, which the caller frees, and starts afresh. */
char *finish_decoding(Decoding *decoding, const Vocabulary *vocabulary);
