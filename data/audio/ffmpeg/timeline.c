#include "data/audio/ffmpeg/timeline.h"

#include "base/alloc.h"
#include "data/audio/ffmpeg/codec.h"
#include "data/audio/ffmpeg/track_clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEAD_INS_A_SECOND = 2, LEAD_INS_IN_A_BLOCK = 10 };
enum { ADTS_FORMAT_BYTES = 3 };

typedef struct {
    Mark *items;
    int64_t count, capacity;
} Marks;

/* Of one link. */
typedef struct {
    Demuxer *demuxer;
    AudioFacts *facts; /* its frames reach as far as any packet's so far */
    Marks *marks;
    Codec codec;
    TrackClock clock;
    int64_t frame;        /* where the next packet's samples go, unless its time is another */
    bool has_begun;       /* some packet has given samples */
    bool is_damaged;      /* since the last that did */
    bool is_flagged;      /* as corrupt, since then; so is a packet where two streams were joined */
    Range doubt;          /* frames in which a gap belongs to a loss at their start */
    int64_t strict_until; /* the end of those, if the loss is certain */
    int64_t packets_lost, packets_at_other_rate;

    AVPacket *decoded;             /* the last packet that was */
    int64_t last_size, usual_size; /* its frames; the same, if the one before was like it */

    int64_t into_block, lead_in_begins; /* in frames; the second is 0 until the next block has a lead-in */
    Bookmark lead_in;
} Scan;

/* ---- How many frames a packet has ---- */

/* Whether two packets that last about as long have as many frames: sizes are far apart or go by the bytes,
 * and do not depend on the packets before. */
static bool duration_tells_size(const AVCodecContext *codec, bool has_clock) {
    if (codec->codec->capabilities & AV_CODEC_CAP_DELAY)
        return false;
    switch (codec->codec_id) {
    case AV_CODEC_ID_AAC:
    case AV_CODEC_ID_AC3:
    case AV_CODEC_ID_AMR_NB:
    case AV_CODEC_ID_AMR_WB:
    case AV_CODEC_ID_EAC3:
    case AV_CODEC_ID_FLAC:
    case AV_CODEC_ID_GSM:
    case AV_CODEC_ID_GSM_MS:
    case AV_CODEC_ID_MP2:
    case AV_CODEC_ID_MP3:
    case AV_CODEC_ID_WAVPACK:
        return true;
    case AV_CODEC_ID_ALAC: /* CAF states one duration for all packets */
        return has_clock;
    default:
        return !has_clock && codec->bits_per_coded_sample > 0 &&
               codec->codec_id < AV_CODEC_ID_AMR_NB; /* PCM, ADPCM */
    }
}

/* The first byte has the mode, on which the decoder's delay depends. The second may have a number of frames.
 */
static bool has_same_opus_mode(const AVPacket *a, const AVPacket *b) {
    enum { HAS_COUNT = 3, COUNT_BITS = 0x3f };
    return a->data[0] == b->data[0] &&
           ((a->data[0] & HAS_COUNT) != HAS_COUNT || ((a->data[1] ^ b->data[1]) & COUNT_BITS) == 0);
}

/* Whether it lasts as long as the last ones did, and so need not be decoded. The demuxer is at the packet
 * after it. Side data may ask to leave samples out. */
static bool has_usual_size(const Scan *scan, const AVPacket *packet) {
    const Demuxer *demuxer = scan->demuxer;
    const AVCodecContext *codec = scan->codec.context;
    if (scan->usual_size == 0 || demuxer->has_ended || demuxer->follows_damage ||
        packet->duration != scan->decoded->duration ||
        packet->flags & (AV_PKT_FLAG_DISCARD | AV_PKT_FLAG_CORRUPT) ||
        av_packet_get_side_data(packet, AV_PKT_DATA_SKIP_SAMPLES, NULL) ||
        av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, NULL))
        return false;
    if (codec->codec_id == AV_CODEC_ID_OPUS)
        return has_same_opus_mode(packet, scan->decoded);
    if (demuxer->format->clock == CLOCK_NONE && packet->duration > 0)
        return duration_tells_size(codec, false);
    const int64_t begin = packet_time(packet), end = packet_time(demuxer->packet);
    if (demuxer->format->clock == CLOCK_NONE || begin == AV_NOPTS_VALUE || end == AV_NOPTS_VALUE)
        return codec->codec_id == AV_CODEC_ID_AAC && /* whose size follows from the start of its header */
               memcmp(packet->data, scan->decoded->data, ADTS_FORMAT_BYTES) == 0;
    const double tick = av_q2d(demuxer->track->time_base), coarsest_tick = 1e-3;
    const double usual_seconds = (double)scan->usual_size / scan->facts->rate;
    return duration_tells_size(codec, true) && tick <= coarsest_tick &&
           fabs(((double)end - (double)begin) * tick - usual_seconds) <= tick;
}

static Yield measure_packet(Scan *scan, const AVPacket *packet) {
    if (has_usual_size(scan, packet)) {
        scan->last_size = 0; /* so the packet after an odd one is decoded too */
        return (Yield){scan->usual_size, packet->pts};
    }
    const Yield yield = codec_decode(&scan->codec, packet, NULL);
    const bool is_again = yield.frames == scan->last_size && packet->duration == scan->decoded->duration;
    scan->usual_size = is_again && !yield.problem ? yield.frames : 0;
    scan->last_size = yield.frames;
    av_packet_unref(scan->decoded);
    REQUIRE(av_packet_ref(scan->decoded, packet) == 0);
    return yield;
}

/* ---- Where they go ---- */

/* A packet that is decoded now and then shows if the rate has changed. */
static void plan_lead_in(Scan *scan) {
    const int64_t lead_in = scan->facts->rate / LEAD_INS_A_SECOND;
    if (!scan->lead_in_begins && scan->into_block > (LEAD_INS_IN_A_BLOCK - 1) * lead_in &&
        demuxer_bookmark(scan->demuxer, &scan->lead_in)) {
        scan->lead_in_begins = scan->into_block;
        scan->last_size = max64(scan->last_size, scan->usual_size);
        scan->usual_size = 0;
    }
}

/* No block begins within an overlap, so a frame comes from the same packet wherever reading starts. */
static bool is_block_due(const Scan *scan, int64_t frame) {
    return scan->lead_in_begins && frame >= scan->facts->frames &&
           scan->into_block - scan->lead_in_begins >= scan->facts->rate / LEAD_INS_A_SECOND;
}

/* A loss may show in the times only later: Ogg has one for each page, and MPEG for each run of packets. */
static Range damage_before(Scan *scan, int64_t frame) {
    enum { DOUBTFUL_SECONDS = 10 };
    if (!scan->has_begun)
        return (Range){0};
    if (scan->is_damaged || scan->is_flagged) {
        if (scan->frame >= scan->doubt.end)
            scan->doubt.begin = scan->frame;
        scan->doubt.end = scan->frame + (int64_t)DOUBTFUL_SECONDS * scan->facts->rate;
    }
    const int64_t recovered = frame + scan->facts->rate / 5; /* the codec's state, too, was lost */
    if (frame > scan->frame && scan->frame < scan->doubt.end)
        return (Range){scan->doubt.begin - 1, recovered};
    return scan->is_damaged ? (Range){min64(scan->frame, frame) - 1, recovered} : (Range){0};
}

static void place_packet(Scan *scan, int64_t number, Yield yield) {
    const bool is_strict = !scan->has_begun || scan->is_damaged ||
                           (scan->clock.kind == CLOCK_BROADCAST && scan->frame < scan->strict_until);
    int64_t frame = frame_at_time(&scan->clock, yield.time, scan->frame, scan->facts->rate, is_strict);
    if (!scan->has_begun && scan->packets_lost > 0) /* as in ffmpeg, what could not be decoded takes time */
        frame = max64(frame, scan->frame + scan->packets_lost * yield.frames);
    const Mark mark = {scan->demuxer->link,
                       number,
                       frame,
                       frame - scan->frame,
                       damage_before(scan, frame),
                       !scan->has_begun || is_block_due(scan, frame),
                       scan->lead_in};
    if (mark.begins_block || mark.damage.end > 0 || mark.gap != 0)
        APPEND(scan->marks, mark);
    if (mark.begins_block)
        scan->into_block = scan->lead_in_begins = 0;
    if (scan->is_damaged)
        scan->strict_until = scan->doubt.end;
    scan->has_begun = true;
    scan->is_damaged = scan->is_flagged = false;
    scan->into_block += yield.frames;
    scan->frame = frame + yield.frames;
    scan->facts->frames = max64(scan->facts->frames, scan->frame);
}

/* Damage may look like a packet or two at another rate. A stream that starts within a packet is not damaged.
 */
static AudioProblem take_packet(Scan *scan, int64_t number, Yield yield) {
    enum { MOST_STRAY_PACKETS = 4 };
    if (yield.problem == AUDIO_FORMAT_CHANGES && ++scan->packets_at_other_rate > MOST_STRAY_PACKETS)
        return yield.problem;
    if (yield.problem) {
        scan->is_damaged = true;
        scan->packets_lost++;
        scan->frame += scan->has_begun ? yield.frames : 0;
    } else if (yield.frames > 0) {
        scan->packets_at_other_rate = 0;
        place_packet(scan, number, yield);
    }
    return AUDIO_OK;
}

/* Without a clock, a packet is just so many bytes, and the last may be fewer. MP2 has a constant rate, and
 * its decoder takes half a packet for a whole one. */
static bool is_short(const Scan *scan, const AVPacket *packet) {
    return (packet->flags & AV_PKT_FLAG_CORRUPT && scan->demuxer->format->clock != CLOCK_NONE) ||
           (scan->codec.context->codec_id == AV_CODEC_ID_MP2 && packet->size < scan->decoded->size - 1);
}

static AudioProblem scan_packets(Scan *scan) {
    Demuxer *demuxer = scan->demuxer;
    AVPacket *packet = av_packet_alloc();
    scan->decoded = av_packet_alloc();
    REQUIRE(packet && scan->decoded);
    AudioProblem problem = AUDIO_OK, of_last = AUDIO_OK;
    bool ends_short = false;
    while (!demuxer->has_ended && !problem) {
        plan_lead_in(scan);
        const int64_t number = demuxer->number;
        av_packet_move_ref(packet, demuxer->packet);
        demuxer_advance(demuxer);
        ends_short = is_short(scan, packet);
        scan->is_flagged |= (packet->flags & AV_PKT_FLAG_CORRUPT) != 0;
        const Yield yield = measure_packet(scan, packet);
        problem = take_packet(scan, number, yield);
        of_last = yield.problem;
        scan->is_damaged |= demuxer->follows_damage;
        av_packet_unref(packet);
    }
    av_packet_free(&packet);
    av_packet_free(&scan->decoded);
    scan->facts->is_cut = scan->is_damaged || ends_short;
    const Yield held_back = codec_decode(&scan->codec, NULL, NULL);
    if (scan->has_begun && !held_back.problem && held_back.frames > 0)
        scan->facts->frames = max64(scan->facts->frames, scan->frame + held_back.frames);
    return problem || scan->has_begun ? problem : of_last == AUDIO_DAMAGED ? AUDIO_TRUNCATED : of_last;
}

/* Its reader takes a cut for the end. No other format's header is sure to state the length exactly. */
static bool is_cut_wavpack(const AVStream *track, AudioFacts facts) {
    return track->codecpar->codec_id == AV_CODEC_ID_WAVPACK &&
           (double)track->duration * av_q2d(track->time_base) * facts.rate > (double)facts.frames + 1;
}

static AudioProblem scan_link(Demuxer *demuxer, AudioFacts *facts, Marks *marks) {
    Scan scan = {demuxer, facts, marks, .frame = facts->frames};
    if (demuxer->fault || !codec_open(&scan.codec, demuxer->track, facts))
        return demuxer->fault ? demuxer->fault : AUDIO_UNSUPPORTED;
    scan.clock = start_track_clock(demuxer, facts->frames);
    const AudioProblem problem = scan_packets(&scan);
    facts->is_cut |= is_cut_wavpack(demuxer->track, *facts);
    codec_close(&scan.codec);
    return problem;
}

/* A later link that has no audio may have been cut short, or be a short one that is damaged. */
AudioProblem find_timeline(Demuxer *demuxer, Timeline **timeline) {
    AudioFacts facts = {.kind = (uint8_t)demuxer->format->kind};
    Marks marks = {0};
    AudioProblem problem = scan_link(demuxer, &facts, &marks);
    while (!problem && demuxer_go_to_next_link(demuxer)) {
        const int64_t first_mark = marks.count, join = facts.frames;
        const bool follows_cut = facts.is_cut;
        const AudioProblem of_link = scan_link(demuxer, &facts, &marks);
        if (follows_cut && marks.count > first_mark)
            marks.items[first_mark].damage = (Range){join - 1, marks.items[first_mark].frame + 1};
        if (of_link == AUDIO_FORMAT_CHANGES || of_link == AUDIO_UNSUPPORTED)
            problem = of_link;
        facts.is_cut |= of_link != AUDIO_OK;
    }
    *timeline = allocate(1, size_of_timeline(marks.count));
    **timeline = (Timeline){facts, marks.count};
    for (int64_t i = 0; i < marks.count; i++)
        (*timeline)->marks[i] = marks.items[i];
    free(marks.items);
    return problem || marks.count > 0 ? problem : AUDIO_NO_SAMPLES;
}
