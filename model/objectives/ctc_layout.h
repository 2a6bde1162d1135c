/* Where the CTC objective keeps its weights and totals, and its random stream. */
#pragma once

#include "model/objectives/objective.h"

extern const Scoring CTC_SCORING;
extern const Spellings CTC_SPELLINGS;

/* Of Weights.head. */
enum { OUTPUT_LAYER };

/* The op's first total, the clips, is the loss's divisor. The errors are counted on the host. */
enum {
    AT_CTC = TOTAL_DIVISOR - CTC_CLIPS,
    AT_WORD_ERRORS = AT_CTC + CTC_TOTALS,
    AT_WORDS,
    AT_CHARACTER_ERRORS,
    AT_CHARACTERS,
};

#define RANDOM_DROPOUT_FINAL RANDOM_OBJECTIVE_FIRST
