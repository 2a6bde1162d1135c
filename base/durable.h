/* Writes that survive a crash: a reader sees the old version or the whole new one, never a part. */
#pragma once

#include "base/text.h"

#include <stdint.h>

/* What an unfinished file or folder has after its name. */
#define PARTIAL_SUFFIX ".partial"

/* Writes beside the destination and moves the result there in writer_commit(), with the permissions of the
 * file that it replaces. The first failure is remembered and reported by the commit, so the calls before it
 * need no checks. */
typedef struct {
    char *path, *partial_path;
    int descriptor;
    int failure;      /* an errno, or 0 */
    int64_t unsynced; /* bytes */
    bool skips_sync;  /* for one of many files, which can be made again after a power cut */
} FileWriter;

FileWriter writer_open(const char *path);
void writer_put(FileWriter *writer, const void *bytes, int64_t size);
void writer_seek(FileWriter *writer, int64_t offset); /* where the next bytes go */
bool writer_close(FileWriter *writer, Error *error);  /* optional: the partial file is then whole */
bool writer_commit(FileWriter *writer, Error *error); /* releases the writer either way */
void writer_abandon(FileWriter *writer); /* and so does this, leaving the destination as it was */

bool write_text_file(const char *path, const char *text, Error *error);

/* Renames a file or folder, and syncs the folder that now holds it. */
bool rename_durably(const char *from, const char *to, Error *error);

/* Makes or redirects a symbolic link in one step. */
bool replace_link(const char *link, const char *target, Error *error);

/* A file of lines that only grows. Start from {path}, add lines to `unwritten`, and free that when done. */
typedef struct {
    const char *path;
    Text unwritten;
    bool may_be_torn; /* past whole_size */
    int64_t whole_size;
} GrowingFile;

/* Appends all that is unwritten, or else nothing: what a full disk has taken of it is cut off again. */
bool growing_file_flush(GrowingFile *file, Error *error);
