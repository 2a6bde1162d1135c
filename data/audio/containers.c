#include "data/audio/containers.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CHUNKS = 64 };

/* A program that writes to a pipe leaves 0 for a size, or nearly the most that its field can hold, with or
 * without a sign. */
static bool is_placeholder(uint64_t size, int64_t field_bytes) {
    const uint64_t top_byte = size >> 8 * (field_bytes - 1);
    return size == 0 || (top_byte & 0x7f) == 0x7f || size == UINT64_C(1) << (8 * field_bytes - 1);
}

bool skip_id3_tags(ByteRange *range) {
    enum { HEADER = 10, HAS_FOOTER = 0x10 };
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
    return found;
}

void drop_id3v1_tag(ByteRange *range) {
    enum { TAG_BYTES = 128 };
    if (range->size > TAG_BYTES && range_has_text(range, range->size - TAG_BYTES, "TAG"))
        range->size -= TAG_BYTES;
}

/* Eleven bits of sync, and a layer, which AAC lacks. FF FE is how UTF-16 text begins. */
bool is_mp3_frame(ByteRange *range, int64_t offset) {
    uint8_t head[2];
    range_peek(range, offset, head, 2);
    return head[0] == 0xff && (head[1] & 0xe0) == 0xe0 && (head[1] & 0x06) != 0 && head[1] != 0xfe;
}

/* ---- WAV ---- */

static bool is_wav(ByteRange *range) {
    return (range_has_text(range, 0, "RIFF") || range_has_text(range, 0, "RF64")) &&
           range_has_text(range, 8, "WAVE");
}

/* Where its content begins, or 0. */
static int64_t find_wav_chunk(ByteRange *range, const char *name) {
    int64_t chunk = 12;
    for (int i = 0; i < MAX_CHUNKS && chunk < range->size; i++) {
        if (range_has_text(range, chunk, name))
            return chunk + 8;
        chunk += 8 + round_up((int64_t)range_little_endian(range, chunk + 4, 4), 2);
    }
    return 0;
}

static uint64_t wav_codec(ByteRange *range) {
    const int64_t format = is_wav(range) ? find_wav_chunk(range, "fmt ") : 0;
    return format ? range_little_endian(range, format, 2) : 0;
}

typedef struct {
    int64_t start; /* 0 in an odd file, which is left to the library */
    int64_t size_at, size_bytes;
    uint64_t stated, found;
    bool is_huge;         /* too large for its field */
    bool runs_to_the_end; /* whatever is stated */
} WavData;

/* A printable name, and a size that fits. */
static bool is_wav_chunk(ByteRange *range, int64_t offset) {
    uint8_t name[4];
    range_peek(range, offset, name, sizeof name);
    for (size_t i = 0; i < sizeof name; i++)
        if (name[i] < ' ' || name[i] > '~')
            return false;
    return (int64_t)range_little_endian(range, offset + 4, 4) <= range->size - offset - 8;
}

/* A WAV of over 4 GiB may also have the lowest 32 bits of its size. */
static WavData wav_data(ByteRange *range) {
    enum { RF64_DATA_SIZE = 28 };
    const int64_t start = is_wav(range) ? find_wav_chunk(range, "data") : 0;
    if (!start)
        return (WavData){0};
    WavData data = range_has_text(range, 0, "RF64") ? (WavData){start, RF64_DATA_SIZE, 8}
                                                    : (WavData){start, start - 4, 4};
    data.stated = range_little_endian(range, data.size_at, data.size_bytes);
    data.found = (uint64_t)max64(range->size - start, 0);
    data.is_huge = data.size_bytes == 4 && data.found > UINT32_MAX;
    data.runs_to_the_end =
        (data.is_huge || is_placeholder(data.stated, data.size_bytes)) &&
        !(data.stated < data.found && is_wav_chunk(range, start + round_up((int64_t)data.stated, 2)));
    return data;
}

static void narrow_to_data(ByteRange *range, WavData data) {
    range->start += data.start;
    range->size = (int64_t)(data.runs_to_the_end || data.found < data.stated ? data.found : data.stated);
    range->position = range->patch_size = 0;
}

void mend_wav_size(ByteRange *range) {
    const WavData data = wav_data(range);
    if (data.runs_to_the_end && !data.is_huge)
        range_patch(range, data.size_at, &data.found, data.size_bytes);
}

bool unwrap_mp3(ByteRange *range) {
    enum { LAYER_2 = 0x50, LAYER_3 = 0x55 };
    const uint64_t codec = wav_codec(range);
    const WavData data = codec == LAYER_2 || codec == LAYER_3 ? wav_data(range) : (WavData){0};
    if (data.found > 0)
        narrow_to_data(range, data);
    return data.found > 0;
}

bool unwrap_huge_wav(ByteRange *range) {
    const WavData data = range->size > UINT32_MAX ? wav_data(range) : (WavData){0};
    const bool is_huge = data.is_huge && data.runs_to_the_end;
    if (is_huge)
        narrow_to_data(range, data);
    return is_huge;
}

static bool is_cut_wav(ByteRange *range) {
    const WavData data = wav_data(range);
    return !data.runs_to_the_end && data.stated > data.found + 1;
}

static bool is_wav_of_rare_codec(ByteRange *range) {
    enum { LEAST_HEADER = 44, PCM = 1, FLOAT = 3, EXTENSIBLE = 0xfffe };
    const uint64_t codec = wav_codec(range);
    return range->size > LEAST_HEADER && codec != 0 && codec != PCM && codec != FLOAT && codec != EXTENSIBLE;
}

/* ---- SPHERE ---- */

enum { SPHERE_HEADER = 1024 };

typedef struct {
    char text[SPHERE_HEADER + 1]; /* empty in any other format */
} SphereHeader;

static SphereHeader sphere_header(ByteRange *range) {
    SphereHeader header = {""};
    if (range_has_text(range, 0, "NIST_1A"))
        range_peek(range, 0, header.text, SPHERE_HEADER);
    return header;
}

static double sphere_field(const SphereHeader *header, const char *name) {
    const char *field = strstr(header->text, name);
    return field ? (double)strtoll(field + strlen(name), NULL, 10) : 0;
}

static bool is_cut_sphere(ByteRange *range) {
    const SphereHeader header = sphere_header(range);
    return sphere_field(&header, "sample_count -i ") * sphere_field(&header, "sample_n_bytes -i ") *
               sphere_field(&header, "channel_count -i ") >
           (double)(range->size - SPHERE_HEADER);
}

bool is_shorten(ByteRange *range) {
    const SphereHeader header = sphere_header(range);
    return strstr(header.text, "embedded-shorten") != NULL;
}

/* ---- The rest ---- */

/* A chunk has a name and a size of 64 bits, which is −1 for "to the end". */
static bool is_cut_caf(ByteRange *range) {
    enum { CHUNK_HEADER = 12 };
    int64_t chunk = 8;
    for (int i = 0; i < MAX_CHUNKS && chunk + CHUNK_HEADER <= range->size; i++) {
        const uint64_t size = range_big_endian(range, chunk + 4, 8);
        if (size > (uint64_t)(range->size - chunk - CHUNK_HEADER))
            return !is_placeholder(size, 8) && range_has_text(range, chunk, "data");
        chunk += CHUNK_HEADER + (int64_t)size;
    }
    return false;
}

static bool is_past_the_end(const ByteRange *range, uint64_t stated, int64_t field_bytes) {
    return stated > (uint64_t)range->size && !is_placeholder(stated, field_bytes);
}

bool is_cut_container(ByteRange *range) {
    if (is_wav(range))
        return is_cut_wav(range);
    if (range_has_text(range, 0, "NIST_1A"))
        return is_cut_sphere(range);
    if (range_has_text(range, 0, "caff"))
        return is_cut_caf(range);
    if (range_has_text(range, 0, "FORM") || range_has_text(range, 0, "RIFX"))
        return is_past_the_end(range, range_big_endian(range, 4, 4), 4);
    if (range_has_text(range, 0, ".snd")) /* the sizes of its header and of its audio */
        return !is_placeholder(range_big_endian(range, 8, 4), 4) &&
               is_past_the_end(range, range_big_endian(range, 4, 4) + range_big_endian(range, 8, 4), 4);
    if (range_has_text(range, 0, "riff")) /* Wave64 */
        return is_past_the_end(range, range_little_endian(range, 16, 8), 8);
    return range_has_text(range, 8, "AVI ") && /* its size is of the first gigabyte or so */
           is_past_the_end(range, range_little_endian(range, 4, 4), 4);
}

AudioProblem why_refused(ByteRange *range, bool is_media) {
    const bool is_libsndfiles = is_wav(range)
                                    ? !is_wav_of_rare_codec(range)
                                    : range_has_text(range, 0, "FORM") || range_has_text(range, 0, "NIST_1A");
    return is_libsndfiles ? AUDIO_BAD_HEADER : is_media ? AUDIO_NEEDS_FFMPEG : AUDIO_UNRECOGNISED;
}
