/* A trained head, and transcripts with letters or phones that it lacks. */
#pragma once

#include "data/sampling/clips.h"
#include "model/files/vocabulary.h"

/* Adds the tokens that the head lacks, and gives their share of the transcripts' letters. If the alphabet is
 * really another, it adds none and returns false. A note says what was done. */
bool grow_head(Vocabulary *head, const ClipList *clips, double *new_share);
