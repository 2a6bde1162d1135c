#include "base/durable.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/files.h"
#include "base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A slow disk shows progress only between calls, so none is given much to do. */
enum { BYTES_A_WRITE = 1 << 20, BYTES_A_SYNC = 256 << 20 };

/* A write may be short: on a filling disk, or after a signal. Returns an errno or 0. */
static int write_all(int descriptor, const char *bytes, int64_t size) {
    while (size > 0) {
        const ssize_t written = write(descriptor, bytes, (size_t)min64(size, BYTES_A_WRITE));
        activity_pulse();
        if (written < 0 && errno != EINTR)
            return errno;
        if (written > 0) {
            bytes += written;
            size -= written;
        }
    }
    return 0;
}

/* Before any byte is written. Some file systems have no permissions, and only members may set a group. */
static void pass_permissions_on(const char *path, int descriptor) {
    struct stat old;
    if (stat(path, &old) != 0 || !S_ISREG(old.st_mode))
        return;
    if (fchown(descriptor, old.st_uid, old.st_gid) != 0)
        (void)!fchown(descriptor, (uid_t)-1, old.st_gid);
    fchmod(descriptor, old.st_mode & ACCESSPERMS);
}

FileWriter writer_open(const char *path) {
    FileWriter writer = {.path = copy_string(path), .partial_path = path_with_suffix(path, PARTIAL_SUFFIX)};
    unlink(writer.partial_path); /* one that a crash has left may be read-only */
    writer.descriptor = open(writer.partial_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    writer.failure = writer.descriptor < 0 ? errno : 0;
    if (!writer.failure)
        pass_permissions_on(path, writer.descriptor);
    return writer;
}

static void sync_written(FileWriter *writer) {
    if (!writer->failure && !writer->skips_sync && fsync(writer->descriptor) != 0)
        writer->failure = errno;
    writer->unsynced = 0;
    activity_pulse();
}

void writer_put(FileWriter *writer, const void *bytes, int64_t size) {
    for (int64_t done = 0, part; !writer->failure && done < size; done += part) {
        part = min64(size - done, BYTES_A_SYNC - writer->unsynced);
        writer->failure = write_all(writer->descriptor, (const char *)bytes + done, part);
        writer->unsynced += part;
        if (writer->unsynced == BYTES_A_SYNC)
            sync_written(writer);
    }
}

void writer_seek(FileWriter *writer, int64_t offset) {
    if (!writer->failure && lseek(writer->descriptor, offset, SEEK_SET) < 0)
        writer->failure = errno;
}

bool writer_close(FileWriter *writer, Error *error) {
    if (writer->descriptor >= 0) {
        sync_written(writer);
        if (close(writer->descriptor) != 0 && !writer->failure)
            writer->failure = errno;
        writer->descriptor = -1;
    }
    return !writer->failure || FAIL_ERRNO(error, writer->failure, "cannot write %s", writer->path);
}

static bool rename_path(const char *from, const char *to, Error *error) {
    return rename(from, to) == 0 || FAIL_ERRNO(error, errno, "cannot rename %s to %s", from, to);
}

bool writer_commit(FileWriter *writer, Error *error) {
    const bool ok = writer_close(writer, error) && (writer->skips_sync ? rename_path : rename_durably)(
                                                       writer->partial_path, writer->path, error);
    if (!ok)
        unlink(writer->partial_path);
    free(writer->path);
    free(writer->partial_path);
    return ok;
}

void writer_abandon(FileWriter *writer) {
    Error ignored;
    writer->failure = ECANCELED;
    writer_commit(writer, &ignored);
}

bool write_text_file(const char *path, const char *text, Error *error) {
    FileWriter writer = writer_open(path);
    writer_put(&writer, text, (int64_t)strlen(text));
    return writer_commit(&writer, error);
}

bool rename_durably(const char *from, const char *to, Error *error) {
    if (!rename_path(from, to, error))
        return false;
    activity_pulse();
    char *parent = path_parent(to);
    const int folder = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = true;
    if (folder < 0 || (fsync(folder) != 0 && errno != EINVAL)) /* some file systems cannot sync a folder */
        ok = FAIL_ERRNO(error, errno, "cannot sync %s", parent);
    if (folder >= 0)
        close(folder);
    free(parent);
    activity_pulse();
    return ok;
}

bool replace_link(const char *link, const char *target, Error *error) {
    char *partial = format_string("%s" PARTIAL_SUFFIX, link);
    unlink(partial);
    const bool ok = symlink(target, partial) == 0
                        ? rename_durably(partial, link, error)
                        : FAIL_ERRNO(error, errno, "cannot create the link %s", link);
    free(partial);
    return ok;
}

/* Returns an errno or 0. */
static int append_after_whole_part(GrowingFile *file, int descriptor) {
    const off_t size = lseek(descriptor, 0, SEEK_END);
    if (size < 0)
        return errno;
    if (!file->may_be_torn || size <= file->whole_size)
        file->whole_size = size;
    else if (ftruncate(descriptor, file->whole_size) != 0)
        return errno;
    file->may_be_torn = true;
    return write_all(descriptor, file->unwritten.chars, file->unwritten.length);
}

bool growing_file_flush(GrowingFile *file, Error *error) {
    if (file->unwritten.length == 0)
        return true;
    const int descriptor = open(file->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    int cause = descriptor < 0 ? errno : append_after_whole_part(file, descriptor);
    if (descriptor >= 0 && close(descriptor) != 0 && !cause)
        cause = errno;
    if (!cause)
        file->unwritten.length = 0;
    if (!cause || (file->may_be_torn && truncate(file->path, file->whole_size) == 0))
        file->may_be_torn = false;
    return !cause || FAIL_ERRNO(error, cause, "cannot write %s", file->path);
}
