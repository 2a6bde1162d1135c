/* From packets to samples. */
#pragma once

#include "data/audio/decoder.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

typedef struct {
    AVCodecContext *context; /* NULL unless it is open */
    AVFrame *frame;
    AudioFacts *facts; /* the first samples ever give them their rate and channels */
    int64_t last_size; /* in frames, of the last packet that gave any */
} Codec;

/* What a packet has come to. */
typedef struct {
    int64_t frames; /* with a problem, they are lost, and their number is a guess */
    int64_t time;   /* of the first, or AV_NOPTS_VALUE */
    AudioProblem problem;
} Yield;

/* False if this FFmpeg has none for the track. */
bool codec_open(Codec *codec, const AVStream *track, AudioFacts *facts);
void codec_close(Codec *codec);

/* Whether it is open, and a packet's samples do not depend on the packets before. */
bool codec_is_stateless(const Codec *codec);

/* A NULL packet gives the frames that are still held back. They extend the piece of `keeper`, unless that is
 * NULL. */
Yield codec_decode(Codec *codec, const AVPacket *packet, Decoder *keeper);

/* In place of that, for a codec's first packet if that is not the track's. */
void codec_start_in_mid_stream(Codec *codec, const AVPacket *packet);
