/* Validation audio that is also trained on. */
#pragma once

#include "src/corpus/corpus.h"

typedef struct {
    int64_t count; /* of validation recordings */
    Phrase first;
} Overlap;

/* Recordings overlap if they share some time of one channel of one file, or of a copy of it: a file with the
 * same name, size and first bytes in another folder. */
Overlap find_overlap(const Corpus *train, const Corpus *valid);
