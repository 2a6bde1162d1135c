/* The recordings of one source, with their true lengths: audio files, members of archives, or segments of
 * either. Positions are samples at 16 kHz. Outside data/, they change only through the functions here. */
#pragma once

#include "data/audio/audio.h"
#include "data/recordings/witnesses.h"
#include "data/sources/listing.h"

#include <stdatomic.h>
#include <stddef.h>

typedef enum {
    RECORDING_IN_USE,
    RECORDING_LEFT_OUT, /* it is sound, but the command has no use for it */
    RECORDING_SKIPPED,  /* for a problem with its audio */
} RecordingState;

typedef struct {
    uint8_t state;   /* a RecordingState */
    uint8_t problem; /* an AudioProblem; AUDIO_OK unless it is skipped */
} RecordingStatus;

/* What shows that files have gone or changed. Reading keeps it up to date, from any thread. */
typedef struct {
    Witnesses witnesses;
    _Atomic uint32_t *signatures; /* each recording's when it was indexed, or else when it was first read */
    atomic_bool *is_lost;         /* the last read of it was waited for in vain */
    struct timespec indexed_at;
    atomic_bool has_told_of_writing;
} Watch;

typedef struct {
    Listing listing; /* names, starts and labels; the lengths that it claimed are gone */
    int64_t count;
    int64_t *lengths; /* 0 where the file could not be measured */
    RecordingStatus *status;
    Watch *watch;
} Recordings;

/* Takes the listing over, with its lengths as they stand and every entry in use. */
Recordings recordings_create(Listing listing);
void recordings_free(Recordings *recordings);

void skip_recording(Recordings *recordings, int64_t index, AudioProblem problem);
void skip_short_recordings(Recordings *recordings, int64_t min_samples);
void leave_out_recording(Recordings *recordings, int64_t index);

static inline bool is_in_use(const Recordings *recordings, int64_t index) {
    return recordings->status[index].state == RECORDING_IN_USE;
}

static inline AudioProblem recording_problem(const Recordings *recordings, int64_t index) {
    return (AudioProblem)recordings->status[index].problem;
}

static inline int64_t usable_length(const Recordings *recordings, int64_t index) {
    return is_in_use(recordings, index) ? recordings->lengths[index] : 0;
}

/* Of those in use. */
int64_t usable_count(const Recordings *recordings);
int64_t usable_samples(const Recordings *recordings);

/* Whether any recording starts inside its file. */
static inline bool has_segments(const Recordings *recordings) {
    return recordings->listing.starts != NULL;
}

/* The same, or its source may end them early. */
static inline bool lists_segments(const Recordings *recordings) {
    return has_segments(recordings) || recordings->listing.lengths_cut;
}

static inline int64_t recording_start(const Recordings *recordings, int64_t index) {
    return listing_entry(&recordings->listing, index).start;
}

/* The index of the channel that sets it apart from others of its file, or −1. */
static inline int recording_channel(const Recordings *recordings, int64_t index) {
    return listing_entry(&recordings->listing, index).channel - 1;
}

static inline int channel_to_read(const Listing *listing, ListedFile entry) {
    return entry.channel ? entry.channel : listing->usual_channel;
}

/* An entry's audio, at the path that file_of() gave. */
static inline AudioFile audio_file_of(const Listing *listing, ListedFile entry, const char *path,
                                      Sighting *seen) {
    return (AudioFile){path, entry.member.offset, entry.member.size, seen, channel_to_read(listing, entry)};
}

/* Its whole path, for messages: that of a member is ARCHIVE:NAME. */
Phrase recording_path(const Recordings *recordings, int64_t index);

/* The same with its channel, if it has one; and with that and its start, if there are segments. */
Phrase recording_track(const Recordings *recordings, int64_t index);
Phrase recording_place(const Recordings *recordings, int64_t index);

/* What follows its path in output: "#CHANNEL" if it has one, and "@SECONDS" if there are segments. */
Label recording_suffix(const Recordings *recordings, int64_t index);

/* For a cache of what was found in some of its samples. It changes with the file, and is 0 if that is away.
 */
uint64_t recording_cache_key(const Recordings *recordings, int64_t index, int64_t first, int64_t count);

/* audio_read(), with `first` counted from the recording's start. It waits for storage that is away, and
 * refuses a file that is not the one indexed. */
AudioProblem recording_read(const Recordings *recordings, int64_t index, int64_t first, int64_t count,
                            float *samples);

/* What tells its file from all others, wherever that lies and whatever it is called. */
typedef struct {
    uint64_t hash;      /* of its size, and of 64 KiB from all over it; 0 if it cannot be read now */
    uint32_t signature; /* as in a Sighting, which is cheaper and less sure */
} FileDigest;

FileDigest recording_digest(const Recordings *recordings, int64_t index);

/* 0 if the file has not been opened, as when a manifest's lengths are trusted. */
static inline uint32_t recording_signature(const Recordings *recordings, int64_t index) {
    return recordings->watch->signatures[index];
}

/* Hashes of its file's whole path, and of the last part of that. They leave out the extension, which a
 * conversion changes. */
uint64_t recording_path_key(const Recordings *recordings, int64_t index);
uint64_t recording_name_key(const Recordings *recordings, int64_t index);

/* A hash of its name below the folder that all share, and of where it starts: the same wherever the corpus
 * lies, and in whatever kind of source. Channels may hold the same speech, so they share it, and are held out
 * together. */
uint64_t recording_identity(const Recordings *recordings, int64_t index, int64_t window);

/* A hash of all names and lengths, likewise. Checkpoints hold it, so its value must not change. */
uint64_t recordings_fingerprint(const Recordings *recordings);
