/* The text of a hypothesis so far, and what the language model makes of it. With n words, of which k are
 * unknown, a whole text has pyctcdecode's score:
 *
 *     alpha·ln 10·(log10 P(w1 … wn </s> | <s>) + unknown_offset·k) + beta·n
 *
 * One unknown word would then cost less than two. So an unknown word counts once more for each sure break
 * between words that it runs over. */
#pragma once

#include "src/search/language_model.h"

typedef struct {
    const LanguageModel *model; /* NULL gives every text a score of 0 */
    double alpha, beta, unknown_offset;
    bool scores_ends; /* with <s> and </s> */
} TextScoring;

/* pyctcdecode's. */
static inline TextScoring default_scoring(const LanguageModel *model) {
    return (TextScoring){model, .alpha = 0.5, .beta = 1.5, .unknown_offset = -10, .scores_ends = true};
}

typedef struct {
    /* The finished words. */
    uint64_t key;
    uint64_t recent_key; /* of the last eight, which is more than a model remembers */
    NgramContext context;
    double score;

    /* The unfinished one. */
    uint64_t spelling;
    int32_t letters;
    int32_t entry;    /* in the lexicon */
    int32_t joins;    /* breaks that it has run over, and not yet paid for */
    bool is_at_break; /* a frame since its last letter was sure of one */
    double respite;   /* what an unknown word cost on ending, beyond the guess; only until the next letter */
} Prefix;

Prefix empty_prefix(const TextScoring *scoring);

/* A space in a token's form parts words. */
void add_token(Prefix *prefix, const TextScoring *scoring, const char *form);
void end_word(Prefix *prefix, const TextScoring *scoring); /* if one has begun */
void end_text(Prefix *prefix, const TextScoring *scoring);

/* For pruning: the score, with a guess at the cost of an unfinished word that begins no known one. */
double expected_score(const Prefix *prefix, const TextScoring *scoring);
