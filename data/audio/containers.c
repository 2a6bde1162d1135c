#include "data/audio/containers.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

static uint64_t little_endian(ByteRange *range, int64_t offset, int64_t size) {
    uint64_t value = 0;
    range_peek(range, offset, &value, size);
    return value;
}

bool skip_id3_tags(ByteRange *range) {
    enum { HEADER = 10, HAS_FOOTER = 0x10, OLD_TAG = 128 };
    uint8_t tag[HEADER];
    bool found = false;
    for (; range_peek(range, 0, tag, HEADER) == HEADER && memcmp(tag, "ID3", 3) == 0; found = true) {
        int64_t size = 0;
        for (int i = 6; i < HEADER; i++)
            size = size << 7 | (tag[i] & 0x7f);
        size = min64(size + (tag[5] & HAS_FOOTER ? 2 * HEADER : HEADER), range->size);
        range->start += size;
        range->size -= size;
    }
    if (range_has_text(range, 0, "fLaC") && range->size > OLD_TAG &&
        range_has_text(range, range->size - OLD_TAG, "TAG"))
        range->size -= OLD_TAG;
    return found;
}

/* Eleven bits of sync, and a layer, which AAC lacks. FF FE is how UTF-16 text begins. */
bool starts_as_mp3(ByteRange *range) {
    uint8_t head[2];
    range_peek(range, 0, head, 2);
    return head[0] == 0xff && (head[1] & 0xe0) == 0xe0 && (head[1] & 0x06) != 0 && head[1] != 0xfe;
}

/* libsndfile quietly shortens a cut file, and takes a size of 0 at its word. A program writing to a pipe
 * leaves 0, or a size near 2 or 4 GiB, and means "to the end". */
static AudioProblem inspect_wav(ByteRange *range) {
    enum { MAX_CHUNKS = 64, RF64_DATA_SIZE = 28, PLACEHOLDER = 0x7fff0000 };
    const bool is_rf64 = range_has_text(range, 0, "RF64");
    int64_t chunk = 12;
    for (int i = 0; !range_has_text(range, chunk, "data"); i++) {
        if (i == MAX_CHUNKS || chunk >= range->size)
            return AUDIO_OK; /* the library has its own ways with odd files */
        chunk += 8 + round_up((int64_t)little_endian(range, chunk + 4, 4), 2);
    }
    const int64_t size_at = is_rf64 ? RF64_DATA_SIZE : chunk + 4, size_bytes = is_rf64 ? 8 : 4;
    const uint64_t stated = little_endian(range, size_at, size_bytes),
                   found = (uint64_t)max64(range->size - chunk - 8, 0);
    if (stated == 0 && !range_has_text(range, chunk + 8, "LIST")) {
        const uint64_t mended = is_rf64 || found < UINT32_MAX ? found : UINT32_MAX;
        memcpy(range->patch, &mended, sizeof mended);
        range->patch_at = size_at;
        range->patch_size = size_bytes;
    }
    return stated > found + 1 && (is_rf64 ? stated < INT64_MAX : stated < PLACEHOLDER) ? AUDIO_TRUNCATED
                                                                                       : AUDIO_OK;
}

static int64_t sphere_field(const char *header, const char *name) {
    const char *field = strstr(header, name);
    return field ? strtoll(field + strlen(name), NULL, 10) : 0;
}

static AudioProblem inspect_sphere(ByteRange *range) {
    enum { HEADER = 1024 };
    char header[HEADER + 1] = "";
    range_peek(range, 0, header, HEADER);
    if (strstr(header, "embedded-shorten"))
        return AUDIO_SHORTEN;
    const double bytes =
        (double)sphere_field(header, "sample_count -i ") * (double)sphere_field(header, "sample_n_bytes -i ");
    return bytes * (double)sphere_field(header, "channel_count -i ") > (double)(range->size - HEADER)
               ? AUDIO_TRUNCATED
               : AUDIO_OK;
}

/* Each frame ends with its CRC-16, so the CRC of any number of whole frames is 0. */
AudioProblem inspect_flac_frames(ByteRange *range) {
    enum { LAST_BLOCK = 0x80, BLOCK_HEADER = 4, POLYNOMIAL = 0x8005 };
    uint8_t bytes[1 << 14] = {0};
    int64_t offset = (int64_t)strlen("fLaC");
    while (!(bytes[0] & LAST_BLOCK) && offset < range->size) {
        range_peek(range, offset, bytes, BLOCK_HEADER);
        offset += BLOCK_HEADER + (bytes[1] << 16 | bytes[2] << 8 | bytes[3]);
    }
    uint16_t crc = 0;
    for (int64_t got; offset < range->size && (got = range_peek(range, offset, bytes, sizeof bytes)) > 0;
         offset += got)
        for (int64_t i = 0; i < got; i++) {
            crc ^= (uint16_t)(bytes[i] << 8);
            for (int bit = 0; bit < 8; bit++)
                crc = (uint16_t)(crc << 1 ^ (crc >> 15) * POLYNOMIAL);
        }
    return crc == 0 ? AUDIO_OK : AUDIO_TRUNCATED;
}

AudioProblem inspect_ogg_pages(ByteRange *range, bool may_have_tracks) {
    enum { FLAGS = 5, BEGINS_STREAM = 2, ENDS_STREAM = 4, SEGMENT_COUNT = 26, HEADER = 27 };
    uint8_t page[HEADER + 255];
    bool ended = false, may_begin = true; /* tracks all begin before any goes on */
    for (int64_t offset = 0; offset < range->size;) {
        range_peek(range, offset, page, sizeof page);
        if (memcmp(page, "OggS", 4) != 0)
            return ended ? AUDIO_OK : AUDIO_TRUNCATED;
        if (!may_begin && page[FLAGS] & BEGINS_STREAM)
            return AUDIO_CHAINED;
        may_begin = may_have_tracks && page[FLAGS] & BEGINS_STREAM;
        ended = page[FLAGS] & ENDS_STREAM;
        offset += HEADER + page[SEGMENT_COUNT];
        for (int i = 0; i < page[SEGMENT_COUNT]; i++)
            offset += page[HEADER + i];
        if (offset > range->size)
            return AUDIO_TRUNCATED;
    }
    return AUDIO_OK;
}

/* A big-endian size of all that follows it. */
static AudioProblem inspect_aiff(ByteRange *range) {
    enum { PLACEHOLDER = 0x7f000000 }; /* what a program that writes to a pipe leaves */
    const int64_t stated = __builtin_bswap32((uint32_t)little_endian(range, 4, 4));
    return stated > range->size && stated < PLACEHOLDER ? AUDIO_TRUNCATED : AUDIO_OK;
}

bool is_wav_of_rare_codec(ByteRange *range) {
    enum { TAG_AT = 20, LEAST_HEADER = 44, PCM = 1, FLOAT = 3, EXTENSIBLE = 0xfffe };
    const uint64_t tag = little_endian(range, TAG_AT, 2);
    return range_has_text(range, 8, "WAVEfmt ") && range->size > LEAST_HEADER && tag != 0 && tag != PCM &&
           tag != FLOAT && tag != EXTENSIBLE;
}

/* It has a little-endian size, of the first gigabyte or so. */
bool is_cut_avi(ByteRange *range) {
    const int64_t stated = (int64_t)little_endian(range, 4, 4);
    return range_has_text(range, 8, "AVI ") && stated > range->size && stated != UINT32_MAX;
}

AudioProblem inspect_container(ByteRange *range) {
    return range_has_text(range, 0, "RIFF") || range_has_text(range, 0, "RF64") ? inspect_wav(range)
           : range_has_text(range, 0, "NIST_1A")                                ? inspect_sphere(range)
           : range_has_text(range, 0, "FORM")                                   ? inspect_aiff(range)
                                                                                : AUDIO_OK;
}

AudioProblem why_refused(ByteRange *range) {
    static const char *const SUPPORTED[] = {"RIFF", "RF64", "FORM", "NIST_1A"};
    for (int64_t i = 0; i < COUNT_OF(SUPPORTED); i++)
        if (range_has_text(range, 0, SUPPORTED[i]))
            return AUDIO_BAD_HEADER;
    return AUDIO_UNRECOGNISED;
}
