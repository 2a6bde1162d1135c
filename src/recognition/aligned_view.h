/* A reference above its answer, word by word:
 *
 *   reference  the cat sat *** down
 *   answer     *** cap sat all down
 *              D   S       I
 *
 * Both texts are as for count_errors(). */
#pragma once

#include "base/json.h"
#include "src/recognition/emissions.h"

/* A list of pairs [reference's word, answer's word], with null for a word that is missing. */
json_t *aligned_words(const char *reference, const char *answer);

/* For each pair, the second at which its answer's word starts, or null. */
json_t *times_of_pairs(const json_t *pairs, const TimedWords *answer);

/* Those pairs for a terminal. A long text goes in blocks, each with its time, and those without errors are
 * left out. The times may be NULL. The caller frees it. */
char *aligned_view(const json_t *pairs, const json_t *times);
