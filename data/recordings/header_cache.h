/* What the headers of a source's files said, kept so that a restart opens none of them. */
#pragma once

#include "base/error.h"
#include "data/audio/audio.h"

typedef struct {
    uint64_t key;       /* 0 if it is not to be found again */
    AudioFacts facts;   /* only if it has no problem */
    uint64_t signature; /* its Sighting's */
} Measurement;

/* The cache's format keeps a problem in the place of the frames, negated. A transient one is not kept, nor
 * one that installing FFmpeg would end. */
static inline Measurement failed_measurement(uint64_t key, AudioProblem problem) {
    const bool may_pass =
        is_transient(problem) || problem == AUDIO_UNSUPPORTED || problem == AUDIO_NEEDS_FFMPEG;
    return (Measurement){may_pass ? 0 : key, {.frames = -(int64_t)problem}};
}

static inline AudioProblem measured_problem(Measurement measurement) {
    return measurement.facts.frames < 0 ? (AudioProblem)-measurement.facts.frames : AUDIO_OK;
}

typedef struct {
    Measurement *items;
    int64_t count;
} Measurements;

/* A hash of the file's place, size and time of change. */
uint64_t cache_key(AudioFile file, const struct stat *status);

/* Empty if there is none, or it is unreadable, damaged or of another format. */
Measurements cache_read(const char *folder, const char *source);
const Measurement *cache_find(Measurements cache, uint64_t key);

/* Sorts them. */
bool cache_write(const char *folder, const char *source, Measurements measurements, Error *error);
