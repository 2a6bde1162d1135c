/* Where an audio file lies, and what its header says. */
#pragma once

#include "data/audio/problem.h"

#include <stdint.h>
#include <sys/stat.h>

enum { MAX_CHANNELS = 64 };

/* What the storage showed of a file while it was open. */
typedef struct {
    int cause;          /* the errno of a call that failed, or 0 */
    struct stat status; /* of the file or its archive */
    uint32_t signature; /* a hash of its size and first bytes; 0 if they were not read */
} Sighting;

/* A whole file, or a member of an archive. */
typedef struct {
    const char *path;
    int64_t offset, size; /* bytes; an offset of 0 means the whole file */
    Sighting *sighting;   /* optional: filled in when it is closed */
    int channel;          /* 1 + the index of the one to read; 0 for their mean */
} AudioFile;

typedef enum {
    KIND_WAV,
    KIND_FLAC,
    KIND_MP3,
    KIND_VORBIS,
    KIND_OPUS,
    KIND_SPHERE,
    KIND_OTHER,
    KIND_MP4,
    KIND_MATROSKA,
    KIND_COUNT
} AudioKind;

typedef struct {
    int64_t frames; /* at its own rate */
    int32_t rate;
    int16_t channels;
    uint8_t kind; /* an AudioKind */
    bool is_cut;  /* it has lost its end, and `frames` are those that are left */
} AudioFacts;
