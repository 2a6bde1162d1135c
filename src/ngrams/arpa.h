/* n-gram models in the ARPA format, plain or gzipped: \data\, lines of "ngram N=COUNT", a section \N-grams:
 * for each order, and \end\. An entry is log10 P, the words, and optionally a log10 back-off. */
#pragma once

#include "base/encoding.h"
#include "src/ngrams/ngram_model.h"

/* Free the model either way. */
bool read_arpa(const char *path, TextKind kind, NgramModel *model, Error *error);
