/* Writes n-gram models as ARPA text that KenLM reads too. A file appears whole or not at all. */
#pragma once

#include "base/durable.h"
#include "base/encoding.h"
#include "src/ngrams/kneser_ney.h"

/* `words` has each id's text. A path that ends in .gz is gzipped. */
void put_arpa(FileWriter *writer, const Estimate *estimate, const StringList *words);

/* Copies a file that read_arpa() has made this model of, as plain UTF-8, with other texts for its words. */
bool rewrite_arpa(const char *from, TextKind kind, const NgramModel *model, const StringList *words,
                  const char *to, Error *error);
