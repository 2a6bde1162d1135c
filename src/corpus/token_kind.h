/* Whether transcripts are written in words, phones or SentencePiece's pieces. */
#pragma once

#include "data/sampling/clips.h"
#include "model/files/vocabulary.h"
#include "src/settings/settings.h"

/* By objective.tokens, or by the name of the labels. */
bool asks_for_phones(const Settings *settings);

/* The same, or else by how they look. `offered` is the vocabulary that the run might take, or NULL. */
TokenKind kind_of_transcripts(const Settings *settings, const ClipList *clips, const Vocabulary *offered);
