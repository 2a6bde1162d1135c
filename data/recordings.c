#include "data/recordings.h"

#include "base/alloc.h"
#include "base/files.h"
#include "data/audio.h"
#include "data/folder_scan.h"
#include "data/manifest.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static bool list_names(const char *source, Recordings *recordings, Error *error) {
    if (is_folder(source)) {
        recordings->root = copy_string(source);
        return scan_folder(source, &recordings->names, error) &&
               (recordings->names.count > 0 ||
                FAIL(error, "%s holds no audio files (.wav, .flac, .ogg, .opus, .mp3, .sph and the like)",
                     source));
    }
    if (has_audio_extension(source) && is_regular_file(source)) {
        recordings->root = path_parent(source);
        string_list_take(&recordings->names, copy_string(path_name(source)));
        return true;
    }
    return read_manifest(source, &recordings->root, &recordings->names, error) &&
           (recordings->names.count > 0 || FAIL(error, "%s lists no audio files", source));
}

bool recordings_list(const char *source, Recordings *recordings, Error *error) {
    *recordings = (Recordings){0};
    if (!list_names(source, recordings, error)) {
        recordings_free(recordings);
        return false;
    }
    string_list_sort(&recordings->names);
    recordings->lengths = NEW(int64_t, recordings->names.count);
    return true;
}

void recordings_free(Recordings *recordings) {
    free(recordings->root);
    string_list_free(&recordings->names);
    free(recordings->lengths);
    *recordings = (Recordings){0};
}

void recordings_measure(Recordings *recordings, int64_t part, int64_t parts) {
#pragma omp parallel for schedule(dynamic, 16)
    for (int64_t i = part; i < recordings->names.count; i += parts) {
        char *path = recording_path(recordings, i);
        int64_t samples = 0;
        const AudioProblem problem = audio_length(path, &samples);
        recordings->lengths[i] = problem ? -(int64_t)problem : samples;
        free(path);
    }
}

char *recording_path(const Recordings *recordings, int64_t index) {
    return path_join(recordings->root, recordings->names.items[index]);
}

uint64_t recordings_fingerprint(const Recordings *recordings) {
    uint64_t hash = XXH3_64bits(recordings->lengths, (size_t)recordings->names.count * sizeof(int64_t));
    for (int64_t i = 0; i < recordings->names.count; i++)
        hash = XXH3_64bits_withSeed(recordings->names.items[i], strlen(recordings->names.items[i]), hash);
    return hash;
}
