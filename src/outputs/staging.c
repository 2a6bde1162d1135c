#include "src/outputs/staging.h"

#include "base/durable.h"

bool check_is_empty(const char *folder, Error *error) {
    StringList names = {0};
    bool ok = !is_folder(folder) || list_folder(folder, &names, error);
    if (ok && names.count > folder_has(folder, PARTIAL_SUFFIX))
        ok = FAIL(error, "the folder %s is not empty; --overwrite replaces what it has", folder);
    string_list_free(&names);
    return ok;
}

PathText staging_of(const char *folder) {
    return in_folder(folder, PARTIAL_SUFFIX);
}

bool staging_start(const char *folder, Error *error) {
    return make_folders(folder, error) && remove_tree(staging_of(folder).chars, error) &&
           make_folders(staging_of(folder).chars, error);
}

void staging_abandon(const char *folder) {
    Error ignored;
    remove_tree(staging_of(folder).chars, &ignored);
}

static bool move_up(const char *folder, const char *name, Error *error) {
    return rename_durably(in_folder(staging_of(folder).chars, name).chars, in_folder(folder, name).chars,
                          error);
}

bool staging_commit(const char *folder, const char *const *stale, const char *last, Error *error) {
    StringList names;
    bool ok = list_folder(staging_of(folder).chars, &names, error) &&
              remove_tree(in_folder(folder, last).chars, error);
    for (; ok && *stale; stale++)
        ok = remove_tree(in_folder(folder, *stale).chars, error);
    for (int64_t i = 0; ok && i < names.count; i++)
        ok = strcmp(names.items[i], last) == 0 || move_up(folder, names.items[i], error);
    ok = ok && move_up(folder, last, error) && remove_tree(staging_of(folder).chars, error);
    string_list_free(&names);
    return ok;
}
