/* Where below the output folder each recording's features or subtitles go. */
#pragma once

#include "src/corpus/corpus.h"

typedef struct {
    const char *extension;
    bool joins_segments; /* those of one track share a file */
} Naming;

/* A relative path with no ".." in it. */
Phrase output_name(const Corpus *corpus, int64_t source, int64_t index, Naming naming);

/* Fails if two different recordings would get one file. A recording that is listed again is left out, unless
 * segments are joined. */
bool check_output_names(Corpus *corpus, Naming naming, Error *error);
