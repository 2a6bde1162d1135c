/* Estimates an n-gram model by interpolated modified Kneser-Ney smoothing (Chen and Goodman, 1998):
 *
 *     P(w | h) = (c(h w) − D(c(h w))) / Σ c(h ·) + backoff(h) · P(w | h less its oldest word)
 *
 * backoff(h) is the share that the discounts D have taken. Below the highest order, c counts the different
 * words that come before an n-gram. Below the 1-grams, all words are equally likely. Time is linear in the
 * text. */
#pragma once

#include "base/token_ids.h"
#include "src/ngrams/ngram_model.h"

typedef struct {
    int32_t word;    /* its last */
    int32_t history; /* the n-gram before that word, and */
    int32_t shorter; /* the one after its first, in the order below */
    union {
        int32_t count;     /* while it is estimated */
        float probability; /* after that */
    };
    float backoff; /* 0 if no word follows it */
} Ngram;

typedef struct {
    Ngram *items; /* sorted by their words' ids */
    int64_t count;
    bool has_usual_discounts; /* the text was too small or too repetitive to estimate them */
} Ngrams;

typedef struct {
    int order;
    Ngrams of_order[MAX_NGRAM_ORDER + 1]; /* a 1-gram's place is its word's id */
} Estimate;

/* The text is sentences, each from SENTENCE_START to SENTENCE_END, of ids below `words`. The order is lowered
 * if no sentence is so long. */
Estimate estimate_ngrams(const TokenIds *text, int64_t words, int order);
void estimate_free(Estimate *estimate);

/* The most that it takes, with the text. */
int64_t bytes_to_estimate(int64_t text_length, int order);
