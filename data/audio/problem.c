#include "data/audio/problem.h"

#include "base/outage.h"

#include <errno.h>

static const struct {
    const char *name, *advice;
} PROBLEMS[AUDIO_PROBLEM_COUNT] = {
    [AUDIO_OK] = {"usable"},
    [AUDIO_MISSING] = {"no such file"},
    [AUDIO_FORBIDDEN] = {"permission denied"},
    [AUDIO_NOT_A_FILE] = {"not a regular file"},
    [AUDIO_READ_ERROR] = {"read error"},
    [AUDIO_EMPTY] = {"empty file"},
    [AUDIO_UNRECOGNISED] = {"not audio"},
    [AUDIO_UNSUPPORTED] = {"unsupported format", "; convert it with `ffmpeg -i FILE OUT.flac`"},
    [AUDIO_SHORTEN] = {"SPHERE with shorten compression", "; convert it with `sph2pipe -f wav FILE OUT.wav`"},
    [AUDIO_NEEDS_FFMPEG] = {"needs the FFmpeg module",
                            "; install that, or convert the file with `ffmpeg -i FILE OUT.flac`"},
    [AUDIO_BAD_HEADER] = {"truncated or damaged header"},
    [AUDIO_PAST_LIMITS] = {"rate or channels past the limits", "; they are 1 to 768 kHz and 64 channels"},
    [AUDIO_NO_SAMPLES] = {"no samples"},
    [AUDIO_TRUNCATED] = {"truncated or corrupt"},
    [AUDIO_SHORTER] = {"shorter than it is listed"},
    [AUDIO_NOT_FINITE] = {"non-finite samples"},
    [AUDIO_OUT_OF_RANGE] = {"samples far outside -1..1",
                            "; floats on an integer scale need dividing by 32768"},
    [AUDIO_TOO_SHORT] = {"too short"},
    [AUDIO_SILENT] = {"silent"},
    [AUDIO_UNOPENABLE] = {"cannot be opened"},
    [AUDIO_CHANGED] = {"changed since it was indexed", "; the next start reads it as it is then"},
    [AUDIO_OUTAGE] = {"its storage is away"},
    [AUDIO_TOO_LONG] = {"too long", "; `w2v-eval align` cuts it and its transcript into clips"},
    [AUDIO_NO_TRANSCRIPT] = {"empty transcript"},
    [AUDIO_UNALIGNABLE] = {"transcript too long for its audio"},
    [AUDIO_UNKNOWN_CHARACTER] = {"character outside the vocabulary"},
    [AUDIO_FORMAT_CHANGES] = {"sample rate changes in mid-stream",
                              "; convert it with `ffmpeg -i FILE OUT.flac`"},
    [AUDIO_JOINED] = {"several FLAC streams in one file", "; join the originals with `sox A B OUT.flac`"},
    [AUDIO_NO_TRACK] = {"no audio track"},
    [AUDIO_NO_CHANNEL] = {"no such channel", "; they count from 0"},
    [AUDIO_DAMAGED] = {"damaged"},
    [AUDIO_PAST_HOURS] = {"longer than the limit of 1,000 hours", "; if it is not, its header is damaged"},
};

AudioProblem problem_of_errno(int cause) {
    switch (cause) {
    case 0:
        return AUDIO_OK;
    case ENOENT:
    case ENOTDIR:
        return AUDIO_MISSING;
    case EACCES:
        return AUDIO_FORBIDDEN;
    default:
        return is_read_error(cause) ? AUDIO_READ_ERROR : AUDIO_UNOPENABLE;
    }
}

const char *problem_name(AudioProblem problem) {
    return PROBLEMS[problem].name;
}

const char *problem_advice(AudioProblem problem) {
    return PROBLEMS[problem].advice ? PROBLEMS[problem].advice : "";
}
