/* Stretches of audio files, to be recognised in any source: by a file's path, or by its bytes if it has been
 * moved, renamed or copied. Only files that may be such copies are opened. */
#pragma once

#include "base/json.h"
#include "base/key_index.h"
#include "data/sampling/clips.h"

typedef struct {
    Range samples;   /* of the file */
    uint8_t channel; /* as in a ListedFile */
} Stretch;

typedef struct {
    uint64_t path, name; /* keys */
    FileDigest digest;
    Stretch *items;
    int64_t count, capacity;
    int namesakes,
        copies; /* other files that were opened for having its name, and those that had its bytes */
} KnownFile;

/* Start from {0}. */
typedef struct {
    KnownFile *items;
    int64_t count, capacity;
    KeyIndex places; /* of the files, by each of their keys */
} Excerpts;

typedef enum { JUST_THE_CLIPS, THEIR_WHOLE_FILES } Extent;

/* A file that is `known`, and has not changed, is not opened again. That may be NULL. */
void excerpts_add(Excerpts *excerpts, const ClipList *clips, Extent extent, Excerpts *known);
void excerpts_free(Excerpts *excerpts);

/* What a clip has in common with them. */
typedef struct {
    int64_t file;  /* NOT_INDEXED if they have nothing of its file */
    Range samples; /* the longest part of the clip that lies in one stretch, counted from its start */
} Overlap;

static inline bool shares_audio(Overlap overlap) {
    return overlap.samples.begin < overlap.samples.end;
}

/* Goes through clips in their order, and looks each file up once. Start from {excerpts, clips}. */
typedef struct {
    Excerpts *excerpts; /* which remember the copies that are found */
    const ClipList *clips;
    bool has_begun;
    Clip last;
    int64_t file;
} OverlapSearch;

Overlap overlap_of(OverlapSearch *search, Clip clip);

/* For each clip, whether it shares audio with them. The caller frees the marks. */
bool *mark_overlaps(Excerpts *excerpts, const ClipList *clips);

json_t *excerpts_json(const Excerpts *excerpts);
bool excerpts_from_json(json_t *json, Excerpts *excerpts);
