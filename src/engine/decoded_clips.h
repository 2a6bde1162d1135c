/* The error rates of a recogniser's validation: each clip's logits are decoded greedily, and compared with
 * its transcript as `w2v-eval transcribe` compares them. */
#pragma once

#include "data/sampling/clips.h"
#include "model/objectives/objective.h"
#include "src/recognition/comparison.h"
#include "src/recognition/greedy.h"

/* Start from {vocabulary}. */
typedef struct {
    const Vocabulary *vocabulary; /* of a recogniser */
    Comparison comparison;

    Decoding clip; /* the one in hand */

    /* Of this rank's clips. */
    TranscriptErrors errors[MAX_CORPORA];
    StringList references, answers; /* of a few, to show */
} DecodedClips;

/* For a validation of these clips. One rank `counts_unheard`. */
void decoded_clips_start(DecodedClips *decoded, const ClipList *clips, bool counts_unheard);
void decoded_clips_clear(DecodedClips *decoded);

/* After the clip's last frames. */
void finish_clip(DecodedClips *decoded, const ClipList *clips, int64_t index, bool keeps_text);
