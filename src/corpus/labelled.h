/* Corpora with transcripts. Each recording is one clip, and is used whole or not at all. */
#pragma once

#include "src/corpus/corpus.h"
#include "src/corpus/vocabulary_choice.h"

/* What the transcripts showed. Start from {0}. */
typedef struct {
    Alphabet alphabet;    /* of the training transcripts */
    Alphabet unknown;     /* the characters that the vocabulary lacks */
    BadList without_loss; /* validation clips that count only in the error rates */
} TranscriptFindings;

void findings_free(TranscriptFindings *findings);

/* Collective, in place of corpus_open(). It skips only what validation cannot use either. */
bool corpus_open_labelled(Corpus *corpus, const char *sources, const Settings *settings, Error *error);

/* Collective, once the validation clips are known: its own, or held out. Chooses the vocabulary and spells
 * the transcripts. A clip that gives no loss is skipped in training, and has NO_LABELS in validation. */
bool label_clips(Corpus *train, Corpus *valid, const Settings *settings, KnownHead head,
                 Vocabulary *vocabulary, bool *keeps_head, TranscriptFindings *findings, Error *error);

/* The same for clips that a finished model is scored on. Their labels go to the corpus's tables. */
void label_scored_clips(Corpus *corpus, const Settings *settings, const Vocabulary *vocabulary);
