#include "src/settings/changes.h"

#include "base/log.h"
#include "src/settings/definitions.h"

#include <stdlib.h>
#include <string.h>

/* An order that is left to the program follows the checkpoint, which keeps what was chosen. */
static bool has_changed(const Setting *setting, const char *old, const char *new) {
    return strcmp(old, new) != 0 &&
           !(setting->flags & ORDERS_CLIPS && (strcmp(old, "auto") == 0 || strcmp(new, "auto") == 0));
}

/* "name (before -> now)" for each changed setting that has one of the flags, or with none for all. NULL if
 * there is no such setting. */
static char *list_changes(const Settings *before, const Settings *now, unsigned flags) {
    Text changes = {0};
    for (const Setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++) {
        char *old = format_value(setting, before), *new = format_value(setting, now);
        if ((!flags || setting->flags & flags) && has_changed(setting, old, new))
            text_append(&changes, "%s%s (%s -> %s)", changes.length ? ", " : "", setting->name,
                        *old ? old : "empty", *new ? new : "empty");
        free(old);
        free(new);
    }
    return changes.chars;
}

bool settings_allow_resume(const Settings *before, const Settings *now, Error *error) {
    char *refused = list_changes(before, now, FIXED);
    const bool is_allowed = !refused;
    if (refused)
        error_set(
            error,
            "these settings cannot change on resume: %s. Change them back, or start a new run in another "
            "run.dir (run.init loads the weights there)",
            refused);
    free(refused);
    return is_allowed;
}

void note_changed_settings(const Settings *before, const Settings *now) {
    char *changes = list_changes(before, now, 0);
    if (changes)
        log_note("changed since the checkpoint: %s", changes);
    free(changes);
}

static bool has_changes(const Settings *before, const Settings *now, unsigned flags) {
    char *changes = list_changes(before, now, flags);
    const bool found = changes != NULL;
    free(changes);
    return found;
}

bool settings_reorder_clips(const Settings *before, const Settings *now) {
    return has_changes(before, now, ORDERS_CLIPS | SELECTS_AUDIO);
}

bool settings_select_other_audio(const Settings *before, const Settings *now) {
    return has_changes(before, now, SELECTS_AUDIO);
}
