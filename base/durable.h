/* Writes that survive a crash: a reader sees the old version or the whole new one, never a part. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* What an unfinished file or folder has after its name. */
#define PARTIAL_SUFFIX ".partial"

/* Writes beside the destination and moves the result there in writer_commit(). The first failure is
 * remembered and reported by the commit, so the calls before it need no checks. */
typedef struct {
    char *path, *partial_path;
    int descriptor;
    int failure; /* an errno, or 0 */
} FileWriter;

FileWriter writer_open(const char *path);
void writer_put(FileWriter *writer, const void *bytes, int64_t size);
bool writer_commit(FileWriter *writer, Error *error); /* releases the writer either way */

bool write_text_file(const char *path, const char *text, Error *error);

/* Renames a file or folder, and syncs the folder that now holds it. */
bool rename_durably(const char *from, const char *to, Error *error);

/* Makes or redirects a symbolic link in one step. */
bool replace_link(const char *link, const char *target, Error *error);

/* Adds to the end of a file, which is created if need be. Not atomic. */
bool append_text(const char *path, const char *text, Error *error);
