/* Clips that turn out to be unusable only when they are decoded. Each is reported once for the whole job. */
#pragma once

#include "data/batch.h"

typedef struct {
    const ClipList *clips;
    const char *list_path; /* optional: a file to which the leader adds each */
    uint8_t *known;        /* for each clip */
    BadClip *fresh;        /* met by this rank since the last exchange */
    int64_t fresh_count, fresh_capacity;
    int64_t damaged, silent;
} BadClips;

BadClips bad_clips_create(const ClipList *clips, const char *list_path);
void bad_clips_destroy(BadClips *bad);

void bad_clips_note(BadClips *bad, const HostBatch *batch);

/* Collective: reports what the ranks have noted. */
void bad_clips_exchange(BadClips *bad);

/* Appends a line of the list of skipped files: cause, tab, path. */
void append_skipped_line(Text *list, const Recordings *recordings, int64_t index, AudioProblem problem);
