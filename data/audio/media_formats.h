/* The formats that the FFmpeg module reads. It is given no other, so it never follows a playlist. */
#pragma once

#include "data/audio/byte_range.h"

/* How a packet that was seen once is found again. */
typedef enum {
    SEEK_BY_TIME,
    SEEK_BY_INDEX, /* by time, in an index that the file may lack */
    SEEK_BY_BYTE,
} Seeking;

/* What the times of its packets mean. */
typedef enum {
    CLOCK_NONE, /* nothing: they are counted or guessed */
    CLOCK_STEADY,
    CLOCK_BROADCAST, /* it may be set forward, where two recordings were joined */
} Clock;

typedef struct {
    const char *demuxer; /* FFmpeg's name */
    Seeking seeking;
    Clock clock;
    AudioKind kind;
} MediaFormat;

/* Each gives NULL for any other. */
const MediaFormat *media_format_of(ByteRange *range); /* by its first bytes */
const MediaFormat *media_format_named(const char *demuxer);
