#include "data/decoder.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MIN_RATE = 1000, MAX_RATE = 768000, MAX_CHANNELS = 64, CHUNK_SAMPLES = 16384 };

struct Decoder {
    int descriptor;
    SNDFILE *file;
    SF_INFO info;
};

static AudioProblem open_regular_file(const char *path, int *descriptor) {
    *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO would block */
    struct stat status;
    if (*descriptor < 0 || fstat(*descriptor, &status) != 0)
        return errno == ENOENT || errno == ENOTDIR ? AUDIO_MISSING
               : errno == EACCES                   ? AUDIO_FORBIDDEN
                                                   : AUDIO_READ_ERROR;
    return !S_ISREG(status.st_mode) ? AUDIO_NOT_A_FILE : status.st_size == 0 ? AUDIO_EMPTY : AUDIO_OK;
}

/* libsndfile's own message is global and often misleading, so the cause comes from the first bytes. */
static AudioProblem why_refused(int descriptor) {
    static const struct {
        int offset;
        const char *magic;
        AudioProblem problem;
    } SIGNATURES[] = {
        {4, "ftyp", AUDIO_UNSUPPORTED},             /* M4A, MP4 */
        {0, "\x1a\x45\xdf\xa3", AUDIO_UNSUPPORTED}, /* WebM, Matroska */
        {0, "\x30\x26\xb2\x75", AUDIO_UNSUPPORTED}, /* WMA */
        {0, "\xff\xf1", AUDIO_UNSUPPORTED},         /* AAC */
        {0, "#!AMR", AUDIO_UNSUPPORTED},
        {0, "OggS", AUDIO_UNSUPPORTED},
        {0, "RIFF", AUDIO_BAD_HEADER},
        {0, "RF64", AUDIO_BAD_HEADER},
        {0, "FORM", AUDIO_BAD_HEADER},
        {0, "fLaC", AUDIO_BAD_HEADER},
        {0, "NIST_1A", AUDIO_BAD_HEADER},
    };
    char head[1024] = "";
    if (pread(descriptor, head, sizeof head - 1, 0) < 0)
        return AUDIO_READ_ERROR;
    if (strncmp(head, "NIST_1A", 7) == 0 && strstr(head, "shorten"))
        return AUDIO_SHORTEN;
    for (int64_t i = 0; i < COUNT_OF(SIGNATURES); i++)
        if (memcmp(head + SIGNATURES[i].offset, SIGNATURES[i].magic, strlen(SIGNATURES[i].magic)) == 0)
            return SIGNATURES[i].problem;
    return AUDIO_UNRECOGNISED;
}

/* libsndfile quietly shortens a cut WAV, and only notes "data : STATED (should be FOUND)" in its log. A size
 * near 2 or 4 GiB is what a program writing to a pipe puts there, and means "to the end". */
static bool is_cut_short(SNDFILE *file) {
    char log[2048] = "";
    sf_command(file, SFC_GET_LOG_INFO, log, sizeof log);
    const char *line = strstr(log, "\ndata : ");
    if (!line)
        return false;
    char *rest;
    const long long stated = strtoll(line + strlen("\ndata : "), &rest, 10);
    return strncmp(rest, " (should be ", 12) == 0 && stated < 0x7fff0000 &&
           stated > strtoll(rest + 12, NULL, 10) + 1;
}

static AudioProblem open_stream(Decoder *decoder) {
    static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER; /* opening writes libsndfile's globals */
    pthread_mutex_lock(&open_lock);
    /* A copy, since libsndfile closes the descriptor of a file that it refuses. */
    decoder->file = sf_open_fd(dup(decoder->descriptor), SFM_READ, &decoder->info, SF_TRUE);
    pthread_mutex_unlock(&open_lock);
    if (!decoder->file)
        return why_refused(decoder->descriptor);
    const SF_INFO *info = &decoder->info;
    if (info->samplerate < MIN_RATE || info->samplerate > MAX_RATE || info->channels > MAX_CHANNELS)
        return AUDIO_PAST_LIMITS;
    return is_cut_short(decoder->file) ? AUDIO_TRUNCATED : AUDIO_OK;
}

AudioProblem decoder_open(const char *path, Decoder **decoder, AudioFormat *format) {
    Decoder *opened = NEW(Decoder, 1);
    AudioProblem problem = open_regular_file(path, &opened->descriptor);
    if (!problem)
        problem = open_stream(opened);
    *format = (AudioFormat){opened->info.samplerate, opened->info.channels};
    *decoder = problem ? NULL : opened;
    if (problem)
        decoder_close(opened);
    return problem;
}

void decoder_close(Decoder *decoder) {
    if (decoder->file)
        sf_close(decoder->file);
    if (decoder->descriptor >= 0)
        close(decoder->descriptor);
    free(decoder);
}

/* Averages the channels into `mono`, or discards them if it is NULL. Returns how many frames there were. */
static int64_t read_on(const Decoder *decoder, int64_t count, float *mono) {
    const int64_t channels = decoder->info.channels;
    float chunk[CHUNK_SAMPLES];
    int64_t done = 0;
    for (int64_t got = 1; got > 0 && done < count; done += got) {
        got = sf_readf_float(decoder->file, chunk, min64(count - done, CHUNK_SAMPLES / channels));
        for (int64_t i = 0; mono && i < got; i++) {
            float sum = 0;
            for (int64_t channel = 0; channel < channels; channel++)
                sum += chunk[i * channels + channel];
            mono[done + i] = sum / (float)channels;
        }
    }
    return done;
}

AudioProblem decoder_length(Decoder *decoder, int64_t *frames) {
    const bool unknown = decoder->info.frames == SF_COUNT_MAX;
    if (unknown && (decoder->info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_OGG)
        return AUDIO_TRUNCATED; /* its last page is missing */
    *frames = unknown ? read_on(decoder, INT64_MAX, NULL) : decoder->info.frames;
    return *frames > 0 ? AUDIO_OK : AUDIO_NO_SAMPLES;
}

/* Seeks in Vorbis (near the end) and MP3 land on wrong samples, so those start early and decode up to there.
 */
static int64_t safe_seek_target(const SF_INFO *info, int64_t frame) {
    const int codec = info->format & SF_FORMAT_SUBMASK;
    const int64_t lead_seconds = codec == SF_FORMAT_VORBIS ? 8 : codec == SF_FORMAT_MPEG_LAYER_III ? 1 : 0;
    return info->seekable ? max64(frame - lead_seconds * info->samplerate, 0) : 0;
}

AudioProblem decoder_read(Decoder *decoder, int64_t first, int64_t count, float *mono, int64_t *got) {
    const int64_t target = safe_seek_target(&decoder->info, first);
    if ((target > 0 && sf_seek(decoder->file, target, SEEK_SET) != target) ||
        read_on(decoder, first - target, NULL) != first - target)
        return AUDIO_TRUNCATED;
    *got = read_on(decoder, count, mono);
    return AUDIO_OK;
}
