/* A cache file is the measurements in order of key, and then their checksum. */
#include "data/recordings/header_cache.h"

#include "base/alloc.h"
#include "base/durable.h"
#include "base/files.h"
#include "data/audio/byte_range.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

/* Seeds the checksum. Raise it when Measurement, AudioProblem or a decoder's verdicts change. */
enum { CACHE_FORMAT = 4 };

uint64_t cache_key(AudioFile file, const struct stat *status) {
    const int64_t state[] = {file.offset, status->st_size, status->st_mtim.tv_sec, status->st_mtim.tv_nsec};
    return XXH3_64bits_withSeed(file.path, strlen(file.path), XXH3_64bits(state, sizeof state));
}

static Phrase cache_path(const char *folder, const char *source) {
    return phrase("%s/%016" PRIx64 ".headers", folder, (uint64_t)XXH3_64bits(source, strlen(source)));
}

static int compare_keys(const void *a, const void *b) {
    const uint64_t left = ((const Measurement *)a)->key, right = ((const Measurement *)b)->key;
    return (left > right) - (left < right);
}

/* It is not mapped, since a read error would then be a fatal signal. */
Measurements cache_read(const char *folder, const char *source) {
    const Phrase path = cache_path(folder, source);
    ByteRange file;
    const bool opened = range_open(&file, (AudioFile){path.chars}) == AUDIO_OK;
    const int64_t count = opened ? file.size / (int64_t)sizeof(Measurement) : 0,
                  size = count * (int64_t)sizeof(Measurement);
    Measurements cache = {NEW(Measurement, count), count};
    uint64_t checksum;
    range_peek(&file, 0, cache.items, size);
    range_peek(&file, size, &checksum, sizeof checksum);
    range_close(&file, AUDIO_OK);
    if (checksum == XXH3_64bits_withSeed(cache.items, (size_t)size, CACHE_FORMAT))
        return cache;
    free(cache.items);
    return (Measurements){0};
}

const Measurement *cache_find(Measurements cache, uint64_t key) {
    return key && cache.count ? bsearch(&(Measurement){key}, cache.items, (size_t)cache.count,
                                        sizeof(Measurement), compare_keys)
                              : NULL;
}

bool cache_write(const char *folder, const char *source, Measurements measurements, Error *error) {
    if (!make_folders(folder, error))
        return false;
    const size_t count = (size_t)measurements.count, size = count * sizeof(Measurement);
    qsort(measurements.items, count, sizeof(Measurement), compare_keys);
    const uint64_t checksum = XXH3_64bits_withSeed(measurements.items, size, CACHE_FORMAT);
    FileWriter writer = writer_open(cache_path(folder, source).chars);
    writer_put(&writer, measurements.items, (int64_t)size);
    writer_put(&writer, &checksum, sizeof checksum);
    return writer_commit(&writer, error);
}
