/* What the decoding libraries overlook or misreport, read from a file's own structure. */
#pragma once

#include "data/audio/byte_range.h"

#include <stdbool.h>

/* Narrows the range to leave out the ID3 tags at its start, and says whether it had any. */
bool skip_id3_tags(ByteRange *range);

bool is_mp3_frame(ByteRange *range, int64_t offset);

/* Whether its header states more bytes than there are: the libraries take a cut for the end. This also mends
 * the size in a WAV that was written to a pipe. */
bool is_cut_container(ByteRange *range);

/* If it is a WAV of MP3 or MP2, narrows the range to that stream. */
bool unwrap_mp3(ByteRange *range);

bool is_shorten(ByteRange *range);

/* For a file that no decoder takes. `is_media` if it is in one of the FFmpeg module's formats. */
AudioProblem why_refused(ByteRange *range, bool is_media);
