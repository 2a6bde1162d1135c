#include "data/audio/containers.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CHUNKS = 64 };

/* A program that writes to a pipe leaves sizes of at least these, in 32 and 64 bits. */
#define PLACEHOLDER INT64_C(0x7f000000)
#define LONG_PLACEHOLDER (INT64_C(1) << 62)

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

/* libsndfile takes a size of 0 at its word. A program writing to a pipe leaves 0, or a size near 2 or 4 GiB,
 * and means "to the end". */
static bool is_cut_wav(ByteRange *range) {
    enum { RF64_DATA_SIZE = 28 };
    const bool is_rf64 = range_has_text(range, 0, "RF64");
    const int64_t data = find_wav_chunk(range, "data");
    if (!data)
        return false; /* the library has its own ways with odd files */
    const int64_t size_at = is_rf64 ? RF64_DATA_SIZE : data - 4, size_bytes = is_rf64 ? 8 : 4;
    const uint64_t stated = range_little_endian(range, size_at, size_bytes),
                   found = (uint64_t)max64(range->size - data, 0);
    if (stated == 0 && !range_has_text(range, data, "LIST")) {
        const uint64_t mended = is_rf64 || found < UINT32_MAX ? found : UINT32_MAX;
        range_patch(range, size_at, &mended, size_bytes);
    }
    return stated > found + 1 && stated < (is_rf64 ? LONG_PLACEHOLDER : PLACEHOLDER);
}

bool unwrap_mp3(ByteRange *range) {
    enum { LAYER_2 = 0x50, LAYER_3 = 0x55 };
    const uint64_t codec = wav_codec(range);
    const int64_t data = codec == LAYER_2 || codec == LAYER_3 ? find_wav_chunk(range, "data") : 0;
    if (!data || data >= range->size)
        return false;
    const int64_t stated = (int64_t)range_little_endian(range, data - 4, 4);
    range->size = stated < PLACEHOLDER ? min64(stated, range->size - data) : range->size - data;
    range->start += data;
    range->patch_size = 0;
    return true;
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
            return size < LONG_PLACEHOLDER && range_has_text(range, chunk, "data");
        chunk += CHUNK_HEADER + (int64_t)size;
    }
    return false;
}

static bool is_past_the_end(const ByteRange *range, uint64_t stated, uint64_t placeholder) {
    return stated > (uint64_t)range->size && stated < placeholder;
}

bool is_cut_container(ByteRange *range) {
    if (is_wav(range))
        return is_cut_wav(range);
    if (range_has_text(range, 0, "NIST_1A"))
        return is_cut_sphere(range);
    if (range_has_text(range, 0, "caff"))
        return is_cut_caf(range);
    if (range_has_text(range, 0, "FORM") || range_has_text(range, 0, "RIFX"))
        return is_past_the_end(range, range_big_endian(range, 4, 4), PLACEHOLDER);
    if (range_has_text(range, 0, ".snd")) /* the sizes of its header and of its audio */
        return is_past_the_end(range, range_big_endian(range, 4, 4) + range_big_endian(range, 8, 4),
                               PLACEHOLDER);
    if (range_has_text(range, 0, "riff")) /* Wave64 */
        return is_past_the_end(range, range_little_endian(range, 16, 8), LONG_PLACEHOLDER);
    return range_has_text(range, 8, "AVI ") && /* its size is of the first gigabyte or so */
           is_past_the_end(range, range_little_endian(range, 4, 4), PLACEHOLDER);
}

AudioProblem why_refused(ByteRange *range, bool is_media) {
    static const char *const SUPPORTED[] = {"RIFF", "RF64", "FORM", "NIST_1A"};
    for (int64_t i = 0; i < COUNT_OF(SUPPORTED); i++)
        if (range_has_text(range, 0, SUPPORTED[i]))
            return is_wav_of_rare_codec(range) || range_has_text(range, 8, "AVI ") ? AUDIO_UNSUPPORTED
                                                                                   : AUDIO_BAD_HEADER;
    return is_media ? AUDIO_UNSUPPORTED : AUDIO_UNRECOGNISED;
}
