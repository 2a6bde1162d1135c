#include "src/store/model_folder.h"

#include "model/files/transformers_config.h"
#include "model/files/vocabulary_files.h"
#include "src/store/kept_checkpoints.h"

#include <stdlib.h>
#include <string.h>

/* Some transformers folders also have a checkpoints/, but no run has a config.json. */
bool is_run_folder(const char *path) {
    return folder_has(path, "checkpoints") && !folder_has(path, MODEL_CONFIG_FILE);
}

/* Pretraining's loss says little of a model's use, so only a recogniser is judged by its validation. */
static char *checkpoint_of_run(const char *run, RunMeaning meaning) {
    const PathText checkpoints = in_folder(run, "checkpoints");
    const int64_t last = last_checkpoint(checkpoints.chars);
    if (last == NO_CHECKPOINT)
        return path_join(checkpoints.chars, LAST_SHORTCUT);
    const bool means_best =
        meaning == AS_MODEL && folder_has(checkpoint_path(checkpoints.chars, last).chars, VOCABULARY_FILE);
    const int64_t best = means_best ? best_checkpoint(checkpoints.chars).update : NO_CHECKPOINT;
    return copy_string(checkpoint_path(checkpoints.chars, best == NO_CHECKPOINT ? last : best).chars);
}

char *resolve_checkpoint(const char *path, RunMeaning meaning) {
    if (is_run_folder(path))
        return checkpoint_of_run(path, meaning);
    Phrase bare = phrase("%s", path);
    for (size_t end = strlen(bare.chars); end > 1 && bare.chars[end - 1] == '/'; end--)
        bare.chars[end - 1] = '\0';
    char *checkpoints = path_parent(bare.chars);
    const int64_t update = follow_shortcut(checkpoints, path_name(bare.chars));
    char *folder = update == NO_CHECKPOINT ? NULL : copy_string(checkpoint_path(checkpoints, update).chars);
    free(checkpoints);
    return folder;
}

bool find_model_folder(const char *path, RunMeaning meaning, char **folder, Error *error) {
    *folder = resolve_checkpoint(path, meaning);
    if (!*folder)
        *folder = copy_string(path);
    if (is_folder(*folder))
        return true;
    free(*folder);
    *folder = NULL;
    return is_run_folder(path) ? FAIL(error, "the run %s has no checkpoint yet", path)
                               : FAIL(error, "%s is not a folder; expected a run or a checkpoint", path);
}
