/* A checkpoint with no record of its split has only names and fingerprints to go by. */
#pragma once

#include "src/corpus/corpus.h"
#include "src/corpus/split_record.h"
#include "src/corpus/stamp.h"
#include "src/settings/settings.h"

/* What a checkpoint says of its audio. */
typedef struct {
    const CorpusStamp *stamp;
    const Settings *settings;
    uint64_t validation; /* its fingerprint; 0 if the checkpoint lacks that */
} PastData;

/* Whether its run may have had some of this corpus. */
bool may_have_trained_on(PastData then, const Corpus *train);

/* Whether its data.valid named a part of its data.train, or the other way round. */
bool named_sides_overlap(PastData then);

bool is_validation_as_before(PastData then, const Corpus *train, const ClipList *valid,
                             const DataSettings *data);

/* The record that a new run on this corpus inherits from it: all may have been trained on, but for the clips
 * that it is known to have held out. */
void infer_split(PastData then, const Corpus *train, const DataSettings *data, SplitRecord *record);
