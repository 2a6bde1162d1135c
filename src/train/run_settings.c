#include "src/train/run_settings.h"

#include "base/log.h"
#include "src/store/checkpoint.h"
#include "src/store/checkpoint_names.h"
#include "src/store/run_folder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A path within the run's old folder moves with it, or a copy would write into the original. */
static bool move_path(Settings *settings, const char *name, const char *path, const char *from,
                      const char *to, Error *error) {
    const size_t length = strlen(from);
    if (!starts_with(path, from) || (path[length] && path[length] != '/'))
        return true;
    return settings_set(settings, name, phrase("%s%s", to, path + length).chars, error);
}

static bool has_reached(const RunFolder *folder, int64_t update) {
    Updates saved;
    Error ignored; /* the search for a checkpoint will meet it again */
    const bool found = list_checkpoints(folder->checkpoints, "", &saved, &ignored) && saved.count > 0 &&
                       saved.items[0] >= update;
    free(saved.items);
    return found;
}

/* A run.stop_after that has been reached belonged to the job that ended there. */
static bool load_from_folder(Settings *settings, const RunFolder *folder, Error *error) {
    RunSettings *run = &settings->run;
    if (!is_regular_file(folder->config))
        return FAIL(error, "%s is a folder, but not that of a run: it has no config.ini. %s", folder->dir,
                    folder_has(folder->dir, STATE_FILE)
                        ? "To continue a checkpoint, give a config and run.resume_from"
                        : "Give a config first, and audio as data.train");
    if (!settings_load(settings, folder->config, NULL, 0, error) ||
        !move_path(settings, "run.trace", run->trace, run->dir, folder->dir, error) ||
        !move_path(settings, "data.index_cache", settings->data.index_cache, run->dir, folder->dir, error))
        return false;
    if (has_reached(folder, run->stop_after))
        run->stop_after = 0;
    set_giver(settings, KEEP_SETTING, GIVEN_BY_OVERRIDE); /* a change to that file is meant */
    settings->are_of_run_folder = true;
    return settings_set(settings, "run.dir", folder->dir, error);
}

bool load_run_settings(Settings *settings, const char *config_or_run, char *const *overrides,
                       int override_count, Error *error) {
    if (!is_folder(config_or_run))
        return settings_load(settings, config_or_run, overrides, override_count, error);
    char *path = path_absolute(config_or_run);
    RunFolder folder = run_folder_at(path);
    bool ok = load_from_folder(settings, &folder, error);
    if (ok && !(settings_override_all(settings, overrides, override_count, error) &&
                settings_check(settings, error)))
        ok = FAIL_IN(error, "%s with the command line", folder.config);
    run_folder_close(&folder);
    free(path);
    return ok;
}

static void warn_of_unread_config(const char *run) {
    struct stat users, own;
    const PathText config = in_folder(run, CONFIG_FILE);
    if (stat(config.chars, &users) == 0 && stat(in_folder(run, OWN_CONFIG_FILE).chars, &own) == 0 &&
        (users.st_mtime != own.st_mtime ? users.st_mtime > own.st_mtime
                                        : users.st_mtim.tv_nsec > own.st_mtim.tv_nsec))
        log_warning("the run goes on with the settings in its " OWN_CONFIG_FILE
                    ". To apply the changes in your own config, give that: w2v-train %s",
                    config.chars);
}

void warn_of_stray_config(const Settings *settings, const char *config_or_run) {
    warn_of_unread_config(config_or_run);
    char *parent = path_parent(config_or_run);
    RunFolder folder = run_folder_at(parent);
    if (is_same_file(folder.config, config_or_run) && is_folder(folder.checkpoints) &&
        giver_of(settings, "run.dir") == GIVEN_IN_CONFIG && !is_same_file(parent, settings->run.dir))
        log_warning("%s names another run.dir, %s. To resume the folder that contains it, give that folder: "
                    "w2v-train %s",
                    config_or_run, settings->run.dir, parent);
    run_folder_close(&folder);
    free(parent);
}

bool require_corpus(const Settings *settings, Error *error) {
    return settings->data.train[0] ||
           FAIL(error, "data.train is not set; give it a folder of audio or a manifest");
}

/* A value counts as left off if it now comes from a weaker place than it did: the default in place of the
 * config, or the config in place of the command line. */
void keep_kept_checkpoints(Settings *settings, const Settings *before) {
    const int64_t now = settings->run.keep_checkpoints, then = before->run.keep_checkpoints;
    const Giver giver_then = giver_of(before, KEEP_SETTING);
    if (now == 0 || (then != 0 && then <= now) || giver_of(settings, KEEP_SETTING) >= giver_then)
        return;
    log_note(KEEP_SETTING " stays %" PRId64
                          ", as in the checkpoint, so that no kept checkpoint is deleted. To keep "
                          "fewer, give " KEEP_SETTING "=%" PRId64 " on the command line",
             then, now);
    settings->run.keep_checkpoints = then;
    set_giver(settings, KEEP_SETTING, giver_then);
}
