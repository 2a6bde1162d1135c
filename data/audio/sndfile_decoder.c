#include "data/audio/decoder.h"

#include "base/numbers.h"
#include "base/text.h"
#include "data/audio/containers.h"

#include <pthread.h>
#include <sndfile.h>
#include <stdio.h>

static sf_count_t bytes_size(void *range) {
    return ((ByteRange *)range)->size;
}

static sf_count_t bytes_seek(sf_count_t offset, int whence, void *range) {
    return range_seek(range, offset, whence);
}

static sf_count_t bytes_read(void *bytes, sf_count_t count, void *range) {
    return range_read(range, bytes, count);
}

static sf_count_t bytes_tell(void *range) {
    return ((ByteRange *)range)->position;
}

/* GSM cannot, and libsndfile 1.0 fails to in Opus. Every read then decodes from the start. */
static bool can_seek(const Decoder *decoder) {
    SF_INFO info;
    sf_command(decoder->library, SFC_GET_CURRENT_SF_INFO, &info, sizeof info);
    return info.seekable &&
           !(decoder->facts.kind == KIND_OPUS && starts_with(sf_version_string(), "libsndfile-1.0."));
}

/* A seek into the last page of a Vorbis file reports success and gives the wrong samples. */
static int64_t seek(Decoder *decoder, int64_t frame) {
    enum { LAST_PAGE_SECONDS = 8 }; /* at most */
    const AudioFacts facts = decoder->facts;
    const int64_t last_safe =
        facts.kind == KIND_VORBIS ? facts.frames - LAST_PAGE_SECONDS * (int64_t)facts.rate : frame;
    const int64_t target = can_seek(decoder) ? max64(min64(frame, last_safe), 0) : 0;
    return target == 0 || sf_seek(decoder->library, target, SEEK_SET) == target ? target : -1;
}

static int64_t read_frames(Decoder *decoder, float *samples, int64_t frames) {
    const int64_t got = sf_readf_float(decoder->library, samples, frames);
    if (sf_error(decoder->library) != SF_ERR_NO_ERROR)
        note_fault(decoder, AUDIO_TRUNCATED);
    return got;
}

static void close_file(Decoder *decoder) {
    sf_close(decoder->library);
}

static AudioKind kind_of(int format) {
    switch (format & SF_FORMAT_TYPEMASK) {
    case SF_FORMAT_WAV:
    case SF_FORMAT_WAVEX:
    case SF_FORMAT_RF64:
        return KIND_WAV;
    case SF_FORMAT_OGG:
        return (format & SF_FORMAT_SUBMASK) == SF_FORMAT_OPUS ? KIND_OPUS : KIND_VORBIS;
    case SF_FORMAT_NIST:
        return KIND_SPHERE;
    default:
        return KIND_OTHER;
    }
}

static SNDFILE *open_bytes(ByteRange *bytes, SF_INFO *info) {
    static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER; /* opening writes libsndfile's globals */
    SF_VIRTUAL_IO io = {bytes_size, bytes_seek, bytes_read, NULL, bytes_tell};
    pthread_mutex_lock(&open_lock);
    SNDFILE *file = sf_open_virtual(&io, SFM_READ, info, bytes);
    pthread_mutex_unlock(&open_lock);
    return file;
}

AudioProblem open_with_sndfile(Decoder *decoder) {
    SF_INFO info = {0};
    decoder->library = open_bytes(&decoder->bytes, &info);
    const AudioKind kind = kind_of(info.format);
    if (decoder->library && unwrap_huge_wav(&decoder->bytes)) {
        sf_close(decoder->library);
        info.format = SF_FORMAT_RAW | SF_ENDIAN_LITTLE | (info.format & SF_FORMAT_SUBMASK);
        if (!(decoder->library = open_bytes(&decoder->bytes, &info)))
            return AUDIO_UNSUPPORTED;
    }
    if (!decoder->library)
        return AUDIO_UNRECOGNISED;
    decoder->facts = (AudioFacts){info.frames == SF_COUNT_MAX ? -1 : info.frames, info.samplerate,
                                  (int16_t)info.channels, (uint8_t)kind};
    /* It takes ALAC's packets to be of one size, and the length of a piped file to be 0. */
    const int codec = info.format & SF_FORMAT_SUBMASK;
    decoder->is_second_choice =
        !can_seek(decoder) || info.frames == 0 || (codec >= SF_FORMAT_ALAC_16 && codec <= SF_FORMAT_ALAC_32);
    decoder->seek = seek;
    decoder->read = read_frames;
    decoder->close = close_file;
    return AUDIO_OK;
}
