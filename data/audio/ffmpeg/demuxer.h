/* The packets of a file's audio track. FFmpeg sees the bytes of the range, and can open nothing else. */
#pragma once

#include "base/numbers.h"
#include "data/audio/media_formats.h"

#include <libavformat/avformat.h>

typedef struct {
    const MediaFormat *format;
    ByteRange *bytes;
    Range link;       /* those that FFmpeg takes for the file: all, unless Ogg or FLAC files were joined */
    int64_t position; /* in the link */
    AVIOContext *io;
    AVFormatContext *container;
    AVStream *track;
    AVPacket *packet; /* the current one, unless it has ended */
    int64_t number;   /* of that packet in its link, from 0 */
    bool has_ended;
    bool follows_damage;  /* of that packet, or of the end */
    AudioProblem fault;   /* why there is no first packet */
    int64_t positions[3]; /* the last different ones of packets, with the latest first */
    bool has_new_position;
} Demuxer;

/* Enough to find a packet again. {0} is the first of a link. */
typedef struct {
    int64_t number, position, time;
    uint64_t hash;                    /* of its bytes */
    int64_t seek_position, seek_time; /* a place shortly before it, where the demuxer can start */
} Bookmark;

const char *guess_demuxer(ByteRange *bytes);

Range link_at(ByteRange *bytes, const MediaFormat *format, int64_t offset);

/* At the first packet, or else with a fault. */
Demuxer *demuxer_open(ByteRange *bytes, const MediaFormat *format, Range link);
void demuxer_close(Demuxer *demuxer);

void demuxer_advance(Demuxer *demuxer);
bool demuxer_go_to_next_link(Demuxer *demuxer); /* false after the last */

/* For one at its first packet: when the earliest track of sound or video begins, in seconds. */
double demuxer_start_time(const Demuxer *demuxer);

/* Of the current packet. False if it is not the first at its position. */
bool demuxer_bookmark(const Demuxer *demuxer, Bookmark *bookmark);

/* False if the jump has missed, which one to the first packet cannot. */
bool demuxer_go_to(Demuxer *demuxer, Range link, const Bookmark *bookmark);

/* In the track's time base, or AV_NOPTS_VALUE. */
static inline int64_t packet_time(const AVPacket *packet) {
    return packet->pts != AV_NOPTS_VALUE ? packet->pts : packet->dts;
}
