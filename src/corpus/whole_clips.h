/* Corpora in which each recording is one clip, used whole or not at all; and their transcripts. */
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

/* In place of cut_corpus(). It skips only what validation cannot use either. */
bool make_whole_clips(Corpus *corpus, const Settings *settings, Error *error);

/* Of the training clips: before and after they are labelled. */
void skip_by_length(Corpus *train, LengthLimits limits);
bool check_clips_left(const Corpus *train, const DataSettings *data, Error *error);

/* Collective, once the validation clips are known: its own, or held out. Chooses the vocabulary and spells
 * the transcripts. A clip that gives no loss is skipped in training, and has NO_LABELS in validation. */
bool label_clips(Corpus *train, Corpus *valid, const Settings *settings, KnownHead head,
                 Vocabulary *vocabulary, bool *keeps_head, TranscriptFindings *findings, Error *error);

/* The same for clips that a finished model is scored on. Their labels go to the corpus's tables. */
void label_scored_clips(Corpus *corpus, const Settings *settings, const Vocabulary *vocabulary);
