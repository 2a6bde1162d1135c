/* The format is that of RFC 9639. */
#include "data/audio/flac_frames.h"

#include "data/audio/scan_cache.h"

#include <stdlib.h>
#include <string.h>

enum { WINDOW = 1 << 14, LONGEST_HEADER = 16 };
enum { BLOCK_SIZES_AT = 8, FORMAT_AT = 18, LENGTH_BITS = 36 }; /* in the file's header */

static int64_t size_of(FlacFrame frame) {
    return frame.samples.end - frame.samples.begin;
}

/* ---- One frame's header ---- */

static uint8_t crc8(const uint8_t *bytes, int count) {
    uint8_t crc = 0;
    for (int i = 0; i < count; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = (uint8_t)(crc << 1 ^ (crc >> 7) * 7);
    }
    return crc;
}

/* Sync and codes in 4 bytes, a number written as in UTF-8, maybe the size and the rate, and a CRC. */
static Range samples_in_header(const FlacStream *stream, const uint8_t header[LONGEST_HEADER]) {
    enum { NUMBER_AT = 4, SIZE_IN_8_BITS = 6, SIZE_IN_16_BITS = 7, RATE_IN_8_BITS = 12, NO_RATE = 15 };
    const int size_code = header[2] >> 4, rate_code = header[2] & 15;
    if (header[1] >> 1 != 0x7c || size_code == 0 || rate_code == NO_RATE || header[3] & 1 ||
        header[NUMBER_AT] == 0xff)
        return (Range){0};
    const int ones = __builtin_clz(~((unsigned)header[NUMBER_AT] << 24));
    int at = NUMBER_AT;
    int64_t number = header[at++] & 0x7f >> ones;
    while (at < NUMBER_AT + ones)
        number = number << 6 | (header[at++] & 0x3f);
    int64_t size = size_code == 1 ? 192 : size_code < SIZE_IN_8_BITS ? 144 << size_code : 1 << size_code;
    if (size_code == SIZE_IN_8_BITS || size_code == SIZE_IN_16_BITS) {
        size = 1 + (size_code == SIZE_IN_8_BITS ? header[at] : header[at] << 8 | header[at + 1]);
        at += size_code == SIZE_IN_8_BITS ? 1 : 2;
    }
    at += (rate_code >= RATE_IN_8_BITS) + (rate_code > RATE_IN_8_BITS);
    const int64_t first = header[1] & 1 || !stream->block_size ? number : number * stream->block_size;
    return crc8(header, at) == header[at] ? (Range){first, first + size} : (Range){0};
}

/* ---- Walking from frame to frame ---- */

enum { REMEMBERED = 8 };

typedef struct {
    ByteRange *bytes;
    const FlacStream *stream;
    int64_t offset, end;
    FlacFrame seen[REMEMBERED]; /* the last that looked like frames */
    int64_t seen_count;
    Range held; /* the bytes in the window */
    uint8_t window[WINDOW + LONGEST_HEADER];
} Walk;

static FlacFrame next_header(Walk *walk) {
    while (walk->offset < walk->end) {
        if (walk->offset >= walk->held.end) {
            walk->held = (Range){walk->offset, walk->offset + WINDOW};
            range_peek(walk->bytes, walk->offset, walk->window, sizeof walk->window);
        }
        const uint8_t *sync = memchr(walk->window + (walk->offset - walk->held.begin), 0xff,
                                     (size_t)(walk->held.end - walk->offset));
        walk->offset = sync ? walk->held.begin + (sync - walk->window) + 1 : walk->held.end;
        const FlacFrame frame = {walk->offset - 1, sync ? samples_in_header(walk->stream, sync) : (Range){0}};
        if (size_of(frame) > 0 && frame.offset < walk->end)
            return frame;
    }
    return (FlacFrame){0};
}

/* Audio may look like a header, but hardly like one that goes on from another. So this passes over the first
 * frame of a run. */
static FlacFrame next_frame(Walk *walk) {
    FlacFrame frame;
    for (bool follows = false; !follows && size_of(frame = next_header(walk)) > 0;) {
        for (int64_t i = 0; i < min64(walk->seen_count, REMEMBERED); i++)
            follows |= walk->seen[i].samples.end == frame.samples.begin;
        walk->seen[walk->seen_count++ % REMEMBERED] = frame;
    }
    return frame;
}

static FlacFrame frame_among(ByteRange *bytes, const FlacStream *stream, Range offsets) {
    return next_frame(&(Walk){bytes, stream, offsets.begin, offsets.end});
}

FlacFrame flac_frame_before(ByteRange *bytes, const FlacStream *stream, int64_t sample) {
    FlacFrame before = sample >= stream->last.samples.begin ? stream->last : stream->first;
    for (int64_t end = stream->last.offset; sample >= before.samples.end && end - before.offset > WINDOW;) {
        const int64_t middle = (before.offset + end) / 2;
        const FlacFrame found = frame_among(bytes, stream, (Range){middle, stream->last.offset});
        if (size_of(found) > 0 && found.samples.begin <= sample)
            before = found;
        else
            end = middle;
    }
    return before;
}

/* ---- The whole stream ---- */

static FlacFrame last_frame(ByteRange *bytes, const FlacStream *stream) {
    FlacFrame last = stream->first;
    for (int64_t reach = WINDOW, from = bytes->size;
         last.offset == stream->first.offset && from > last.offset; reach *= 4) {
        from = max64(bytes->size - reach, stream->first.offset);
        Walk walk = {bytes, stream, from, bytes->size};
        for (FlacFrame frame; size_of(frame = next_frame(&walk)) > 0;)
            last = frame;
    }
    return last;
}

bool flac_frames_are_in_order(ByteRange *bytes, const FlacStream *stream) {
    Walk walk = {bytes, stream, stream->first.offset, bytes->size};
    for (FlacFrame before = stream->first, frame; size_of(frame = next_frame(&walk)) > 0; before = frame)
        if (frame.samples.begin < before.samples.end)
            return false;
    return true;
}

/* Files of one length that were joined begin and end as their header says. */
static bool some_frames_are_in_order(ByteRange *bytes, const FlacStream *stream) {
    enum { PROBES = 12 };
    int64_t before = 0;
    for (int64_t i = 1; i <= PROBES; i++) {
        const int64_t offset = bytes->size / (PROBES * PROBES + 1) * i * i; /* uneven, unlike the files */
        const FlacFrame frame = frame_among(bytes, stream, (Range){offset, bytes->size});
        if (size_of(frame) > 0 && frame.samples.begin < before)
            return false;
        before = max64(before, frame.samples.begin);
    }
    return true;
}

/* A file begins with its signature, and the header of a block of type 0 and 34 bytes. */
int64_t end_of_flac_link(ByteRange *bytes, int64_t offset) {
    enum { SIGNATURE = 4, HEADER = 4 };
    char window[WINDOW + SIGNATURE - 1];
    for (offset++; offset < bytes->size;) {
        range_peek(bytes, offset, window, sizeof window);
        const char *found = memmem(window, sizeof window, "fLaC", SIGNATURE);
        if (found &&
            (range_big_endian(bytes, offset + (found - window) + SIGNATURE, HEADER) & INT32_MAX) == 34)
            return offset + (found - window);
        offset += found ? found - window + 1 : WINDOW;
    }
    return bytes->size;
}

static int64_t end_of_metadata(ByteRange *bytes) {
    enum { LAST_BLOCK = 0x80, BLOCK_HEADER = 4 };
    uint8_t header[BLOCK_HEADER] = {0};
    int64_t offset = (int64_t)strlen("fLaC");
    while (!(header[0] & LAST_BLOCK) && offset < bytes->size) {
        range_peek(bytes, offset, header, BLOCK_HEADER);
        offset += BLOCK_HEADER + (header[1] << 16 | header[2] << 8 | header[3]);
    }
    return offset;
}

/* 20 bits of rate, 3 of channels − 1, 5 of bits − 1, and the length. */
static uint64_t stated_format(ByteRange *bytes) {
    return range_big_endian(bytes, FORMAT_AT, 8);
}

void hide_flac_length(ByteRange *bytes) {
    const uint64_t format = __builtin_bswap64(stated_format(bytes) >> LENGTH_BITS << LENGTH_BITS);
    range_patch(bytes, FORMAT_AT, &format, sizeof format);
}

static AudioProblem find_ends(ByteRange *bytes, FlacStream *stream) {
    const uint64_t format = stated_format(bytes), sizes = range_big_endian(bytes, BLOCK_SIZES_AT, 4);
    *stream = (FlacStream){{0, (int32_t)(format >> 44), (int16_t)(1 + (format >> 41 & 7)), KIND_FLAC},
                           .bits = 1 + (int)(format >> LENGTH_BITS & 31),
                           .block_size = sizes >> 16 == (sizes & 0xffff) ? (int64_t)(sizes >> 16) : 0};
    const int64_t start = end_of_metadata(bytes),
                  stated = (int64_t)(format & ((UINT64_C(1) << LENGTH_BITS) - 1));
    if (stream->facts.rate == 0 || start > bytes->size)
        return AUDIO_BAD_HEADER;
    stream->first = next_header(&(Walk){bytes, stream, start, start + 1});
    if (size_of(stream->first) == 0)
        return start == bytes->size ? AUDIO_NO_SAMPLES : AUDIO_NEEDS_FFMPEG;
    stream->last = last_frame(bytes, stream);
    stream->facts.frames = stream->last.samples.end - stream->first.samples.begin;
    const bool is_in_order = stream->facts.frames != stated ? flac_frames_are_in_order(bytes, stream)
                             : is_long_file(stream->facts)  ? some_frames_are_in_order(bytes, stream)
                                                            : true;
    return is_in_order ? AUDIO_OK : AUDIO_NEEDS_FFMPEG;
}

AudioProblem survey_flac(ByteRange *bytes, FlacStream *stream) {
    FlacStream *known = recall_scan(bytes, SCAN_OF_FLAC);
    const AudioProblem problem = known ? AUDIO_OK : find_ends(bytes, stream);
    if (known)
        *stream = *known;
    else if (!problem && is_long_file(stream->facts))
        remember_scan(bytes, SCAN_OF_FLAC, stream, sizeof *stream);
    free(known);
    return problem;
}
