/* What was said in a labelled clip, as text. */
#pragma once

#include "data/sampling/clips.h"

/* As its source has it. */
const char *written_transcript(const Recordings *recordings, int64_t recording);

/* As `w2v-eval transcribe` compares it: give the answer to tidy_text() too. It is never empty. The caller
 * frees it. */
char *clip_reference(const ClipList *clips, int64_t index, bool verbatim);

/* A hash of the transcripts as they are written, each with its clip, in any order. 0 without labels. */
uint64_t transcripts_fingerprint(const ClipList *clips);

/* A hash of the clips' names, lengths and transcripts, in any order; never 0. */
uint64_t clips_fingerprint(const ClipList *clips);
