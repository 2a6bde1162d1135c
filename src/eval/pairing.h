/* Finds the reference of each saved answer. Paths may differ in their folders or their extension, as they do
 * when the answers were made on another machine. */
#pragma once

#include "src/eval/answers.h"

/* Returns the answer to each recording of the sources in turn, or NULL where there is none. The caller frees
 * the list. It joins the segments that answer one whole recording, and warns of answers without a recording.
 * It returns NULL if none has one, or if a match is in doubt. */
const char **pair_answers(const Recordings *sources, int64_t source_count, Answers *answers, const char *name,
                          Error *error);
