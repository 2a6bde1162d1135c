/* Keeps training and validation apart. These are collective, and only the leader's record counts. */
#pragma once

#include "src/corpus/corpus.h"
#include "src/corpus/split_record.h"

/* Clips that one side has lost to the other. */
typedef struct {
    int64_t count;
    Phrase first;
} LostClips;

typedef struct {
    LostClips from_training, from_validation;
    LostClips in_both; /* of validation: a source that is trained on in full, and so cannot be kept apart */
    bool is_unclean;   /* for those, or for what was trained on before */
    bool shares_recordings; /* the two sides have different stretches of one file */
} SplitFindings;

/* Takes the validation clips from data.train, unless data.valid has given them. Then every clip of training
 * that shares audio with validation is left out. It is the other way round for what the run has trained on
 * already, and for a source that would have hardly anything left. The record then has the validation as it is
 * now. */
SplitFindings split_clips(Corpus *train, Corpus *valid, const DataSettings *data, SplitRecord *record);

/* For scoring a run again: leaves in its data.valid, or else in its data.train, the clips that it validated.
 */
void keep_validated_clips(ClipList *clips, const DataSettings *data, SplitRecord *record);

void report_split(const SplitFindings *findings, const DataSettings *data);
