#include "data/audio/ogg_pages.h"

#include "base/error.h"
#include "data/audio/scan_cache.h"

#include <ogg/ogg.h>
#include <opus.h>
#include <stdlib.h>
#include <string.h>
#include <vorbis/codec.h>

typedef struct {
    ByteRange *bytes;
    int64_t read_to;
    int64_t passed;     /* the end of the page, or of the junk after it */
    int64_t page_start; /* of the current one */
    ogg_sync_state sync;
    ogg_page page;
} Pages;

/* The next whose checksum is right. */
static bool next_page(Pages *pages) {
    enum { CHUNK = 1 << 15 };
    for (long step = 0; step <= 0; pages->passed += labs(step)) {
        pages->page_start = pages->passed;
        step = ogg_sync_pageseek(&pages->sync, &pages->page);
        if (step != 0)
            continue;
        char *room = ogg_sync_buffer(&pages->sync, CHUNK);
        REQUIRE(room);
        const int64_t got = range_peek(pages->bytes, pages->read_to, room, CHUNK);
        if (got == 0)
            return false;
        ogg_sync_wrote(&pages->sync, got);
        pages->read_to += got;
    }
    return true;
}

/* The tracks of a link all begin before any goes on. */
int64_t end_of_ogg_link(ByteRange *bytes, int64_t offset) {
    Pages pages = {bytes, offset, offset};
    bool goes_on = false, has_page;
    while ((has_page = next_page(&pages)) && !(goes_on && ogg_page_bos(&pages.page)))
        goes_on = !ogg_page_bos(&pages.page);
    ogg_sync_clear(&pages.sync);
    return has_page ? pages.page_start : bytes->size;
}

typedef struct {
    ogg_stream_state stream;
    bool is_opus;
    vorbis_info vorbis;
    vorbis_comment comment;
    int64_t packets, frames, last_block;
} Track;

/* A Vorbis packet gives what lies between the middles of its window and of the one before. */
static bool count_packet(Track *track, ogg_packet *packet) {
    enum { OPUS_HEADERS = 2, VORBIS_HEADERS = 3 };
    if (track->packets++ == 0)
        track->is_opus = packet->bytes >= 8 && memcmp(packet->packet, "OpusHead", 8) == 0;
    if (track->packets <= (track->is_opus ? OPUS_HEADERS : VORBIS_HEADERS))
        return track->is_opus || vorbis_synthesis_headerin(&track->vorbis, &track->comment, packet) == 0;
    const int64_t size = track->is_opus
                             ? opus_packet_get_nb_samples(packet->packet, (int)packet->bytes, OPUS_RATE)
                             : vorbis_packet_blocksize(&track->vorbis, packet);
    track->frames += track->is_opus ? size : track->last_block ? (track->last_block + size) / 4 : 0;
    track->last_block = size;
    return size > 0;
}

/* The last page may leave samples out. */
static bool keeps_time(Track *track, ogg_page *page) {
    if (ogg_stream_pagein(&track->stream, page) != 0)
        return false;
    const int64_t before = track->frames, time = ogg_page_granulepos(page);
    ogg_packet packet;
    for (int status; (status = ogg_stream_packetout(&track->stream, &packet)) != 0;)
        if (status < 0 || !count_packet(track, &packet))
            return false;
    return ogg_page_packets(page) == 0 || time == track->frames ||
           (ogg_page_eos(page) && time >= before && time < track->frames);
}

static OggSurvey go_through(ByteRange *bytes, AudioFacts *facts) {
    Pages pages = {bytes};
    Track track = {0};
    vorbis_info_init(&track.vorbis);
    vorbis_comment_init(&track.comment);
    OggSurvey survey = {.is_regular = true};
    bool has_ended = false;
    for (; next_page(&pages); survey.end = pages.passed) {
        if (survey.end == 0)
            REQUIRE(ogg_stream_init(&track.stream, ogg_page_serialno(&pages.page)) == 0);
        survey.is_regular = survey.is_regular && pages.page_start == survey.end && !has_ended &&
                            keeps_time(&track, &pages.page);
        has_ended = ogg_page_eos(&pages.page);
    }
    survey.is_cut = range_has_text(bytes, survey.end, "O") || (!has_ended && survey.end < bytes->size);
    survey.has_audio = track.frames > 0;
    *facts = (AudioFacts){track.frames, track.is_opus ? OPUS_RATE : (int32_t)track.vorbis.rate};
    vorbis_comment_clear(&track.comment);
    vorbis_info_clear(&track.vorbis);
    ogg_stream_clear(&track.stream);
    ogg_sync_clear(&pages.sync);
    return survey;
}

OggSurvey survey_ogg(ByteRange *bytes) {
    OggSurvey *known = recall_scan(bytes, SCAN_OF_OGG);
    AudioFacts facts;
    const OggSurvey survey = known ? *known : go_through(bytes, &facts);
    if (!known && (!survey.is_regular || is_long_file(facts)))
        remember_scan(bytes, SCAN_OF_OGG, &survey, sizeof survey);
    free(known);
    return survey;
}
