#include "data/recordings/recordings.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/files.h"
#include "base/log.h"
#include "base/numbers.h"
#include "data/audio/byte_range.h"
#include "data/recordings/header_cache.h"
#include "data/sources/media_names.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <xxhash.h>

Recordings recordings_create(Listing listing) {
    Recordings recordings = {listing, listing.count, listing.lengths, NEW(RecordingStatus, listing.count)};
    recordings.listing.lengths = NULL;
    recordings.watch = NEW(Watch, 1);
    recordings.watch->signatures = NEW(_Atomic uint32_t, listing.count);
    recordings.watch->is_lost = NEW(atomic_bool, listing.count);
    timespec_get(&recordings.watch->indexed_at, TIME_UTC);
    return recordings;
}

void recordings_free(Recordings *recordings) {
    listing_free(&recordings->listing);
    free(recordings->lengths);
    free(recordings->status);
    if (recordings->watch) {
        free(recordings->watch->signatures);
        free(recordings->watch->is_lost);
        free(recordings->watch);
    }
    *recordings = (Recordings){0};
}

void skip_recording(Recordings *recordings, int64_t index, AudioProblem problem) {
    recordings->status[index] = (RecordingStatus){RECORDING_SKIPPED, (uint8_t)problem};
}

void skip_short_recordings(Recordings *recordings, int64_t min_samples) {
    for (int64_t i = 0; i < recordings->count; i++)
        if (is_in_use(recordings, i) && recordings->lengths[i] < min_samples)
            skip_recording(recordings, i, AUDIO_TOO_SHORT);
}

void leave_out_recording(Recordings *recordings, int64_t index) {
    recordings->status[index] = (RecordingStatus){RECORDING_LEFT_OUT, AUDIO_OK};
}

int64_t usable_count(const Recordings *recordings) {
    int64_t count = 0;
    for (int64_t i = 0; i < recordings->count; i++)
        count += is_in_use(recordings, i);
    return count;
}

int64_t usable_samples(const Recordings *recordings) {
    int64_t samples = 0;
    for (int64_t i = 0; i < recordings->count; i++)
        samples += usable_length(recordings, i);
    return samples;
}

Phrase recording_path(const Recordings *recordings, int64_t index) {
    const ListedFile entry = listing_entry(&recordings->listing, index);
    const Phrase file = file_of(&recordings->listing, entry);
    return entry.member.archive ? phrase("%s:%s", file.chars, entry.name) : file;
}

Phrase recording_track(const Recordings *recordings, int64_t index) {
    const Phrase path = recording_path(recordings, index);
    const int channel = recording_channel(recordings, index);
    return channel >= 0 ? phrase("%s, channel %d", path.chars, channel) : path;
}

Phrase recording_place(const Recordings *recordings, int64_t index) {
    const Phrase path = recording_track(recordings, index);
    const double start = (double)recording_start(recordings, index) / SAMPLE_RATE;
    return has_segments(recordings) ? phrase("%s from %.2f s", path.chars, start) : path;
}

Label recording_suffix(const Recordings *recordings, int64_t index) {
    const int channel = recording_channel(recordings, index);
    const double start = (double)recording_start(recordings, index) / SAMPLE_RATE;
    Label suffix = {""};
    const size_t length = channel >= 0 ? (size_t)snprintf(suffix.chars, sizeof suffix, "#%d", channel) : 0;
    if (has_segments(recordings))
        snprintf(suffix.chars + length, sizeof suffix - length, "@%s", as_exact_real(start).chars);
    return suffix;
}

uint64_t recording_cache_key(const Recordings *recordings, int64_t index, int64_t first, int64_t count) {
    const ListedFile entry = listing_entry(&recordings->listing, index);
    const Phrase path = file_of(&recordings->listing, entry);
    const AudioFile file = audio_file_of(&recordings->listing, entry, path.chars, NULL);
    const int64_t samples[] = {entry.start + first, count, file.channel};
    struct stat status;
    return stat(file.path, &status) == 0
               ? XXH3_64bits_withSeed(samples, sizeof samples, cache_key(file, &status))
               : 0;
}

typedef struct {
    const Recordings *recordings;
    int64_t index, first, count;
    float *samples;
} Reading;

static bool is_later(struct timespec a, struct timespec b) {
    return a.tv_sec > b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec > b.tv_nsec);
}

/* A new time alone proves nothing: people touch files to keep them from a purge, and hosts may have copies.
 */
static bool has_changed(Watch *watch, int64_t index, const char *path, const Sighting *seen) {
    uint32_t known = 0;
    if (!atomic_compare_exchange_strong(&watch->signatures[index], &known, seen->signature) &&
        known != seen->signature)
        return true;
    if (is_later(seen->status.st_mtim, watch->indexed_at) &&
        !atomic_exchange(&watch->has_told_of_writing, true))
        log_at(
            LOG_RANK_WARNING,
            "%s has been changed or touched since it was indexed, and others may have been. Audio whose size "
            "and first bytes are as before is still used",
            path);
    return false;
}

static AudioProblem try_reading(void *context, int *cause) {
    const Reading *reading = context;
    const Recordings *recordings = reading->recordings;
    const ListedFile entry = listing_entry(&recordings->listing, reading->index);
    const Phrase path = file_of(&recordings->listing, entry);
    Sighting seen;
    const AudioProblem problem = audio_read(audio_file_of(&recordings->listing, entry, path.chars, &seen),
                                            entry.start + reading->first, reading->count, reading->samples);
    *cause = seen.cause;
    const bool is_cut = problem == AUDIO_TRUNCATED && !entry.member.archive; /* which says more */
    return !seen.cause && seen.signature && !is_cut &&
                   has_changed(recordings->watch, reading->index, path.chars, &seen)
               ? AUDIO_CHANGED
               : problem;
}

AudioProblem recording_read(const Recordings *recordings, int64_t index, int64_t first, int64_t count,
                            float *samples) {
    Watch *watch = recordings->watch;
    Reading reading = {recordings, index, first, count, samples};
    const AudioProblem problem = attempt_patiently(&recordings->listing, &watch->witnesses, index,
                                                   watch->is_lost[index], (Attempt){try_reading, &reading});
    watch->is_lost[index] = is_transient(problem) && problem != AUDIO_OUTAGE;
    return problem;
}

typedef struct {
    const Listing *listing;
    ListedFile entry;
    FileDigest digest;
} Digesting;

static AudioProblem try_digesting(void *context, int *cause) {
    enum { BLOCKS = 32, BLOCK_BYTES = 2048 };
    Digesting *digesting = context;
    const Phrase path = file_of(digesting->listing, digesting->entry);
    Sighting seen;
    ByteRange file;
    const AudioProblem problem =
        range_open(&file, audio_file_of(digesting->listing, digesting->entry, path.chars, &seen));
    uint64_t hash = (uint64_t)file.size;
    const int64_t step = max64(file.size / BLOCKS, BLOCK_BYTES);
    for (int64_t offset = 0; !problem && offset < file.size; offset += step) {
        uint8_t block[BLOCK_BYTES];
        range_peek(&file, offset, block, BLOCK_BYTES);
        hash = XXH3_64bits_withSeed(block, BLOCK_BYTES, hash);
    }
    activity_pulse();
    const AudioProblem verdict = range_close(&file, problem);
    digesting->digest = verdict ? (FileDigest){0} : (FileDigest){hash | 1, seen.signature};
    *cause = seen.cause;
    return verdict;
}

/* It waits for storage that is away, but not for one file. */
FileDigest recording_digest(const Recordings *recordings, int64_t index) {
    Digesting digesting = {&recordings->listing, listing_entry(&recordings->listing, index)};
    attempt_patiently(&recordings->listing, &recordings->watch->witnesses, index, true,
                      (Attempt){try_digesting, &digesting});
    return digesting.digest;
}

static size_t length_of_stem(const char *name) {
    return has_audio_extension(name) ? (size_t)(strrchr(name, '.') - name) : strlen(name);
}

/* It is taken of every line of a huge manifest several times, so it avoids recording_path(). */
uint64_t recording_path_key(const Recordings *recordings, int64_t index) {
    const Listing *listing = &recordings->listing;
    const ListedFile entry = listing_entry(listing, index);
    const char *folder = entry.member.archive   ? listing->archives.items[entry.member.archive - 1]
                         : entry.name[0] == '/' ? ""
                                                : listing->root;
    char path[2 * PATH_MAX + 1], *end = mempcpy(path, folder, strnlen(folder, PATH_MAX));
    if (end > path && end[-1] != '/')
        *end++ = '/';
    end = mempcpy(end, entry.name, (size_t)min64((int64_t)length_of_stem(entry.name), PATH_MAX));
    return XXH3_64bits(path, (size_t)(end - path));
}

uint64_t recording_name_key(const Recordings *recordings, int64_t index) {
    const char *name = path_name(recordings->listing.names[index]);
    return XXH3_64bits(name, length_of_stem(name));
}

static uint64_t hash_entry(const Listing *listing, int64_t index, uint64_t seed) {
    enum { WINDOW_BITS = 24 }; /* the start goes above a window's number */
    const char *name = listing->names[index] + listing->shared;
    return XXH3_64bits_withSeed(name, strlen(name),
                                seed + ((uint64_t)listing_entry(listing, index).start << WINDOW_BITS));
}

uint64_t recording_identity(const Recordings *recordings, int64_t index, int64_t window) {
    return hash_entry(&recordings->listing, index, (uint64_t)window);
}

/* A skipped recording counts with minus the number of its problem in place of its length. Stored fingerprints
 * have one number for two of them. */
uint64_t recordings_fingerprint(const Recordings *recordings) {
    int64_t *lengths = NEW(int64_t, recordings->count);
    for (int64_t i = 0; i < recordings->count; i++) {
        const AudioProblem problem = recording_problem(recordings, i);
        lengths[i] =
            usable_length(recordings, i) - (problem == AUDIO_UNOPENABLE ? AUDIO_READ_ERROR : problem);
    }
    uint64_t hash = XXH3_64bits(lengths, (size_t)recordings->count * sizeof *lengths);
    for (int64_t i = 0; i < recordings->count; i++) {
        /* The first channel is as the mix, since some manifests pick it of every mono file. */
        const int64_t channel = max64(recording_channel(recordings, i), 0);
        hash = hash_entry(&recordings->listing, i, hash + (uint64_t)channel);
    }
    free(lengths);
    return hash;
}
