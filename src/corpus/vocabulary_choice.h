/* Which vocabulary a run has: its checkpoint's, a file's, that of its initial model, or one of the
 * transcripts' own characters, phones or pieces. It comes with the rule by which they are spelled. */
#pragma once

#include "data/sampling/clips.h"
#include "model/files/vocabulary.h"
#include "src/settings/settings.h"

/* The recogniser's head of run.init, or of the checkpoint that is resumed. */
typedef struct {
    const Vocabulary *vocabulary; /* NULL, or without tokens, if there is none. It is copied. */
    bool is_binding;              /* it must be used as it is, as on a resume */
} KnownHead;

/* Collective. Only the leader's head counts. If that is passed over, a note says why. Free the vocabulary
 * either way. */
bool choose_vocabulary(const Settings *settings, KnownHead head, const ClipList *train,
                       Vocabulary *vocabulary, bool *keeps_head, Error *error);
