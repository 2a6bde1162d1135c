/* A recording as what the model heard: letters, and the gaps between its words. It starts and ends with a
 * long pause. */
#pragma once

#include "src/alignment/transcript.h"
#include "src/recognition/choices.h"
#include "src/recognition/contour.h"

typedef enum { HEARD_LETTER, GAP_WORD, GAP_SHORT_PAUSE, GAP_LONG_PAUSE, HEARD_KINDS } HeardKind;

/* What a heard letter may have been. */
typedef struct {
    int32_t letter;
    float probability;
} Guess;

typedef struct {
    HeardKind kind;
    int32_t letter; /* the likeliest */
    Range frames, guesses;
    bool is_unclear; /* before the next letter there is sound that gave none */
} Heard;

typedef struct {
    Heard *items;
    int64_t count, capacity;
    struct {
        Guess *items;
        int64_t count, capacity;
    } guesses;
} Hearing;

Hearing hearing_of(const Alphabet *alphabet, const Transcript *transcript, const Choices *choices,
                   Contour contour);
void hearing_free(Hearing *hearing);
