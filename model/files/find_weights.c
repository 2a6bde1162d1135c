#include "model/files/find_weights.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/numbers.h"
#include "base/text_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_REFERENCE_BYTES = 1 << 20 };

/* In transformers' order of preference. */
static const char *const WEIGHT_FILES[] = {WEIGHTS_FILE, WEIGHTS_FILE ".index.json", "pytorch_model.bin",
                                           "pytorch_model.bin.index.json"};

static bool find_main_snapshot(const char *cache, const char *snapshots, PathText *folder, Error *error) {
    const PathText path = in_folder(cache, "refs/main");
    char *text;
    if (!read_text_file(path.chars, MAX_REFERENCE_BYTES, &text, error))
        return false;
    const char *revision = trim(text);
    const bool is_name = *revision && !strpbrk(revision, "/.");
    *folder = in_folder(snapshots, revision);
    free(text);
    return is_name || FAIL(error, "%s does not name a snapshot", path.chars);
}

/* models--OWNER--NAME/snapshots/REVISION, where refs/main holds the revision unless one was asked for. */
static bool find_snapshot(const char *cache, PathText *folder, Error *error) {
    const PathText snapshots = in_folder(cache, "snapshots");
    if (folder_has(cache, "refs/main"))
        return find_main_snapshot(cache, snapshots.chars, folder, error);
    StringList names;
    bool ok = list_folder(snapshots.chars, &names, error);
    if (ok && names.count != 1)
        ok = FAIL(error, "%s does not hold just one snapshot; name one", snapshots.chars);
    if (ok)
        *folder = in_folder(snapshots.chars, names.items[0]);
    string_list_free(&names);
    return ok;
}

static bool find_in_folder(const char *folder, char **weights, Error *error) {
    struct stat status;
    for (int64_t i = 0; i < COUNT_OF(WEIGHT_FILES); i++)
        if (lstat(in_folder(folder, WEIGHT_FILES[i]).chars, &status) == 0) {
            *weights = path_join(folder, WEIGHT_FILES[i]);
            return stat(*weights, &status) == 0 ||
                   FAIL(error, "%s is a broken link; copy a cached model with its blobs", *weights);
        }
    return FAIL(error,
                "%s holds no " WEIGHTS_FILE ", pytorch_model.bin or index of shards, and is not a run; for a "
                "checkpoint of fairseq, name the file",
                folder);
}

bool find_weights(const char *path, char **weights, Error *error) {
    *weights = NULL;
    struct stat status;
    if (lstat(path, &status) != 0)
        return FAIL(error, "%s does not exist; a model is a folder or a file here, so download it first",
                    path);
    if (!is_folder(path)) {
        *weights = copy_string(path);
        return true;
    }
    if (!folder_has(path, "snapshots") || folder_has(path, "config.json"))
        return find_in_folder(path, weights, error);
    PathText snapshot;
    return find_snapshot(path, &snapshot, error) && find_in_folder(snapshot.chars, weights, error);
}
