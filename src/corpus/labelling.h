/* From the transcripts of whole clips to their labels. */
#pragma once

#include "model/files/vocabulary.h"
#include "src/corpus/corpus.h"
#include "src/spelling/spelling.h"

/* What the transcripts showed. Places are those of place_of_clip(). Start from {0}. */
typedef struct {
    Tally alphabet;       /* the characters or phones of the training transcripts, in Unicode's order */
    Changes changes;      /* that spelling made in those */
    Tally unknown;        /* what the vocabulary lacks */
    BadList without_loss; /* validation clips that count only in the error rates */
} TranscriptFindings;

void findings_free(TranscriptFindings *findings);

/* Once the validation clips are known: its own, or held out. A clip that gives no loss is skipped in
 * training, and has NO_LABELS in validation. */
void label_clips(Corpus *train, Corpus *valid, const Settings *settings, const Vocabulary *vocabulary,
                 TranscriptFindings *findings);

/* The same for clips that a finished model is scored on. Their labels go to the corpus's tables. Returns how
 * many give a loss. */
int64_t label_scored_clips(Corpus *corpus, const Settings *settings, const Vocabulary *vocabulary);
