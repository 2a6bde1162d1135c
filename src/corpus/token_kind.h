/* Whether transcripts are written in words, phones or SentencePiece's pieces. */
#pragma once

#include "data/sampling/clips.h"
#include "model/files/vocabulary.h"
#include "src/settings/settings.h"

/* By objective.tokens, or by the name of the labels. */
bool asks_for_phones(const Settings *settings);

/* The same, or else by how they look. `offered` is the vocabulary that the run might take, or NULL. */
TokenKind kind_of_transcripts(const Settings *settings, const ClipList *clips, const Vocabulary *offered);

/* For a vocabulary of letters that cannot part words, or of no tokens: makes it one of phones if the
 * references in so many sources are phones. */
void notice_phones(Vocabulary *vocabulary, const Recordings *recordings, int64_t corpora);
