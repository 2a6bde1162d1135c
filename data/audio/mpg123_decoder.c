/* MP3 goes to libmpg123 itself: through libsndfile, a file with no Xing header ends at a guess of its length.
 */
#include "data/audio/decoder.h"

#include "base/alloc.h"
#include "base/numbers.h"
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
    bool changes_rate, has_gap;
    off_t step; /* the library's index: where every `step`-th MPEG frame begins */
    size_t count;
    off_t offsets[];
} Scan;

static size_t size_of_scan(size_t count) {
    return sizeof(Scan) + count * sizeof(off_t);
}

/* The library ends a stream at a kilobyte of anything else. That may be a picture, or damage with more audio
 * after it. */
static bool more_audio_follows(const Decoder *decoder) {
    enum { FRAMES_IN_A_ROW = 16, TO_THE_END = -1 };
    mpg123_handle *mp3 = handle_of(decoder);
    long usual_limit;
    mpg123_getparam(mp3, MPG123_RESYNC_LIMIT, &usual_limit, NULL);
    mpg123_param(mp3, MPG123_RESYNC_LIMIT, TO_THE_END, 0);
    int64_t in_a_row = 0;
    struct mpg123_frameinfo info;
    while (in_a_row < FRAMES_IN_A_ROW && has_succeeded(mpg123_framebyframe_next(mp3)))
        in_a_row =
            mpg123_info(mp3, &info) == MPG123_OK && info.rate == decoder->facts.rate ? in_a_row + 1 : 0;
    mpg123_param(mp3, MPG123_RESYNC_LIMIT, usual_limit, 0);
    return in_a_row == FRAMES_IN_A_ROW;
}

/* From the first frame, which opening has read. The library's own scan does not look at rates. */
static Scan *scan_frames(const Decoder *decoder) {
    enum { STRAY_FRAMES = 3 }; /* a tag or a picture may look like a frame or two */
    mpg123_handle *mp3 = handle_of(decoder);
    int64_t frames = 0, strays = 0;
    struct mpg123_frameinfo info;
    for (int status = MPG123_OK; has_succeeded(status); status = mpg123_framebyframe_next(mp3)) {
        frames += mpg123_spf(mp3);
        strays += mpg123_info(mp3, &info) != MPG123_OK || info.rate != decoder->facts.rate;
    }
    off_t *offsets, step;
    size_t count;
    REQUIRE(mpg123_index(mp3, &offsets, &step, &count) == MPG123_OK);
    Scan *scan = allocate(1, size_of_scan(count));
    *scan = (Scan){frames, .changes_rate = strays > STRAY_FRAMES, .step = step, .count = count};
    memcpy(scan->offsets, offsets, count * sizeof *offsets);
    scan->has_gap = more_audio_follows(decoder);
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
    const AudioProblem problem = scan->changes_rate ? AUDIO_FORMAT_CHANGES
                                 : scan->has_gap    ? AUDIO_TRUNCATED
                                                    : AUDIO_OK;
    free(scan);
    if (problem)
        return problem;
    decoder->lead_in = has_header ? delay + DECODER_DELAY : 0;
    decoder->facts.frames = max64(found - (has_header ? delay + max64(padding, DECODER_DELAY) : 0), 0);
    return found < stated - decoder->facts.rate / 10 ? AUDIO_TRUNCATED : AUDIO_OK;
}

/* Needed before version 1.27, where it is not thread-safe. */
static void start_library(void) {
    REQUIRE(mpg123_init() == MPG123_OK);
}

AudioProblem open_with_mpg123(Decoder *decoder) {
    enum { BYTES_TO_AN_ENTRY = 1 << 16, LEAST_ENTRIES = 16 }; /* of the index */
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
    /* A full index is halved. One of an odd size would then take no more entries. */
    const int64_t entries = round_up(max64(decoder->bytes.size / BYTES_TO_AN_ENTRY, LEAST_ENTRIES), 2);
    mpg123_param(mp3, MPG123_INDEX_SIZE, entries, 0);
    mpg123_replace_reader_handle(mp3, bytes_read, bytes_seek, NULL);
    return open_stream(decoder) ? find_length(decoder) : AUDIO_UNRECOGNISED;
}
