/* The audio files of a corpus, and their lengths. */
#pragma once

#include "base/text.h"
#include "data/problem.h"

typedef struct {
    char *root;       /* names are relative to it, unless they are absolute */
    StringList names; /* sorted, so that nothing depends on the order of a manifest */
    int64_t *lengths; /* samples at 16 kHz, or −AudioProblem; 0 until measured */
} Recordings;

/* `source` is a folder, a fairseq manifest or one audio file. Finding no audio at all is an error. */
bool recordings_list(const char *source, Recordings *recordings, Error *error);
void recordings_free(Recordings *recordings);

/* Reads the headers of every `parts`-th file from number `part` on, with several threads. */
void recordings_measure(Recordings *recordings, int64_t part, int64_t parts);

/* The caller frees it. */
char *recording_path(const Recordings *recordings, int64_t index);

static inline AudioProblem recording_problem(const Recordings *recordings, int64_t index) {
    return recordings->lengths[index] < 0 ? (AudioProblem)-recordings->lengths[index] : AUDIO_OK;
}

/* A hash of the names and lengths, but not of the root: a corpus may move. */
uint64_t recordings_fingerprint(const Recordings *recordings);
