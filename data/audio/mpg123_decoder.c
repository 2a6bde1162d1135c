/* MP3 goes to libmpg123 itself: through libsndfile, a file with no Xing header ends at a guess of its length.
 */
#include "data/audio/decoder.h"

#include "base/alloc.h"
#include "base/numbers.h"
#include "data/audio/containers.h"
#include "data/audio/scan_cache.h"

#include <mpg123.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUFFER_BYTES = 1 << 15 };

/* The library reads a few bytes at a time. */
typedef struct {
    mpg123_handle *handle;
    ByteRange *bytes;
    int64_t begin, end; /* of those in the buffer */
    char buffer[BUFFER_BYTES];
} Reader;

static mpg123_handle *handle_of(const Decoder *decoder) {
    return ((Reader *)decoder->library)->handle;
}

static ssize_t bytes_read(void *context, void *bytes, size_t count) {
    Reader *reader = context;
    const int64_t position = reader->bytes->position;
    if (count > BUFFER_BYTES)
        return range_read(reader->bytes, bytes, (int64_t)count);
    if (position < reader->begin || position + (int64_t)count > reader->end) {
        reader->begin = position;
        reader->end = position + range_peek(reader->bytes, position, reader->buffer, BUFFER_BYTES);
    }
    const int64_t got = min64((int64_t)count, reader->end - position);
    memcpy(bytes, reader->buffer + (position - reader->begin), (size_t)got);
    reader->bytes->position += got;
    return got;
}

static off_t bytes_seek(void *reader, off_t offset, int whence) {
    return range_seek(((Reader *)reader)->bytes, offset, whence);
}

/* A frame borrows bits from those before it, so the first samples after a seek are wrong. */
static int64_t seek(Decoder *decoder, int64_t frame) {
    const int64_t target = max64(frame - decoder->facts.rate, 0), in_stream = decoder->lead_in + target;
    return mpg123_seek(handle_of(decoder), in_stream, SEEK_SET) == in_stream ? target : -1;
}

static bool has_succeeded(int status) {
    return status == MPG123_OK || status == MPG123_NEW_FORMAT;
}

static int64_t read_frames(Decoder *decoder, float *samples, int64_t frames) {
    const size_t frame_bytes = (size_t)decoder->facts.channels * sizeof(float),
                 wanted = (size_t)frames * frame_bytes;
    size_t done = 0, got;
    for (int status = MPG123_OK; done < wanted && has_succeeded(status); done += got) {
        got = 0;
        status = mpg123_read(handle_of(decoder), (char *)samples + done, wanted - done, &got);
    }
    return (int64_t)(done / frame_bytes);
}

static void close_file(Decoder *decoder) {
    mpg123_delete(handle_of(decoder));
    free(decoder->library);
}

/* What only a pass over all frames tells. */
typedef struct {
    int64_t frames;
    bool is_irregular, ends_within_frame;
    off_t step; /* the library's index: where every `step`-th MPEG frame begins */
    size_t count;
    off_t offsets[];
} Scan;

static size_t size_of_scan(size_t count) {
    return sizeof(Scan) + count * sizeof(off_t);
}

/* Files that were joined with `cat` have these between them. */
static bool is_tag(ByteRange *bytes, int64_t offset) {
    return range_has_text(bytes, offset, "ID3") || range_has_text(bytes, offset, "TAG") ||
           range_has_text(bytes, offset, "APETAGEX");
}

/* From the first frame, which opening has read. After a break, only many frames in a row are audio: a picture
 * may look like a frame or two. */
static Scan *scan_frames(Decoder *decoder) {
    enum { FRAMES_IN_A_ROW = 16 };
    mpg123_handle *mp3 = handle_of(decoder);
    int64_t frames = 0, in_a_row = 0, next = mpg123_framepos(mp3), end_of_audio = next;
    bool follows_break = false, is_irregular = false;
    struct mpg123_frameinfo info;
    for (int status = MPG123_OK;
         !is_irregular && has_succeeded(status) && mpg123_info(mp3, &info) == MPG123_OK;
         status = mpg123_framebyframe_next(mp3)) {
        const int64_t position = mpg123_framepos(mp3);
        if (position != next) {
            follows_break = true;
            in_a_row = 0;
        }
        next = position + info.framesize;
        const bool has_other_rate = info.rate != decoder->facts.rate;
        follows_break |= has_other_rate;
        if (++in_a_row < FRAMES_IN_A_ROW && follows_break)
            continue;
        is_irregular = follows_break && (has_other_rate || !is_tag(&decoder->bytes, end_of_audio));
        frames += in_a_row * mpg123_spf(mp3);
        end_of_audio = next;
        in_a_row = 0;
        follows_break = false;
    }
    off_t *offsets, step;
    size_t count;
    REQUIRE(mpg123_index(mp3, &offsets, &step, &count) == MPG123_OK);
    Scan *scan = allocate(1, size_of_scan(count));
    *scan = (Scan){frames, is_irregular, is_mp3_frame(&decoder->bytes, end_of_audio), step, count};
    memcpy(scan->offsets, offsets, count * sizeof *offsets);
    return scan;
}

/* At the first frame, with the facts that it gives. */
static bool open_stream(Decoder *decoder) {
    mpg123_handle *mp3 = handle_of(decoder);
    long rate;
    int channels, encoding;
    decoder->bytes.position = 0;
    if (mpg123_open_handle(mp3, decoder->library) != MPG123_OK ||
        mpg123_getformat(mp3, &rate, &channels, &encoding) != MPG123_OK || encoding != MPG123_ENC_FLOAT_32)
        return false;
    /* Files joined end to end may change format; this holds the output to the first one's. */
    mpg123_format_none(mp3);
    mpg123_format(mp3, rate, channels, encoding);
    decoder->facts = (AudioFacts){0, (int32_t)rate, (int16_t)channels, KIND_MP3};
    return true;
}

/* The library is left in the same state, whether the scan is recalled or made. NULL if that fails. */
static Scan *index_stream(Decoder *decoder) {
    Scan *scan = recall_scan(&decoder->bytes, SCAN_OF_MPG123);
    bool is_open = true;
    if (!scan) {
        scan = scan_frames(decoder);
        if (is_long_file((AudioFacts){scan->frames, decoder->facts.rate}))
            remember_scan(&decoder->bytes, SCAN_OF_MPG123, scan, size_of_scan(scan->count));
        is_open = open_stream(decoder);
    }
    if (is_open && mpg123_set_index(handle_of(decoder), scan->offsets, scan->step, scan->count) == MPG123_OK)
        return scan;
    free(scan);
    return NULL;
}

/* The encoder's delay and padding are cut off here. The library would do it, but its seeks then miss in
 * joined files. */
static AudioProblem find_length(Decoder *decoder) {
    enum { DECODER_DELAY = 529 };
    long delay = -1, padding = 0;
    mpg123_getstate(handle_of(decoder), MPG123_ENC_DELAY, &delay, NULL);
    mpg123_getstate(handle_of(decoder), MPG123_ENC_PADDING, &padding, NULL);
    const bool has_header = delay >= 0;
    const int64_t stated = has_header ? mpg123_length(handle_of(decoder)) : 0; /* otherwise it is a guess */
    Scan *scan = index_stream(decoder);
    if (!scan)
        return AUDIO_TRUNCATED;
    const int64_t found = scan->frames;
    const bool is_irregular = scan->is_irregular;
    const bool is_cut = found < stated - decoder->facts.rate / 10 ||
                        (scan->ends_within_frame && (!has_header || found < stated));
    free(scan);
    decoder->lead_in = has_header ? delay + DECODER_DELAY : 0;
    const int64_t lead_out = has_header && !is_cut ? max64(padding - DECODER_DELAY, 0) : 0;
    decoder->facts.frames = max64(found - decoder->lead_in - lead_out, 0);
    decoder->facts.is_cut = is_cut;
    return is_irregular ? AUDIO_NEEDS_FFMPEG : AUDIO_OK;
}

/* Needed before version 1.27, where it is not thread-safe. */
static void start_library(void) {
    REQUIRE(mpg123_init() == MPG123_OK);
}

AudioProblem open_with_mpg123(Decoder *decoder) {
    enum { BYTES_TO_AN_ENTRY = 1 << 16, LEAST_ENTRIES = 16 }; /* of the index */
    enum { TO_THE_END = -1 };
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_library);
    Reader *reader = decoder->library = NEW(Reader, 1);
    reader->bytes = &decoder->bytes;
    mpg123_handle *mp3 = reader->handle = mpg123_new(NULL, NULL);
    REQUIRE(mp3);
    decoder->seek = seek;
    decoder->read = read_frames;
    decoder->close = close_file;
    mpg123_param(mp3, MPG123_ADD_FLAGS, MPG123_QUIET | MPG123_FORCE_FLOAT, 0);
    mpg123_param(mp3, MPG123_REMOVE_FLAGS, MPG123_GAPLESS, 0);
    mpg123_param(mp3, MPG123_RESYNC_LIMIT, TO_THE_END, 0);
    /* A full index is halved. One of an odd size would then take no more entries. */
    const int64_t entries = round_up(max64(decoder->bytes.size / BYTES_TO_AN_ENTRY, LEAST_ENTRIES), 2);
    mpg123_param(mp3, MPG123_INDEX_SIZE, entries, 0);
    mpg123_replace_reader_handle(mp3, bytes_read, bytes_seek, NULL);
    return open_stream(decoder) ? find_length(decoder) : AUDIO_UNRECOGNISED;
}
