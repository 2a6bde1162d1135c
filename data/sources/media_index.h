/* Finds the recording that a file of annotations belongs to. Paths are absolute, and those that it gives are
 * the index's own. */
#pragma once

#include "base/json.h"
#include "data/sources/tiers.h"

/* Start from {0}, or from {true}. */
typedef struct {
    bool searches_disk; /* or else it knows only the recordings that it was given */
    json_t *paths;      /* of the best recording, under each path and each path without its extension */
    json_t *folders;    /* has a key for each that was searched */
} MediaIndex;

void media_index_free(MediaIndex *index);
void index_recording(MediaIndex *index, const char *path);

/* The recording with this path but for its extension, or NULL. */
const char *recording_like(MediaIndex *index, const char *path);

typedef struct {
    const char *path; /* NULL if there is none */
    uint8_t channel;  /* as in ListedFile */
    double origin;    /* the time in it that the annotations call 0 */
} Medium;

/* talk.wav for talk.srt, talk.wav.srt and talk.en.srt, and its channel 1 for talk.wav#1.srt. */
Medium medium_by_name(MediaIndex *index, const char *file);

/* Where one of the file's links leads, or NULL. */
const char *follow_link(MediaIndex *index, const char *file, LinkedMedium link);

/* By its links, sound before video, or else by its name. */
Medium find_medium(MediaIndex *index, const char *file, const Annotations *annotations);
