/* Where a track's packets lie in time, and where decoding may start.
 *
 * A packet's samples follow those of the one before, unless a mark says otherwise. The marks also cut the
 * track into blocks of some seconds, each decoded by a fresh codec that starts a little before it. What a
 * codec gives depends on all that it has decoded: AAC, for one, fills some bands from a generator of noise.
 * With fixed places to start from, a sample is the same whichever crop it is read for. */
#pragma once

#include "data/audio/ffmpeg/demuxer.h"

typedef struct {
    Range link;            /* the demuxer's */
    int64_t packet, frame; /* the first samples of that packet are at this frame */
    int64_t gap;           /* frames since those of the packet before; negative if they overlap */
    Range damage;          /* frames around here that are lost or out of place; or empty */
    bool begins_block;     /* the first mark of a link always does */
    Bookmark lead_in;      /* where the codec of that block starts */
} Mark;

typedef struct {
    AudioFacts facts;
    int64_t count;
    Mark marks[];
} Timeline;

static inline size_t size_of_timeline(int64_t marks) {
    return sizeof(Timeline) + (size_t)marks * sizeof(Mark);
}

/* Goes through the whole file with a demuxer that is at its first packet. The caller frees the timeline,
 * whatever this returns. */
AudioProblem find_timeline(Demuxer *demuxer, Timeline **timeline);
