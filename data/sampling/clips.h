/* Clips: recordings, or equal windows of the long ones. */
#pragma once

#include "base/numbers.h"
#include "data/recordings/recordings.h"
#include "data/sampling/labels.h"
#include "data/sources/source_names.h"

typedef struct {
    int64_t start; /* samples into the recording */
    int32_t length;
    int32_t corpus, recording, window;
} Clip;

typedef struct {
    const Recordings *recordings; /* of each corpus */
    int64_t corpora;
    Clip *items;
    int64_t count, capacity;
    const LabelTable *labels; /* of each corpus, or NULL. Only whole clips have them. */
    bool are_whole;           /* each is a recording, which batches pad and never crop */
    bool keeps_silence;       /* so that a silent clip's transcript still counts in the error rates */
    bool scores_unheard;      /* and so do those of the recordings that were skipped */
} ClipList;

typedef struct {
    int64_t min_samples, max_samples;
} LengthLimits;

/* Adds the next corpus of clips->recordings, without what is under min_samples. A window may pass
 * max_samples by a quarter, or by more if two would be too short. */
void cut_into_clips(ClipList *clips, LengthLimits limits);

/* In place of that: each recording in use is one clip. None may be over LONGEST_CLIP_SECONDS. */
enum { LONGEST_CLIP_SECONDS = 600 };
void take_whole_clips(ClipList *clips);

/* Of recordings that have been skipped since. */
void drop_skipped_clips(ClipList *clips);
void drop_empty_clips(ClipList *clips);
void keep_clips(ClipList *clips, const bool *marks, bool wanted); /* those whose mark is so */
void clip_list_free(ClipList *clips);

int64_t total_samples(const ClipList *clips);

static inline const Recordings *recordings_of(const ClipList *clips, Clip clip) {
    return &clips->recordings[clip.corpus];
}

/* Or NO_LABELS; 0 if the clips have none. */
static inline int64_t label_count(const ClipList *clips, Clip clip) {
    return clips->labels ? clips->labels[clip.corpus].counts[clip.recording] : 0;
}

static inline const int32_t *labels_of(const ClipList *clips, Clip clip) {
    return clips->labels[clip.corpus].ids.items + clips->labels[clip.corpus].first[clip.recording];
}

/* A hash of the recording's name and the window's number. */
uint64_t clip_identity(const ClipList *clips, int64_t index);

/* Until they are sorted into buckets, clips lie in order of corpus and file. */
Range run_of_corpus(const ClipList *clips, int64_t first);
bool are_of_one_file(const ClipList *clips, Clip a, Clip b);

/* An empty list for clips of the same corpora. */
static inline ClipList clip_list_like(const ClipList *clips) {
    return (ClipList){clips->recordings, clips->corpora, .labels = clips->labels,
                      .are_whole = clips->are_whole};
}
