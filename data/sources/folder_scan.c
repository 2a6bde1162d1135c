#include "data/sources/folder_scan.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/files.h"
#include "base/json.h"
#include "base/log.h"
#include "base/numbers.h"
#include "base/outage.h"
#include "base/patient_files.h"
#include "data/audio/problem.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool is_transcript_file(const char *name) {
    const char *suffix = strstr(name, ".trans.txt");
    return suffix && strcmp(suffix, ".trans.txt") == 0 && name[0] != '.';
}

/* ---- One folder ---- */

typedef enum { ENTRY_FILE, ENTRY_FOLDER, ENTRY_BROKEN_LINK, ENTRY_KINDS } EntryKind;

typedef struct {
    StringList names[ENTRY_KINDS]; /* each sorted */
    struct stat status;            /* of the folder itself */
} Entries;

static void entries_free(Entries *entries) {
    for (int kind = 0; kind < ENTRY_KINDS; kind++)
        string_list_free(&entries->names[kind]);
}

/* Only a link, or an entry of a file system that gives no types, costs a stat. */
static EntryKind kind_of(const char *folder, const struct dirent *entry) {
    if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR ? ENTRY_FOLDER : ENTRY_FILE;
    struct stat status;
    activity_pulse();
    if (patient_stat(in_folder(folder, entry->d_name).chars, &status) != 0)
        return ENTRY_BROKEN_LINK;
    return S_ISDIR(status.st_mode) ? ENTRY_FOLDER : ENTRY_FILE;
}

/* macOS keeps a file's attributes in one whose name starts with "._". */
static bool is_passed_over(const char *name) {
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || starts_with(name, "._");
}

/* All of them or none. Returns an errno or 0. */
static int read_entries(const char *path, Entries *entries) {
    *entries = (Entries){0};
    DIR *folder = opendir(path);
    if (!folder)
        return errno;
    if (fstat(dirfd(folder), &entries->status) == 0)
        for (const struct dirent *entry; activity_pulse(), errno = 0, (entry = readdir(folder));)
            if (!is_passed_over(entry->d_name))
                string_list_take(&entries->names[kind_of(path, entry)], copy_string(entry->d_name));
    const int cause = errno;
    closedir(folder);
    if (cause)
        entries_free(entries);
    for (int kind = 0; kind < ENTRY_KINDS; kind++)
        string_list_sort(&entries->names[kind]);
    return cause;
}

/* A folder that was there a moment ago has been removed if its parent lists other things, and not it. A mount
 * that has vanished leaves that parent missing, or empty. */
static bool has_been_removed(const char *path) {
    char *parent = path_parent(path);
    StringList names;
    Error ignored;
    bool removed = list_folder(parent, &names, &ignored) && names.count > 0;
    for (int64_t i = 0; i < names.count; i++)
        removed = removed && strcmp(names.items[i], path_name(path)) != 0;
    string_list_free(&names);
    free(parent);
    return removed;
}

static int read_entries_patiently(const char *path, Entries *entries) {
    Wait wait = {0};
    int cause;
    for (bool again = true; again;) {
        cause = read_entries(path, entries);
        const AudioProblem problem = problem_of_errno(cause);
        again = (problem == AUDIO_READ_ERROR || (problem == AUDIO_MISSING && !has_been_removed(path))) &&
                wait_for_storage(&wait, path, cause);
    }
    wait_end(&wait);
    return cause;
}

/* ---- The tree ---- */

typedef struct {
    const char *root;
    FolderFiles *files;
    StringList folders; /* below the root, in the order in which they are read */
    StringList hidden;  /* folders whose names start with a dot */
    int64_t foreign;    /* files of sound that cannot be read */
    PathText first_foreign;
    json_t *visited; /* has a key for each folder so far */
} Scan;

static bool is_new_folder(Scan *scan, const struct stat *status) {
    const size_t before = json_object_size(scan->visited);
    json_object_set_new(scan->visited,
                        phrase("%ju:%ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino).chars,
                        json_true());
    return json_object_size(scan->visited) > before;
}

static void take_folders(Scan *scan, const char *folder, const StringList *names) {
    for (int64_t i = 0; i < names->count; i++)
        if (strcmp(names->items[i], NOTES_FOLDER) != 0)
            string_list_take(names->items[i][0] == '.' ? &scan->hidden : &scan->folders,
                             path_join(folder, names->items[i]));
}

static void count_foreign_audio(Scan *scan, const char *folder, const char *name) {
    if (scan->foreign++ == 0)
        scan->first_foreign = in_folder(folder, name);
}

/* A broken link with the name of audio is listed, and so reported as that. Any other may have led to a
 * folder. */
static void take_files(Scan *scan, const char *folder, const Entries *entries) {
    FolderFiles *files = scan->files;
    const int64_t audio_before = files->audio.count;
    StringList transcripts = {0};
    for (EntryKind kind = 0; kind < ENTRY_KINDS; kind++)
        for (int64_t i = 0; kind != ENTRY_FOLDER && i < entries->names[kind].count; i++) {
            const char *name = entries->names[kind].items[i];
            if (has_audio_extension(name) || has_extension(name, "tar"))
                string_list_take(&files->audio, path_join(folder, name));
            else if (is_transcript_file(name))
                string_list_take(&transcripts, copy_string(name));
            else if (has_foreign_audio_extension(name))
                count_foreign_audio(scan, folder, name);
            else if (kind == ENTRY_BROKEN_LINK && name[0] != '.')
                log_warning("%s is a broken link; if it is a folder of audio, that is left out",
                            in_folder(in_folder(scan->root, folder).chars, name).chars);
            else
                string_list_take(&files->others, path_join(folder, name));
        }
    for (int64_t i = 0; files->audio.count > audio_before && i < transcripts.count; i++)
        string_list_take(&files->transcripts, path_join(folder, transcripts.items[i]));
    string_list_free(&transcripts);
}

static bool visit(Scan *scan, const char *folder, Error *error) {
    const PathText path = *folder ? in_folder(scan->root, folder) : in_folder("", scan->root);
    Entries entries;
    const int cause = read_entries_patiently(path.chars, &entries);
    if (!cause && is_new_folder(scan, &entries.status)) {
        take_folders(scan, folder, &entries.names[ENTRY_FOLDER]);
        take_files(scan, folder, &entries);
    }
    entries_free(&entries);
    if (outage_given_up(error))
        return false;
    if (cause && !*folder)
        return FAIL(error, "cannot list %s: %s", path.chars, strerror(cause));
    if (cause)
        log_warning("cannot list %s: %s; skipping that folder", path.chars, strerror(cause));
    return true;
}

bool scan_folder(const char *root, FolderFiles *files, Error *error) {
    Scan scan = {root, files, .visited = json_object()};
    string_list_take(&scan.folders, copy_string(""));
    bool ok = true;
    for (int64_t i = 0; ok && i < scan.folders.count; i++)
        ok = visit(&scan, scan.folders.items[i], error);
    if (ok && scan.hidden.count > 0)
        log_note("left out %s hidden folder%s of %s, such as %s", with_commas(scan.hidden.count).chars,
                 plural(scan.hidden.count), root, scan.hidden.items[0]);
    if (ok && scan.foreign > 0)
        log_warning("left out %s file%s of %s in formats that are not read, such as %s; `ffmpeg` or `sox` "
                    "converts most",
                    with_commas(scan.foreign).chars, plural(scan.foreign), root, scan.first_foreign.chars);
    string_list_free(&scan.folders);
    string_list_free(&scan.hidden);
    json_decref(scan.visited);
    return ok;
}
