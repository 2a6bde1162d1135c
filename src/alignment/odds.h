/* How a model mishears a text: a pair HMM. Odds are logarithms, in nats. They are those of what was heard if
 * this is its text, against speech of some other text. */
#pragma once

#include "src/alignment/hearing.h"

/* Counts, over an alignment. */
typedef struct {
    double paired[WRITTEN_KINDS][HEARD_KINDS], deleted[WRITTEN_KINDS], inserted[HEARD_KINDS];
    double right_letters; /* among the pairs of two letters */
} Mishearings;

/* What a middling model makes of a few lines. Counts start from these, so that a short recording has enough.
 */
extern const Mishearings USUAL_MISHEARINGS;

typedef struct {
    float paired[HEARD_KINDS][WRITTEN_KINDS]; /* for two letters, if they differ */
    float deleted[2][WRITTEN_KINDS];          /* by whether the symbol heard before it is unclear */
    float inserted[HEARD_KINDS];
    float right_per_wrong; /* letters */
} Odds;

Odds odds_from(const Mishearings *counts, const Hearing *hearing);

/* What a pair gains if the written letter is this guess. The rarer the letter, the more. */
float odds_of_guess(const Odds *odds, const Transcript *transcript, Guess guess);
