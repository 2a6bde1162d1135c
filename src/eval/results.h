/* What `w2v-eval transcribe` prints: a line for each recording, and the errors where there are references. */
#pragma once

#include "base/json.h"
#include "src/corpus/corpus.h"
#include "src/eval/error_analysis.h"
#include "src/eval/request.h"

typedef struct {
    const Request *request;
    const Corpus *corpus;
    Comparison comparison;
    int64_t source; /* the one of the corpus that is being transcribed */
    Text lines;     /* not yet printed */
    ErrorAnalysis analysis;
    int64_t files_used, files_skipped, unheard, without_words;
} Results;

/* Tells of letters in the references that the recogniser cannot write. */
Results results_start(const Request *request, const Corpus *corpus, const Vocabulary *vocabulary);

/* Takes the text of a recording of the current source. Each rank gives its own, in order. `more` is NULL, or
 * an object of further fields for its line of JSON, which this releases. */
void results_add(Results *results, int64_t recording, const char *text, json_t *more);

/* Collective, after sweep_finish(). Counts the references of skipped recordings as deleted, and goes on to
 * the next source. */
void results_end_source(Results *results);

/* Collective. Prints the error rates. `more` is as above, for the last line. */
bool results_sum_up(Results *results, json_t *more, Error *error);

void results_free(Results *results);
