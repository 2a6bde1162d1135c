/* What each model is scored on: which clips, and how they are masked. */
#pragma once

#include "src/corpus/corpus.h"
#include "src/eval/request.h"
#include "src/eval/score/evaluation.h"

/* Collective. Opens the request's models, an evaluation for each, and notes where their conditions differ. */
bool open_evaluations(Evaluation *evaluations, const Request *request, Error *error);

typedef struct {
    Corpus corpus; /* with only the clips to score */
    int64_t files_skipped;
    bool is_unclean; /* their run may have trained on some */
} ScoredClips;

/* Collective. A published recogniser has no score if they lack transcripts. Close the corpus either way. */
bool open_clips(ScoredClips *scored, Evaluation *evaluation, Error *error);

/* Sets is_unclean, and warns of it. */
void judge_cleanness(Evaluation *evaluation, const ScoredClips *scored);

bool same_clips(const Evaluation *a, const Evaluation *b);
