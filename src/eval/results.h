/* What `w2v-eval transcribe` prints: a line for each row, and the errors where there are references. Only the
 * leader goes on from the start. */
#pragma once

#include "base/json.h"
#include "src/corpus/corpus.h"
#include "src/eval/error_analysis.h"
#include "src/eval/transcription.h"

typedef struct {
    const Request *request;
    const Corpus *corpus;
    Comparison comparison;
    int64_t source; /* the one of the corpus that is being transcribed */
    ErrorAnalysis analysis;
    int64_t files_used, files_skipped, unheard, without_words;
} Results;

/* Tells of letters in the references that the recogniser cannot write. */
Results results_start(const Request *request, const Corpus *corpus, const Vocabulary *vocabulary);

/* Takes the recordings in order. */
void results_add(Results *results, const HeardRecording *heard, const Transcription *transcription,
                 bool by_stretch);

/* Counts the references of skipped recordings as deleted, and prints the error rates. `more` is NULL, or an
 * object of further fields for the last line of JSON. */
bool results_sum_up(Results *results, json_t *more, Error *error);

static inline bool prints_transcripts(const Request *request) {
    return !request->out || request->json ||
           (request->words && !has_extension(request->out, "jsonl") &&
            !has_extension(request->out, "TextGrid"));
}

void results_free(Results *results);
