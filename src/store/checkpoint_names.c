#include "src/store/checkpoint_names.h"

#include "base/alloc.h"
#include "base/durable.h"
#include "base/text_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static Label name_of(int64_t update, const char *suffix) {
    Label name;
    snprintf(name.chars, sizeof name.chars, "%06" PRId64 "%s", update, suffix);
    return name;
}

/* NO_CHECKPOINT for a user's own file. */
static int64_t update_named(const char *name, const char *suffix) {
    const int64_t update = strtoll(name, NULL, 10);
    return update >= 0 && strcmp(name, name_of(update, suffix).chars) == 0 ? update : NO_CHECKPOINT;
}

PathText checkpoint_path(const char *checkpoints, int64_t update) {
    return in_folder(checkpoints, name_of(update, "").chars);
}

static int newest_first(const void *a, const void *b) {
    const int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left < right) - (left > right);
}

bool list_checkpoints(const char *checkpoints, const char *suffix, Updates *updates, Error *error) {
    StringList names;
    const bool ok = list_folder(checkpoints, &names, error);
    *updates = (Updates){NEW(int64_t, names.count), 0};
    for (int64_t i = 0; i < names.count; i++) {
        const int64_t update = update_named(names.items[i], suffix);
        if (update != NO_CHECKPOINT)
            updates->items[updates->count++] = update;
    }
    qsort(updates->items, (size_t)updates->count, sizeof(int64_t), newest_first);
    string_list_free(&names);
    return ok;
}

/* scp and cp -L turn a link into a folder. */
static bool set_copy_aside(const char *path, Error *error) {
    struct stat status;
    return lstat(path, &status) != 0 || !S_ISDIR(status.st_mode) ||
           rename_durably(path, phrase("%s.copy", path).chars, error);
}

bool set_shortcut(const char *checkpoints, const char *name, int64_t update, Error *error) {
    const PathText path = in_folder(checkpoints, name);
    if (!set_copy_aside(path.chars, error))
        return false;
    if (update == NO_CHECKPOINT)
        return unlink(path.chars) == 0 || errno == ENOENT ||
               FAIL_ERRNO(error, errno, "cannot remove %s", path.chars);
    return replace_link(path.chars, name_of(update, "").chars, error) ||
           (!is_storage_failure(error->cause) &&
            write_text_file(path.chars, name_of(update, "\n").chars, error));
}

int64_t follow_shortcut(const char *checkpoints, const char *name) {
    if (strcmp(name, LAST_SHORTCUT) != 0 && strcmp(name, BEST_SHORTCUT) != 0)
        return NO_CHECKPOINT;
    const PathText path = in_folder(checkpoints, name);
    Label target = {""};
    if (readlink(path.chars, target.chars, sizeof target.chars - 1) > 0)
        return update_named(target.chars, "");
    char *text;
    Error ignored;
    if (!is_regular_file(path.chars) || !read_text_file(path.chars, sizeof target.chars, &text, &ignored))
        return NO_CHECKPOINT;
    const int64_t update = update_named(text, "\n");
    free(text);
    return update;
}

int64_t last_checkpoint(const char *checkpoints) {
    int64_t last = follow_shortcut(checkpoints, LAST_SHORTCUT);
    if (last == NO_CHECKPOINT || !is_folder(checkpoint_path(checkpoints, last).chars)) {
        Updates updates;
        Error ignored;
        list_checkpoints(checkpoints, "", &updates, &ignored);
        last = updates.count > 0 ? updates.items[0] : NO_CHECKPOINT;
        free(updates.items);
    }
    return last;
}
