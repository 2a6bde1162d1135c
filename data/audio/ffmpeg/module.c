/* A Decoder that follows a file's timeline. */
#include "base/alloc.h"
#include "data/audio/ffmpeg/codec.h"
#include "data/audio/ffmpeg/idle_demuxers.h"
#include "data/audio/ffmpeg/timeline.h"
#include "data/audio/ffmpeg_module.h"
#include "data/audio/scan_cache.h"

#include <stdlib.h>

typedef struct {
    Demuxer *demuxer;
    Timeline *timeline;
    const Mark *mark, *block; /* the next of each; NULL if there is none */
    Codec codec, next_codec;  /* of this block, and of the next once its lead-in has begun */
} Reader;

static const Mark *mark_after(const Timeline *timeline, const Mark *mark) {
    return mark + 1 < timeline->marks + timeline->count ? mark + 1 : NULL;
}

static bool is_in_link(const Demuxer *demuxer, const Mark *mark) {
    return mark && mark->link.begin == demuxer->link.begin;
}

/* To the lead-in of a block, or to some packet before it: a jump may fail, but not one to a link's start. */
static void approach_block(Decoder *decoder, const Mark *block) {
    Reader *reader = decoder->library;
    codec_close(&reader->codec);
    reader->mark = reader->block = block;
    while (!block->begins_block || !demuxer_go_to(reader->demuxer, block->link, &block->lead_in))
        block--;
    if (reader->demuxer->has_ended)
        note_fault(decoder, AUDIO_TRUNCATED);
}

/* If the packets before it did not hold what their times say, those that were given are out of place. */
static void pass_mark(Decoder *decoder) {
    Reader *reader = decoder->library;
    const Mark *mark = reader->mark;
    if (reader->codec.context && mark->damage.end == 0 &&
        decoder->decoded.frames.end != mark->frame - mark->gap)
        note_damage(decoder, (Range){mark[-1].frame, mark->frame});
    begin_decoded(decoder, mark->frame);
    reader->mark = mark_after(reader->timeline, mark);
    if (!mark->begins_block)
        return;
    if (reader->next_codec.context) {
        codec_close(&reader->codec);
        reader->codec = reader->next_codec;
        reader->next_codec = (Codec){0};
    }
    for (reader->block = reader->mark; reader->block && !reader->block->begins_block;)
        reader->block = mark_after(reader->timeline, reader->block);
}

static void decode_packet(Decoder *decoder, const AVPacket *packet) {
    Reader *reader = decoder->library;
    const int64_t first = decoder->decoded.frames.end;
    const Yield yield = codec_decode(&reader->codec, packet, decoder);
    if (yield.problem && packet) {
        note_damage(decoder, (Range){first, first + yield.frames + 1});
        begin_decoded(decoder, first + yield.frames);
    }
}

/* The next block's codec gets the packets from its lead-in on, unless the present one serves as well. */
static void lead_in(Decoder *decoder) {
    Reader *reader = decoder->library;
    const Demuxer *demuxer = reader->demuxer;
    const Mark *block = reader->block;
    if (!is_in_link(demuxer, block) || demuxer->number < block->lead_in.number ||
        codec_is_stateless(&reader->codec))
        return;
    const bool is_first = !reader->next_codec.context;
    if (is_first && !codec_open(&reader->next_codec, demuxer->track, &decoder->facts))
        note_fault(decoder, AUDIO_UNSUPPORTED);
    else if (is_first && demuxer->number > 0)
        codec_start_in_mid_stream(&reader->next_codec, demuxer->packet);
    else if (demuxer->number < block->packet)
        codec_decode(&reader->next_codec, demuxer->packet, NULL);
}

static bool decode_more(Decoder *decoder) {
    Reader *reader = decoder->library;
    Demuxer *demuxer = reader->demuxer;
    if (demuxer->has_ended && reader->codec.context) {
        decode_packet(decoder, NULL);
        codec_close(&reader->codec);
        return true;
    }
    if (demuxer->has_ended) {
        if (!reader->block || is_in_link(demuxer, reader->block))
            return false;
        approach_block(decoder, reader->block);
        return true;
    }
    lead_in(decoder);
    if (is_in_link(demuxer, reader->mark) && demuxer->number == reader->mark->packet)
        pass_mark(decoder);
    if (reader->codec.context)
        decode_packet(decoder, demuxer->packet);
    demuxer_advance(demuxer);
    return true;
}

static int64_t seek(Decoder *decoder, int64_t frame) {
    const Timeline *timeline = ((Reader *)decoder->library)->timeline;
    for (int64_t i = 0; i < timeline->count; i++)
        note_damage(decoder, timeline->marks[i].damage);
    const Mark *block = &timeline->marks[timeline->count - 1];
    while (block > timeline->marks && (!block->begins_block || block->frame > frame))
        block--;
    approach_block(decoder, block);
    return decoder->fault ? -1 : (decoder->position = frame);
}

static void close_file(Decoder *decoder) {
    Reader *reader = decoder->library;
    if (is_long_file(decoder->facts) && !decoder->fault && !reader->demuxer->fault &&
        !decoder->bytes.seen.cause)
        leave_demuxer_idle(reader->demuxer);
    else
        demuxer_close(reader->demuxer);
    codec_close(&reader->codec);
    codec_close(&reader->next_codec);
    free(reader->timeline);
    free(reader);
}

static AudioProblem open_file(Decoder *decoder, const MediaFormat *format) {
    Reader *reader = decoder->library = NEW(Reader, 1);
    decoder->seek = seek;
    decoder->read = read_decoded;
    decoder->decode_more = decode_more;
    decoder->close = close_file;
    ByteRange *bytes = &decoder->bytes;
    reader->timeline = recall_scan(bytes, SCAN_OF_FFMPEG);
    if (reader->timeline) {
        Demuxer *idle = take_idle_demuxer(bytes);
        reader->demuxer = idle ? idle : demuxer_open(bytes, format, reader->timeline->marks[0].link);
    } else {
        reader->demuxer = demuxer_open(bytes, format, link_at(bytes, format, 0));
        decoder->fault = find_timeline(reader->demuxer, &reader->timeline);
        if (!decoder->fault && is_long_file(reader->timeline->facts))
            remember_scan(bytes, SCAN_OF_FFMPEG, reader->timeline, size_of_timeline(reader->timeline->count));
    }
    decoder->facts = reader->timeline->facts;
    return decoder->fault;
}

__attribute__((visibility("default")))
const FfmpegModule w2v_ffmpeg_module = {W2V_VERSION, sizeof(Decoder), guess_demuxer, open_file};
