/* Why a piece of audio cannot be used. A number, so that ranks can exchange it and reports can count it.
 * Index caches and the fingerprint in checkpoints hold these numbers, so a new one goes last. */
#pragma once

#include <stdbool.h>

typedef enum {
    AUDIO_OK,
    AUDIO_MISSING,
    AUDIO_FORBIDDEN,
    AUDIO_NOT_A_FILE,
    AUDIO_READ_ERROR,
    AUDIO_EMPTY,
    AUDIO_UNRECOGNISED,
    AUDIO_UNSUPPORTED,
    AUDIO_SHORTEN,
    AUDIO_NEEDS_FFMPEG,
    AUDIO_BAD_HEADER,
    AUDIO_PAST_LIMITS,
    AUDIO_NO_SAMPLES,
    AUDIO_TRUNCATED,
    AUDIO_SHORTER,
    AUDIO_NOT_FINITE,
    AUDIO_OUT_OF_RANGE,
    AUDIO_TOO_SHORT,
    AUDIO_SILENT,
    AUDIO_UNOPENABLE,
    AUDIO_CHANGED,
    AUDIO_OUTAGE,   /* not this file's fault: the wait for its storage has ended without it */
    AUDIO_TOO_LONG, /* this and the next three: only of a clip with a transcript */
    AUDIO_NO_TRANSCRIPT,
    AUDIO_UNALIGNABLE,
    AUDIO_UNKNOWN_CHARACTER,
    AUDIO_FORMAT_CHANGES,
    AUDIO_JOINED,
    AUDIO_NO_TRACK,
    AUDIO_NO_CHANNEL,
    AUDIO_DAMAGED, /* of a read: it has its samples, with silence for those that are lost */
    AUDIO_PAST_HOURS,
    AUDIO_PROBLEM_COUNT
} AudioProblem;

/* Such a problem may pass with no change to the file, so it is no verdict on the audio. */
static inline bool is_transient(AudioProblem problem) {
    return problem == AUDIO_MISSING || problem == AUDIO_FORBIDDEN || problem == AUDIO_READ_ERROR ||
           problem == AUDIO_UNOPENABLE || problem == AUDIO_OUTAGE;
}

/* What an errno says of a file. AUDIO_READ_ERROR is any that says only that the storage has failed. */
AudioProblem problem_of_errno(int cause);

/* A few words, for a tally. */
const char *problem_name(AudioProblem problem);

/* What the user can do about it, with a leading "; ", or "". */
const char *problem_advice(AudioProblem problem);
