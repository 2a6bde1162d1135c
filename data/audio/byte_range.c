#include "data/audio/byte_range.h"

#include "base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

static uint32_t signature_of(ByteRange *range) {
    enum { SIGNED_BYTES = 4096 };
    uint8_t head[SIGNED_BYTES];
    range_peek(range, 0, head, SIGNED_BYTES);
    return (uint32_t)XXH3_64bits_withSeed(head, SIGNED_BYTES, (uint64_t)range->size) | 1;
}

AudioProblem range_open(ByteRange *range, AudioFile file) {
    /* A FIFO would block. */
    *range = (ByteRange){.descriptor = open(file.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK),
                         .report = file.sighting};
    struct stat *status = &range->seen.status;
    if (range->descriptor < 0 || fstat(range->descriptor, status) != 0)
        return problem_of_errno(range->seen.cause = errno);
    if (!S_ISREG(status->st_mode) || file.size < 0)
        return AUDIO_NOT_A_FILE;
    range->start = file.offset;
    range->size = file.offset ? file.size : status->st_size;
    if (range->size == 0)
        return AUDIO_EMPTY;
    if (range->size > status->st_size - range->start)
        return AUDIO_TRUNCATED;
    if (range->report)
        range->seen.signature = signature_of(range);
    return problem_of_errno(range->seen.cause);
}

AudioProblem range_close(ByteRange *range, AudioProblem verdict) {
    if (range->descriptor >= 0)
        close(range->descriptor);
    if (range->report)
        *range->report = range->seen;
    return range->seen.cause ? problem_of_errno(range->seen.cause) : verdict;
}

/* A read may be short. One that fails is tried again at once, since a long file may take thousands, and would
 * never get through storage that fails now and then. */
static int64_t read_fully(ByteRange *range, int64_t offset, char *bytes, int64_t count) {
    enum { TRIES = 2 };
    int64_t done = 0;
    for (int failures = 0; done < count && !range->seen.cause;) {
        const ssize_t got = pread(range->descriptor, bytes + done, (size_t)(count - done), offset + done);
        if (got == 0)
            break;
        done += max64(got, 0);
        if (got < 0 && ++failures == TRIES)
            range->seen.cause = errno;
    }
    return done;
}

int64_t range_peek(ByteRange *range, int64_t offset, void *bytes, int64_t count) {
    const int64_t wanted = min64(count, range->size - offset);
    const int64_t got = wanted > 0 ? read_fully(range, range->start + offset, bytes, wanted) : 0;
    memset((char *)bytes + got, 0, (size_t)(count - got));
    for (int64_t i = max64(offset, range->patch_at);
         i < min64(offset + got, range->patch_at + range->patch_size); i++)
        ((uint8_t *)bytes)[i - offset] = range->patch[i - range->patch_at];
    return got;
}

void range_patch(ByteRange *range, int64_t offset, const void *bytes, int64_t count) {
    memcpy(range->patch, bytes, (size_t)count);
    range->patch_at = offset;
    range->patch_size = count;
}

bool range_has_text(ByteRange *range, int64_t offset, const char *text) {
    char found[16];
    range_peek(range, offset, found, (int64_t)strlen(text));
    return memcmp(found, text, strlen(text)) == 0;
}

uint64_t range_little_endian(ByteRange *range, int64_t offset, int64_t size) {
    uint64_t value = 0;
    range_peek(range, offset, &value, size);
    return value;
}

uint64_t range_big_endian(ByteRange *range, int64_t offset, int64_t size) {
    return __builtin_bswap64(range_little_endian(range, offset, size)) >> (64 - 8 * size);
}

uint64_t range_identity(const ByteRange *range) {
    const struct stat *file = &range->seen.status;
    const int64_t state[] = {(int64_t)file->st_dev, (int64_t)file->st_ino, file->st_ctim.tv_sec,
                             file->st_ctim.tv_nsec, range->start,          range->size};
    return XXH3_64bits(state, sizeof state);
}

int64_t range_read(ByteRange *range, void *bytes, int64_t count) {
    const int64_t got = range_peek(range, range->position, bytes, count);
    range->position += got;
    return got;
}

int64_t range_seek(ByteRange *range, int64_t offset, int whence) {
    const int64_t origin = whence == SEEK_CUR ? range->position : whence == SEEK_END ? range->size : 0;
    int64_t target;
    if (__builtin_add_overflow(origin, offset, &target) || target < 0 || target > INT64_MAX / 2)
        return -1;
    return range->position = target;
}
