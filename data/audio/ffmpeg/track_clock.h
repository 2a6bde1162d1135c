/* From the times of a track's packets to places in the recording, as a player would show them. The rule is
 * that of `ffmpeg -af aresample=async=1:first_pts=0`. */
#pragma once

#include "data/audio/ffmpeg/demuxer.h"

typedef struct {
    Clock kind;
    double tick;         /* of the track, in seconds */
    double origin, last; /* times: of `first_frame`, and of the last packet */
    int64_t first_frame;
} TrackClock;

/* For a demuxer at its first packet. The earliest of the file's tracks begins at `first_frame`. */
TrackClock start_track_clock(const Demuxer *demuxer, int64_t first_frame);

/* Where the samples with that time go. That is `next`, just after those before, if the time is near it or
 * unknown. It must be very near if `is_strict`. */
int64_t frame_at_time(TrackClock *clock, int64_t time, int64_t next, int64_t rate, bool is_strict);
