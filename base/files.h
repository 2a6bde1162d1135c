/* Paths, folders and mapped files. Returned strings are the caller's to free. Errors name the path. */
#pragma once

#include "base/text.h"

#include <limits.h>

/* Where w2v-eval keeps its notes on what it has written. */
#define NOTES_FOLDER ".w2v"

/* `name` itself if it is absolute. */
char *path_join(const char *folder, const char *name);

/* The same by value, for use as an argument: in_folder(a, b).chars. What does not fit is too long to open
 * anyway. */
typedef struct {
    char chars[2 * PATH_MAX];
} PathText;

PathText in_folder(const char *folder, const char *name);

/* Where an optional module lies: beside the program in a build folder, or else in the library folder of an
 * installation. An absolute name stands. */
PathText module_path(const char *name);

/* Relative to the current folder, without "./" or a trailing slash. Links stay, and it need not exist. */
char *path_absolute(const char *path);

/* If the file's name would be too long, its end gives way to a hash of it. */
char *path_with_suffix(const char *path, const char *suffix);

char *path_parent(const char *path);
const char *path_name(const char *path);
bool has_extension(const char *path, const char *extension); /* without its dot, in any case */

bool is_folder(const char *path);
bool is_regular_file(const char *path);
bool is_same_file(const char *path, const char *other); /* or folder, by any links */
bool folder_has(const char *folder, const char *name);

bool make_folders(const char *path, Error *error);
bool make_folders_for(const char *file, Error *error); /* those above it */

/* The entries' names, sorted, without "." and "..". */
bool list_folder(const char *path, StringList *names, Error *error);

/* Succeeds if the path is already gone. Does not follow links. */
bool remove_tree(const char *path, Error *error);

/* XXH3, 64 bits, of the file's content. */
bool hash_file(const char *path, uint64_t *hash, Error *error);

/* A regular file, mapped read-only. */
typedef struct {
    const uint8_t *bytes;
    int64_t size;
} MappedFile;

bool map_file(const char *path, MappedFile *file, Error *error);
void unmap_file(MappedFile *file);

/* What has been read no longer counts as this process's memory. It can still be read again. */
void release_pages(const MappedFile *file);
