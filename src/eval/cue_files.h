/* Subtitles or a TextGrid: one file, or a folder with one for each recording. All the segments of a recording
 * go to the same. */
#pragma once

#include "src/corpus/corpus.h"
#include "src/outputs/outputs.h"
#include "src/recognition/cues.h"

typedef enum { CUES_SUBRIP, CUES_WEBVTT, CUES_TEXTGRID, NOT_CUES } CueFormat;

/* By its suffix. */
CueFormat cue_format_of(const char *path);

/* One channel of a file, or their mix. */
typedef struct {
    int64_t source, index; /* of its first segment */
    Cues cues, words;
    double duration; /* at least to the end of its last segment */
} Track;

typedef struct {
    Outputs outputs;
    CueFormat format;
    const Corpus *corpus;
    Track *items; /* of the file in hand */
    int64_t count, capacity;
    int64_t unwritten; /* files of a folder, each for a fault of its own */
} CueFiles;

/* A path with no such suffix is a folder for SubRip. Close them either way. */
bool cue_files_open(CueFiles *files, const char *path, Corpus *corpus, bool overwrite, Error *error);
void cue_files_close(CueFiles *files);

/* Where the cues of a recording go. They come in the corpus's order. */
Track *track_for(CueFiles *files, int64_t source, int64_t index);

/* After each recording, even one that has failed. Writes what is complete. */
bool cue_files_pass(CueFiles *files, int64_t source, int64_t index, Error *error);
