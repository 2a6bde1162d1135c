/* The error rates of a recogniser's validation: each clip's logits are decoded greedily, and compared with
 * its transcript as `w2v-eval transcribe` compares them. */
#pragma once

#include "data/sampling/clips.h"
#include "model/objectives/objective.h"
#include "src/recognition/greedy.h"

typedef struct {
    const Vocabulary *vocabulary; /* of a recogniser */
    bool verbatim;

    Decoding clip; /* the one in hand */

    /* Of this rank's clips. */
    TranscriptErrors errors[MAX_CORPORA];
    StringList references, answers; /* of a few, to show */
} DecodedClips;

/* Forgets the clips, and frees their texts. */
void decoded_clips_clear(DecodedClips *decoded);

/* A whole clip, from the output of the model's last forward pass. It waits for the device. */
void decode_output(DecodedClips *decoded, const Model *model);

/* After the clip's last frames. */
void finish_clip(DecodedClips *decoded, const ClipList *clips, int64_t index, bool keeps_text);
