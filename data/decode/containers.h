/* What the decoding libraries overlook or misreport, read from a file's own structure. */
#pragma once

#include "data/decode/byte_range.h"

#include <stdbool.h>

/* Moves the range's start past any ID3 tags, and says whether there were some. */
bool skip_id3_tags(ByteRange *range);

bool starts_as_mp3(const ByteRange *range);

/* Finds truncation, and chained Ogg streams; and mends the size in a WAV that was written to a pipe. */
AudioProblem inspect_container(ByteRange *range);

/* For a file that no decoder takes. */
AudioProblem why_refused(const ByteRange *range);
