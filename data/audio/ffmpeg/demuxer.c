#include "data/audio/ffmpeg/demuxer.h"

#include "base/alloc.h"
#include "data/audio/flac_frames.h"
#include "data/audio/ogg_pages.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { BUFFER_BYTES = 1 << 15 };

/* ---- What FFmpeg calls ---- */

static int64_t size_of_link(const Demuxer *demuxer) {
    return demuxer->link.end - demuxer->link.begin;
}

/* At the end, its buffer must stay as it is, since it may go back within that. */
static int bytes_read(void *context, uint8_t *bytes, int count) {
    Demuxer *demuxer = context;
    const int64_t left = size_of_link(demuxer) - demuxer->position;
    const int64_t got = left > 0 ? range_peek(demuxer->bytes, demuxer->link.begin + demuxer->position, bytes,
                                              min64(count, left))
                                 : 0;
    demuxer->position += got;
    return got > 0 ? (int)got : AVERROR_EOF;
}

static int64_t bytes_seek(void *context, int64_t offset, int whence) {
    Demuxer *demuxer = context;
    if (whence & AVSEEK_SIZE)
        return size_of_link(demuxer);
    ByteRange link = {.size = size_of_link(demuxer), .position = demuxer->position};
    if (range_seek(&link, offset, whence & ~AVSEEK_FORCE) < 0)
        return AVERROR(EINVAL);
    return demuxer->position = link.position;
}

static int refuse_to_open(AVFormatContext *container, AVIOContext **io, const char *url, int flags,
                          AVDictionary **options) {
    (void)container, (void)io, (void)url, (void)flags, (void)options;
    return AVERROR(EPERM);
}

/* Nothing is printed. Matroska's reader, for one, passes over damage and a cut end with only a message.
 * A container's `opaque` is its demuxer while a packet is being read. */
static void take_message(void *speaker, int level, const char *format, va_list arguments) {
    (void)format, (void)arguments;
    if (level > AV_LOG_ERROR || !speaker || *(const AVClass **)speaker != avformat_get_class())
        return;
    Demuxer *demuxer = ((AVFormatContext *)speaker)->opaque;
    if (demuxer)
        demuxer->follows_damage = true;
}

static void set_message_taker(void) {
    av_log_set_callback(take_message);
}

static void take_over_messages(void) {
    static pthread_once_t taken = PTHREAD_ONCE_INIT;
    pthread_once(&taken, set_message_taker);
}

/* ---- Opening ---- */

const char *guess_demuxer(ByteRange *bytes) {
    enum { SEEN_BYTES = 1 << 16 };
    take_over_messages();
    AVProbeData start = {.filename = "", .buf = NEW(uint8_t, SEEN_BYTES + AVPROBE_PADDING_SIZE)};
    start.buf_size = (int)range_peek(bytes, 0, start.buf, SEEN_BYTES);
    int score = AVPROBE_SCORE_RETRY - 1;
    const AVInputFormat *format = av_probe_input_format2(&start, true, &score);
    free(start.buf);
    return format ? format->name : "";
}

Range link_at(ByteRange *bytes, const MediaFormat *format, int64_t offset) {
    return (Range){offset, format == media_format_named("ogg")    ? end_of_ogg_link(bytes, offset)
                           : format == media_format_named("flac") ? end_of_flac_link(bytes, offset)
                                                                  : bytes->size};
}

static void read_header(Demuxer *demuxer, Range link) {
    *demuxer = (Demuxer){demuxer->format, demuxer->bytes, link, .number = -1, .has_ended = true};
    uint8_t *buffer = av_malloc(BUFFER_BYTES);
    REQUIRE(buffer);
    demuxer->io = avio_alloc_context(buffer, BUFFER_BYTES, 0, demuxer, bytes_read, NULL, bytes_seek);
    demuxer->container = avformat_alloc_context();
    demuxer->packet = av_packet_alloc();
    REQUIRE(demuxer->io && demuxer->container && demuxer->packet);
    demuxer->container->pb = demuxer->io;
    demuxer->container->io_open = refuse_to_open;
    const char *name = demuxer->format->demuxer;
    if (!av_find_input_format(name)) /* it would then guess */
        demuxer->fault = AUDIO_UNSUPPORTED;
    else if (avformat_open_input(&demuxer->container, "", av_find_input_format(name), NULL) < 0)
        demuxer->fault = AUDIO_BAD_HEADER;
}

/* Some formats have no list of their tracks. */
static bool may_gain_tracks(const Demuxer *demuxer) {
    return demuxer->container->ctx_flags & AVFMTCTX_NOHEADER;
}

/* The first audio track that is marked as the default, or else the first. */
static void choose_track(Demuxer *demuxer) {
    const AVFormatContext *container = demuxer->container;
    for (unsigned i = 0; i < container->nb_streams; i++) {
        AVStream *stream = container->streams[i];
        if (stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO &&
            (!demuxer->track || stream->disposition & ~demuxer->track->disposition & AV_DISPOSITION_DEFAULT))
            demuxer->track = stream;
    }
    for (unsigned i = 0; demuxer->track && i < container->nb_streams; i++)
        if (container->streams[i] != demuxer->track)
            container->streams[i]->discard = AVDISCARD_ALL;
}

static void start(Demuxer *demuxer, Range link) {
    read_header(demuxer, link);
    if (demuxer->fault)
        return;
    choose_track(demuxer);
    if (demuxer->track || may_gain_tracks(demuxer))
        demuxer_advance(demuxer);
    if (demuxer->has_ended)
        demuxer->fault = demuxer->follows_damage              ? AUDIO_TRUNCATED
                         : demuxer->track                     ? AUDIO_NO_SAMPLES
                         : demuxer->container->nb_streams > 0 ? AUDIO_NO_TRACK
                                                              : AUDIO_BAD_HEADER;
}

static void stop(Demuxer *demuxer) {
    av_packet_free(&demuxer->packet);
    avformat_close_input(&demuxer->container);
    av_freep(&demuxer->io->buffer); /* which may no longer be the one that it was given */
    avio_context_free(&demuxer->io);
}

static void restart(Demuxer *demuxer, Range link) {
    stop(demuxer);
    start(demuxer, link);
}

Demuxer *demuxer_open(ByteRange *bytes, const MediaFormat *format, Range link) {
    take_over_messages();
    Demuxer *demuxer = NEW(Demuxer, 1);
    *demuxer = (Demuxer){format, bytes};
    start(demuxer, link);
    return demuxer;
}

void demuxer_close(Demuxer *demuxer) {
    if (demuxer)
        stop(demuxer);
    free(demuxer);
}

/* ---- Reading on ---- */

/* Of any track. It goes on after an error, as long as that has got further in the file. */
static bool read_packet(Demuxer *demuxer) {
    for (;;) {
        const int64_t before = avio_tell(demuxer->io);
        av_packet_unref(demuxer->packet);
        demuxer->container->opaque = demuxer;
        const int status = av_read_frame(demuxer->container, demuxer->packet);
        demuxer->container->opaque = NULL;
        /* Some readers call the end of the file an I/O error. A real one is known to the range. */
        if (status >= 0 || status == AVERROR_EOF || (status == AVERROR(EIO) && avio_feof(demuxer->io)))
            return status >= 0;
        demuxer->follows_damage |= status != AVERROR(EAGAIN);
        if (avio_tell(demuxer->io) <= before)
            return false;
    }
}

static bool is_at_audio(const Demuxer *demuxer) {
    return demuxer->track && demuxer->packet->stream_index == demuxer->track->index &&
           demuxer->packet->size > 0;
}

/* Matroska states the rate before encoding, and its reader would count the padding in that. ffmpeg, too, has
 * the true one only after the first packet. The parser puts the stated one back each time. */
static void correct_opus_rate(Demuxer *demuxer) {
    if (demuxer->number >= 0 && demuxer->track && demuxer->track->codecpar->codec_id == AV_CODEC_ID_OPUS)
        demuxer->track->codecpar->sample_rate = OPUS_RATE;
}

void demuxer_advance(Demuxer *demuxer) {
    demuxer->follows_damage = false;
    do {
        correct_opus_rate(demuxer);
        demuxer->has_ended = !read_packet(demuxer);
        if (!demuxer->track)
            choose_track(demuxer);
    } while (!demuxer->has_ended && !is_at_audio(demuxer));
    demuxer->number++;
    int64_t *positions = demuxer->positions;
    demuxer->has_new_position = demuxer->packet->pos > positions[0];
    if (demuxer->has_new_position) {
        memmove(positions + 1, positions, sizeof demuxer->positions - sizeof *positions);
        positions[0] = demuxer->packet->pos;
    }
}

bool demuxer_go_to_next_link(Demuxer *demuxer) {
    if (demuxer->link.end >= demuxer->bytes->size)
        return false;
    restart(demuxer, link_at(demuxer->bytes, demuxer->format, demuxer->link.end));
    return true;
}

/* Of the track of the current packet, which is its first; infinite if that does not count. */
static double start_of_track(const Demuxer *demuxer) {
    const AVStream *track = demuxer->container->streams[demuxer->packet->stream_index];
    const enum AVMediaType type = track->codecpar->codec_type;
    const int64_t time =
        track->start_time != AV_NOPTS_VALUE ? track->start_time : packet_time(demuxer->packet);
    const bool counts = (type == AVMEDIA_TYPE_AUDIO || type == AVMEDIA_TYPE_VIDEO) &&
                        !(track->disposition & AV_DISPOSITION_ATTACHED_PIC) && time != AV_NOPTS_VALUE;
    return counts ? (double)time * av_q2d(track->time_base) : INFINITY;
}

/* A track that begins before the sound has a packet before the sound's first ones, or among them. */
double demuxer_start_time(const Demuxer *demuxer) {
    enum { AUDIO_PACKETS_SEEN = 32 };
    double earliest = start_of_track(demuxer);
    if (demuxer->container->nb_streams == 1 && !may_gain_tracks(demuxer))
        return earliest;
    Demuxer all = {demuxer->format, demuxer->bytes};
    read_header(&all, demuxer->link);
    if (!all.fault)
        all.container->flags |= AVFMT_FLAG_NOFILLIN | AVFMT_FLAG_NOPARSE; /* so that it makes no times up */
    for (int64_t seen = 0; !all.fault && seen < AUDIO_PACKETS_SEEN && read_packet(&all);)
        if (all.packet->stream_index == demuxer->track->index)
            seen++;
        else
            earliest = fmin(earliest, start_of_track(&all));
    stop(&all);
    return earliest;
}

/* ---- Going back ---- */

static uint64_t hash_of(const AVPacket *packet) {
    return XXH3_64bits(packet->data, (size_t)packet->size);
}

static const AVIndexEntry *index_entry_before(AVStream *track, int64_t time) {
    const int found = av_index_search_timestamp(track, time, AVSEEK_FLAG_BACKWARD);
#if LIBAVFORMAT_VERSION_MAJOR >= 59
    return avformat_index_get_entry(track, found);
#else
    return found >= 0 ? &track->index_entries[found] : NULL;
#endif
}

/* A parser that starts within a packet needs a while to find the next one's start. */
bool demuxer_bookmark(const Demuxer *demuxer, Bookmark *bookmark) {
    const AVPacket *packet = demuxer->packet;
    const int64_t time = packet_time(packet), earlier = demuxer->positions[COUNT_OF(demuxer->positions) - 1];
    const Seeking seeking = demuxer->format->seeking;
    if (!demuxer->has_new_position || (seeking == SEEK_BY_BYTE ? earlier == 0 : time == AV_NOPTS_VALUE))
        return false;
    const AVIndexEntry *entry = seeking == SEEK_BY_INDEX ? index_entry_before(demuxer->track, time) : NULL;
    *bookmark = (Bookmark){demuxer->number,
                           packet->pos,
                           time,
                           hash_of(packet),
                           seeking == SEEK_BY_BYTE ? earlier
                           : entry                 ? entry->pos
                                                   : 0,
                           entry ? entry->timestamp : 0};
    return true;
}

/* A seek is not taken at its word: the packet must be the very one. */
static bool jump_to(Demuxer *demuxer, const Bookmark *bookmark) {
    const bool by_byte = demuxer->format->seeking == SEEK_BY_BYTE;
    if (!by_byte && bookmark->seek_position > 0)
        av_add_index_entry(demuxer->track, bookmark->seek_position, bookmark->seek_time, 0, 0,
                           AVINDEX_KEYFRAME);
    if (av_seek_frame(demuxer->container, demuxer->track->index,
                      by_byte ? bookmark->seek_position : bookmark->time,
                      by_byte ? AVSEEK_FLAG_BYTE : AVSEEK_FLAG_BACKWARD) < 0)
        return false;
    do
        demuxer_advance(demuxer);
    while (!demuxer->has_ended && demuxer->packet->pos < bookmark->position);
    return !demuxer->has_ended && demuxer->packet->pos == bookmark->position &&
           hash_of(demuxer->packet) == bookmark->hash;
}

/* Only a fresh start gives the first packet its note of how many samples to leave out. */
bool demuxer_go_to(Demuxer *demuxer, Range link, const Bookmark *bookmark) {
    if (demuxer->link.begin != link.begin || (bookmark->number == 0 && demuxer->number != 0))
        restart(demuxer, link);
    if (demuxer->fault || demuxer->number == bookmark->number)
        return true;
    const bool is_there = jump_to(demuxer, bookmark);
    demuxer->number = is_there ? bookmark->number : -1;
    return is_there;
}
