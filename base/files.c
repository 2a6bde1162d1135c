#include "base/files.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/numbers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

char *path_join(const char *folder, const char *name) {
    if (name[0] == '/' || !folder[0])
        return copy_string(name);
    return format_string("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
}

PathText in_folder(const char *folder, const char *name) {
    PathText path;
    char *joined = path_join(folder, name);
    snprintf(path.chars, sizeof path.chars, "%s", joined);
    free(joined);
    return path;
}

PathText module_path(const char *name) {
    char *program = realpath("/proc/self/exe", NULL), *folder = path_parent(program ? program : ".");
    const PathText path =
        in_folder(folder_has(folder, name) ? folder : in_folder(folder, W2V_MODULE_DIR).chars, name);
    free(program);
    free(folder);
    return path;
}

char *path_absolute(const char *path) {
    char *current = getcwd(NULL, 0);
    char *joined = path_join(current ? current : "", path);
    Text clean = {0};
    char *rest;
    for (const char *part = strtok_r(joined, "/", &rest); part; part = strtok_r(NULL, "/", &rest))
        if (strcmp(part, ".") != 0)
            text_append(&clean, "/%s", part);
    free(joined);
    free(current);
    return clean.chars ? clean.chars : copy_string("/");
}

char *path_with_suffix(const char *path, const char *suffix) {
    const char *name = path_name(path);
    if (strlen(name) + strlen(suffix) <= NAME_MAX)
        return format_string("%s%s", path, suffix);
    const Phrase end = phrase("~%016" PRIx64 "%s", (uint64_t)XXH3_64bits(name, strlen(name)), suffix);
    const char *cut = name + NAME_MAX - strlen(end.chars);
    while (cut > name && (*cut & 0xc0) == 0x80)
        cut--;
    return format_string("%.*s%s", (int)(cut - path), path, end.chars);
}

char *path_parent(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? format_string("%.*s", (int)max64(slash - path, 1), path) : copy_string(".");
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot + 1, extension) == 0;
}

bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool is_regular_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool is_same_file(const char *path, const char *other) {
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool folder_has(const char *folder, const char *name) {
    char *path = path_join(folder, name);
    const bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

bool make_folders(const char *path, Error *error) {
    char *prefix = format_string("%s/", path);
    bool ok = true;
    for (char *slash = strchr(prefix + 1, '/'); slash && ok; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        const int cause = mkdir(prefix, 0777) == 0 ? 0 : errno;
        if (cause && !is_folder(prefix))
            ok = cause == EEXIST ? FAIL(error, "cannot create the folder %s: a file has that name", prefix)
                                 : FAIL_ERRNO(error, cause, "cannot create the folder %s", prefix);
        *slash = '/';
    }
    free(prefix);
    return ok;
}

bool make_folders_for(const char *file, Error *error) {
    char *folder = path_parent(file);
    const bool ok = make_folders(folder, error);
    free(folder);
    return ok;
}

bool list_folder(const char *path, StringList *names, Error *error) {
    *names = (StringList){0};
    DIR *folder = opendir(path);
    if (!folder)
        return FAIL_ERRNO(error, errno, "cannot list %s", path);
    for (const struct dirent *entry; errno = 0, (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            string_list_take(names, copy_string(entry->d_name));
    const int cause = errno;
    closedir(folder);
    if (cause) {
        string_list_free(names);
        return FAIL_ERRNO(error, cause, "cannot list %s", path);
    }
    string_list_sort(names);
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    activity_pulse();
    return remove(path);
}

bool remove_tree(const char *path, Error *error) {
    if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) != 0 && errno != ENOENT)
        return FAIL_ERRNO(error, errno, "cannot remove %s", path);
    return true;
}

bool hash_file(const char *path, uint64_t *hash, Error *error) {
    enum { CHUNK = 1 << 18 };
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return FAIL_ERRNO(error, errno, "cannot read %s", path);
    char *chunk = NEW(char, CHUNK);
    XXH3_state_t *state = XXH3_createState();
    REQUIRE(state);
    XXH3_64bits_reset(state);
    for (size_t got = CHUNK; got == CHUNK; XXH3_64bits_update(state, chunk, got)) {
        activity_pulse();
        got = fread(chunk, 1, CHUNK, stream);
    }
    const bool ok = !ferror(stream) || FAIL_ERRNO(error, errno, "cannot read %s", path);
    *hash = XXH3_64bits_digest(state);
    XXH3_freeState(state);
    free(chunk);
    fclose(stream);
    return ok;
}

bool map_file(const char *path, MappedFile *file, Error *error) {
    *file = (MappedFile){0};
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO would block */
    if (descriptor < 0)
        return FAIL_ERRNO(error, errno, "cannot read %s", path);
    struct stat status;
    bool ok = true;
    if (fstat(descriptor, &status) != 0) {
        ok = FAIL_ERRNO(error, errno, "cannot read %s", path);
    } else if (!S_ISREG(status.st_mode)) {
        ok = FAIL(error, "cannot read %s: not a regular file", path);
    } else if (status.st_size > 0) {
        void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (bytes == MAP_FAILED)
            ok = FAIL_ERRNO(error, errno, "cannot read %s", path);
        else
            *file = (MappedFile){bytes, status.st_size};
    }
    close(descriptor);
    return ok;
}

void release_pages(const MappedFile *file) {
    if (file->bytes)
        madvise((void *)(uintptr_t)file->bytes, (size_t)file->size, MADV_DONTNEED);
}

void unmap_file(MappedFile *file) {
    if (file->bytes)
        munmap((void *)(uintptr_t)file->bytes, (size_t)file->size);
    *file = (MappedFile){0};
}
