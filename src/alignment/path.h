/* The likeliest way in which a transcript became what was heard, by Viterbi's search near the anchors.
 * Between any two words there may be speech that has no text, and text that was not spoken. */
#pragma once

#include "src/alignment/anchors.h"
#include "src/alignment/odds.h"

typedef enum {
    STEP_PAIR,
    STEP_INSERTION, /* of a heard symbol */
    STEP_DELETION,  /* of a written one */
    STEP_UNTEXTED,  /* over a whole stretch of speech */
    STEP_UNSPOKEN,  /* over some whole words */
} StepKind;

typedef struct {
    StepKind kind;
    int32_t heard, written; /* the last symbols that have been taken */
    float odds;
} Step;

typedef struct {
    Step *items;
    int64_t count, capacity;
} Path;

/* The first symbols of both are taken before the first step. The caller frees `items`. */
Path find_path(const Transcript *transcript, const Hearing *hearing, const Anchors *anchors,
               const Odds *odds);

/* They include the usual ones. */
Mishearings count_mishearings(const Transcript *transcript, const Hearing *hearing, const Path *path);
