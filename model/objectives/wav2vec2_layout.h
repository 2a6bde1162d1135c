/* Where the parts of wav2vec 2.0's objective keep their weights and totals, and their random streams. */
#pragma once

#include "model/objectives/objective.h"

extern const Scoring WAV2VEC2_SCORING;
extern const Spellings WAV2VEC2_SPELLINGS;

/* Of Weights.head. */
enum { TARGET_PROJECTION, CODEBOOK, CODE_PROJECTION, PREDICTION_PROJECTION };

/* Where each op's totals start. InfoNCE's first, the masked frames, is the loss's divisor. */
enum {
    AT_INFO_NCE = TOTAL_DIVISOR - INFO_NCE_FRAMES,
    AT_QUANTIZE = AT_INFO_NCE + INFO_NCE_TOTALS,
    AT_PENALTY = AT_QUANTIZE + QUANTIZE_TOTALS,
    AT_DEAD_CODES, /* counted on the host */
};

#define RANDOM_NEGATIVES RANDOM_OBJECTIVE_FIRST
#define RANDOM_GUMBEL RANDOM_OBJECTIVE_SECOND
