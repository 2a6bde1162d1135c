#include "data/audio/media_formats.h"

#include "base/numbers.h"

#include <string.h>

static const MediaFormat FORMATS[] = {
    {"mov", SEEK_BY_TIME, CLOCK_STEADY, KIND_MP4},
    {"matroska", SEEK_BY_INDEX, CLOCK_STEADY, KIND_MATROSKA},
    {"avi", SEEK_BY_TIME, CLOCK_STEADY, KIND_OTHER},
    {"asf", SEEK_BY_TIME, CLOCK_STEADY, KIND_OTHER},
    {"ogg", SEEK_BY_BYTE, CLOCK_STEADY, KIND_OTHER},
    {"flv", SEEK_BY_BYTE, CLOCK_STEADY, KIND_OTHER},
    {"mpeg", SEEK_BY_BYTE, CLOCK_BROADCAST, KIND_OTHER},
    {"mpegts", SEEK_BY_BYTE, CLOCK_BROADCAST, KIND_OTHER},
    {"wav", SEEK_BY_BYTE, CLOCK_NONE, KIND_WAV},
    {"w64", SEEK_BY_BYTE, CLOCK_NONE, KIND_OTHER},
    {"aiff", SEEK_BY_BYTE, CLOCK_NONE, KIND_OTHER},
    {"au", SEEK_BY_BYTE, CLOCK_NONE, KIND_OTHER},
    {"caf", SEEK_BY_TIME, CLOCK_NONE, KIND_OTHER},
    {"flac", SEEK_BY_BYTE, CLOCK_NONE, KIND_FLAC},
    {"mp3", SEEK_BY_BYTE, CLOCK_NONE, KIND_MP3},
    {"wv", SEEK_BY_BYTE, CLOCK_NONE, KIND_OTHER},
    {"aac", SEEK_BY_BYTE, CLOCK_NONE, KIND_OTHER},
    {"amr", SEEK_BY_BYTE, CLOCK_NONE, KIND_OTHER},
    {"ac3", SEEK_BY_BYTE, CLOCK_NONE, KIND_OTHER},
    {"eac3", SEEK_BY_BYTE, CLOCK_NONE, KIND_OTHER},
};

static const struct {
    const char *demuxer;
    int64_t offset;
    const char *text;
} SIGNATURES[] = {
    {"mov", 4, "ftyp"},     {"mov", 4, "moov"}, /* this and the next two: older QuickTime */
    {"mov", 4, "mdat"},     {"mov", 4, "wide"},     {"matroska", 0, "\x1a\x45\xdf\xa3"},
    {"wav", 8, "WAVE"},     {"avi", 8, "AVI "},     {"asf", 0, "\x30\x26\xb2\x75"},
    {"w64", 0, "riff"},     {"aiff", 8, "AIF"},     {"au", 0, ".snd"},
    {"flac", 0, "fLaC"},    {"ogg", 0, "OggS"},     {"caf", 0, "caff"},
    {"wv", 0, "wvpk"},      {"aac", 0, "\xff\xf0"}, {"aac", 0, "\xff\xf1"},
    {"aac", 0, "\xff\xf8"}, {"aac", 0, "\xff\xf9"}, {"amr", 0, "#!AMR"},
    {"ac3", 0, "\x0b\x77"}, {"flv", 0, "FLV\x01"},
};

/* One of FFmpeg's may have several names, with commas between them. */
const MediaFormat *media_format_named(const char *demuxer) {
    const size_t length = strcspn(demuxer, ",");
    for (const MediaFormat *format = FORMATS; format < FORMATS + COUNT_OF(FORMATS); format++)
        if (strlen(format->demuxer) == length && memcmp(format->demuxer, demuxer, length) == 0)
            return format;
    return NULL;
}

/* Packets of one size, each with the same byte at one place. */
static bool is_transport_stream(ByteRange *range, int64_t offset, int64_t packet_size) {
    enum { PACKETS_SEEN = 5 };
    for (int64_t i = 0; i < PACKETS_SEEN; i++)
        if (!range_has_text(range, offset + i * packet_size, "\x47"))
            return false;
    return true;
}

const MediaFormat *media_format_of(ByteRange *range) {
    enum { TS_PACKET = 188, CAMERA_TIMESTAMP = 4, PACK_START = 0x1ba };
    for (int64_t i = 0; i < COUNT_OF(SIGNATURES); i++)
        if (range_has_text(range, SIGNATURES[i].offset, SIGNATURES[i].text))
            return media_format_named(SIGNATURES[i].demuxer);
    if (is_transport_stream(range, 0, TS_PACKET) ||
        is_transport_stream(range, CAMERA_TIMESTAMP, CAMERA_TIMESTAMP + TS_PACKET))
        return media_format_named("mpegts");
    return range_big_endian(range, 0, 4) == PACK_START ? media_format_named("mpeg") : NULL;
}
