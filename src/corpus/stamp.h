/* Enough to notice that the audio has changed, and to say how. Checkpoints hold it. */
#pragma once

#include "base/json.h"
#include "data/sources/source_names.h"
#include "src/corpus/references.h"

/* Of its usable recordings. */
typedef struct {
    int64_t files;
    double hours;
} SourceSize;

typedef struct {
    SourceSize items[MAX_CORPORA];
    int64_t count; /* 0 if the checkpoint lacks them */
} SourceSizes;

typedef struct {
    uint64_t fingerprint; /* this and the next three: of the training audio */
    int64_t files, clips;
    double hours;
    uint64_t transcripts;     /* a hash of theirs, or 0 */
    bool syncs_buckets;       /* what data.sync_buckets came to */
    SourceSizes train, valid; /* the most that the run has had, so that small losses add up */
    Contents contents;        /* of the training audio */
    bool is_unclean;          /* validation may have clips that the run has trained on */
} CorpusStamp;

json_t *stamp_json(const CorpusStamp *stamp);
bool stamp_from_json(json_t *json, CorpusStamp *stamp);
