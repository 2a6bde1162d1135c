/* Where a FLAC file's frames lie, by their own headers. The file's header cannot be trusted: a piece that was
 * cut out keeps the numbers that its frames had in the whole, and often the length of that too. */
#pragma once

#include "base/numbers.h"
#include "data/audio/byte_range.h"

typedef struct {
    int64_t offset;
    Range samples; /* as it is numbered; empty if there is no such frame */
} FlacFrame;

typedef struct {
    AudioFacts facts; /* from the first frame to the last, which may be cut */
    int bits;
    int64_t block_size; /* samples in a frame, or 0 if that varies */
    FlacFrame first, last;
} FlacStream;

/* AUDIO_NEEDS_FFMPEG if the numbers go back somewhere, as where files were joined. */
AudioProblem survey_flac(ByteRange *bytes, FlacStream *stream);

/* Reads the whole file. */
bool flac_frames_are_in_order(ByteRange *bytes, const FlacStream *stream);

/* Of files that were joined, the end of the one that begins at `offset`. */
int64_t end_of_flac_link(ByteRange *bytes, int64_t offset);

/* One that begins at that sample, or shortly before it. */
FlacFrame flac_frame_before(ByteRange *bytes, const FlacStream *stream, int64_t sample);

/* Makes the header's length read as unknown, since libFLAC would stop there. */
void hide_flac_length(ByteRange *bytes);
