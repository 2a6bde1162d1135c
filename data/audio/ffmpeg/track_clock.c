#include "data/audio/ffmpeg/track_clock.h"

#include <math.h>

/* Seconds. */
#define STRICT_SLACK 0.001
#define USUAL_SLACK 0.1 /* recorders' clocks jitter and drift */
#define LONGEST_BROADCAST_GAP 10.0
#define LONGEST_GAP (30 * 3600.0) /* a longer one is a damaged time */

/* The first packet of Vorbis gives no samples. In a chain, ffmpeg gives it its time all the same. */
TrackClock start_track_clock(const Demuxer *demuxer, int64_t first_frame) {
    TrackClock clock = {demuxer->format->clock, av_q2d(demuxer->track->time_base), 0, -INFINITY, first_frame};
    if (first_frame > 0 && demuxer->track->codecpar->codec_id == AV_CODEC_ID_VORBIS)
        clock.origin = (double)packet_time(demuxer->packet) * clock.tick;
    else if (clock.kind != CLOCK_NONE)
        clock.origin = round(demuxer_start_time(demuxer) / clock.tick) * clock.tick;
    return clock;
}

/* A clock that runs backwards has been set anew, so no audio is dropped for it. */
int64_t frame_at_time(TrackClock *clock, int64_t time, int64_t next, int64_t rate, bool is_strict) {
    if (clock->kind == CLOCK_NONE || time == AV_NOPTS_VALUE)
        return next;
    const double seconds = (double)time * clock->tick;
    const double gap = round((seconds - clock->origin) * (double)rate) - (double)(next - clock->first_frame);
    const bool has_begun = isfinite(clock->last);
    const double longest = clock->kind == CLOCK_BROADCAST && has_begun ? LONGEST_BROADCAST_GAP : LONGEST_GAP;
    const bool is_set_anew = seconds < clock->last - USUAL_SLACK || !(fabs(gap) <= longest * (double)rate);
    clock->last = seconds;
    if (is_set_anew) {
        clock->origin = seconds;
        clock->first_frame = next;
    }
    const double slack = (is_strict ? STRICT_SLACK : USUAL_SLACK) * (double)rate;
    return is_set_anew || fabs(gap) <= slack ? next : next + (int64_t)gap;
}
