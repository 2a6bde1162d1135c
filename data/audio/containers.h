/* What the decoding libraries overlook or misreport, read from a file's own structure. */
#pragma once

#include "data/audio/byte_range.h"

#include <stdbool.h>

/* Narrows the range to leave out the ID3 tags at its start, and says whether it had any. */
bool skip_id3_tags(ByteRange *range);

/* The older kind is at the end, where some of FFmpeg's readers take it for damage. */
void drop_id3v1_tag(ByteRange *range);

bool is_mp3_frame(ByteRange *range, int64_t offset);

/* Whether its header states more bytes than there are: the libraries take a cut for the end. */
bool is_cut_container(ByteRange *range);

/* In a WAV that was written to a pipe. libsndfile would take its size at its word. */
void mend_wav_size(ByteRange *range);

/* Each narrows the range to the audio of such a WAV: one of MP3 or MP2, or one too large for its header. */
bool unwrap_mp3(ByteRange *range);
bool unwrap_huge_wav(ByteRange *range);

bool is_shorten(ByteRange *range);

/* For a file that no decoder takes. `is_media` if it is in one of the FFmpeg module's formats. */
AudioProblem why_refused(ByteRange *range, bool is_media);
