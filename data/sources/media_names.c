#include "data/sources/media_names.h"

#include "base/files.h"
#include "base/numbers.h"

#include <ctype.h>
#include <string.h>

static const char *const READABLE[] = {
    "3g2",  "3ga", "3gp",  "3gpp", "aac",  "ac3",  "adts", "aif", "aifc", "aiff", "amr",  "asf",
    "au",   "avi", "awb",  "bwf",  "caf",  "eac3", "f4a",  "f4v", "flac", "flv",  "m2a",  "m2ts",
    "m4a",  "m4b", "m4r",  "m4v",  "mka",  "mkv",  "mov",  "mp2", "mp3",  "mp4",  "mpeg", "mpg",
    "mpga", "mts", "nist", "oga",  "ogg",  "ogv",  "opus", "qt",  "rf64", "snd",  "sph",  "spx",
    "ts",   "vob", "w64",  "wav",  "wave", "weba", "webm", "wma", "wmv",  "wv",   "wv1",  "wv2"};

/* Of those. */
static const char *const VIDEO[] = {"3g2",  "3gp", "3gpp", "asf", "avi", "f4v",  "flv",
                                    "m2ts", "m4v", "mkv",  "mov", "mp4", "mpeg", "mpg",
                                    "mts",  "ogv", "qt",   "ts",  "vob", "webm", "wmv"};

static const char *const FOREIGN[] = {"aa",    "aax",  "alaw", "ape",  "dsf",  "ds2", "dss",  "dts",
                                      "dv",    "g722", "g729", "gsm",  "m4p",  "mpc", "mxf",  "pcm",
                                      "qcp",   "ra",   "raw",  "rm",   "rmvb", "shn", "silk", "sln",
                                      "sln16", "tak",  "tta",  "ulaw", "voc",  "vox"};

static bool has_one_of(const char *name, const char *const *extensions, int64_t count) {
    const char *dot = strrchr(name, '.');
    const int first = dot ? tolower((unsigned char)dot[1]) : 0;
    for (int64_t i = 0; i < count; i++)
        if (extensions[i][0] == first && has_extension(dot, extensions[i]))
            return true;
    return false;
}

bool has_audio_extension(const char *name) {
    return has_one_of(name, READABLE, COUNT_OF(READABLE));
}

bool has_video_extension(const char *name) {
    return has_one_of(name, VIDEO, COUNT_OF(VIDEO));
}

bool has_foreign_audio_extension(const char *name) {
    return has_one_of(name, FOREIGN, COUNT_OF(FOREIGN));
}
