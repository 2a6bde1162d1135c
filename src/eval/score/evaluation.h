/* What is found out about one model, and how that is shown. */
#pragma once

#include "model/objectives/registry.h"
#include "src/settings/settings.h"
#include "src/store/pretrained.h"

typedef struct {
    const char *name;
    Pretrained source;
    Settings settings;     /* that the clips and their masks follow */
    const Pretrained *run; /* whose validation set it is scored on; NULL with --data */
    bool is_unclean;
    int64_t clips, files_skipped, clips_skipped;
    Score score;        /* NaN unless has_score() */
    StringList corpora; /* their names, if it has a score on several */
    Score by_corpus[MAX_CORPORA];
    double effective_ranks[MAX_LAYERS + 1]; /* of each hidden state */
    bool has_no_loss; /* a recogniser can spell none of the transcripts, or they are empty */
} Evaluation;

static inline bool has_score(const Evaluation *evaluation) {
    return has_head(&evaluation->source);
}

void print_evaluation_json(const Evaluation *evaluation);
void print_evaluations(const Evaluation *evaluations, int count);
