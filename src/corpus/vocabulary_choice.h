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

/* What becomes of it. */
typedef struct {
    bool is_kept;     /* the vocabulary starts with its tokens, so its weights suit those */
    int64_t new_rows; /* for tokens that it lacked */
    double new_share; /* of those in the transcripts */
} HeadUse;

/* A few rare letters can be learnt along with the encoder. */
static inline bool head_must_learn(HeadUse use) {
    const double most_new_share = 0.01;
    return !use.is_kept || use.new_share > most_new_share;
}

/* Collective. Only the leader's head counts. If that is passed over, a note says why. Free the vocabulary
 * either way. */
bool choose_vocabulary(const Settings *settings, KnownHead head, const ClipList *train,
                       Vocabulary *vocabulary, HeadUse *use, Error *error);
