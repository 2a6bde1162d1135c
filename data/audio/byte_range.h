/* The bytes of one audio file, which may lie inside an archive, as a stream for the decoding libraries. */
#pragma once

#include "data/audio/audio_file.h"

#include <stddef.h>

typedef struct {
    int descriptor;
    int64_t start, size, position;
    int64_t patch_at, patch_size; /* bytes that read as `patch`, to mend a header */
    uint8_t patch[8];
    Sighting seen, *report;
} ByteRange;

/* Close it whatever this returns. */
AudioProblem range_open(ByteRange *range, AudioFile file);

/* A read that fails looks like the end of the file, so it voids whatever was concluded from the bytes.
 * Returns `verdict`, or the failure in its place. */
AudioProblem range_close(ByteRange *range, AudioProblem verdict);

/* Returns how many bytes there were; the rest are zeroed. */
int64_t range_peek(ByteRange *range, int64_t offset, void *bytes, int64_t count);

void range_patch(ByteRange *range, int64_t offset, const void *bytes, int64_t count); /* of up to 8 */

bool range_has_text(ByteRange *range, int64_t offset, const char *text); /* of up to 16 bytes */

/* A number of up to 8 bytes. */
uint64_t range_little_endian(ByteRange *range, int64_t offset, int64_t size);
uint64_t range_big_endian(ByteRange *range, int64_t offset, int64_t size);

/* A hash of which bytes these are, and of when they last changed. It holds within one process. */
uint64_t range_identity(const ByteRange *range);

/* As read() and lseek(). */
int64_t range_read(ByteRange *range, void *bytes, int64_t count);
int64_t range_seek(ByteRange *range, int64_t offset, int whence);
