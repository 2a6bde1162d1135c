/* What a pass over a long file has found, kept for the life of the process, so that its next clip needs no
 * such pass. Thread-safe. */
#pragma once

#include "data/audio/byte_range.h"

/* A shorter file costs less to scan than to decode one clip of it. */
static inline bool is_long_file(AudioFacts facts) {
    enum { LONG_SECONDS = 30 };
    return facts.frames > (int64_t)LONG_SECONDS * facts.rate;
}

/* Each has its own struct, and two may meet one file. */
typedef enum { SCAN_OF_MPG123, SCAN_OF_FLAC, SCAN_OF_OGG, SCAN_OF_FFMPEG } ScanKind;

/* A copy, which the caller frees; or NULL. */
void *recall_scan(const ByteRange *file, ScanKind kind);

/* Keeps nothing if a read of the file has failed. */
void remember_scan(const ByteRange *file, ScanKind kind, const void *scan, size_t size);
