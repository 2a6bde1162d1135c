/* The optional module that reads through FFmpeg's libraries, which are large. data/audio/ffmpeg/ is its code.
 */
#pragma once

#include "data/audio/decoder.h"
#include "data/audio/media_formats.h"

typedef struct {
    const char *version;
    size_t decoder_size;
    const char *(*guess_demuxer)(ByteRange *bytes); /* for a stream that starts anywhere; or "" */
    AudioProblem (*open)(Decoder *decoder, const MediaFormat *format);
} FfmpegModule;

/* Loaded at the first call. NULL if there is none. */
const FfmpegModule *ffmpeg_module(void);
