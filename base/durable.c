#include "base/durable.h"

#include "base/alloc.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A write may be short: on a filling disk, after a signal, and always past 2 GiB. Returns an errno or 0. */
static int write_all(int descriptor, const char *bytes, int64_t size) {
    while (size > 0) {
        const ssize_t written = write(descriptor, bytes, (size_t)size);
        if (written < 0 && errno != EINTR)
            return errno;
        if (written > 0) {
            bytes += written;
            size -= written;
        }
    }
    return 0;
}

FileWriter writer_open(const char *path) {
    FileWriter writer = {.path = copy_string(path), .partial_path = format_string("%s" PARTIAL_SUFFIX, path)};
    writer.descriptor = open(writer.partial_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    writer.failure = writer.descriptor < 0 ? errno : 0;
    return writer;
}

void writer_put(FileWriter *writer, const void *bytes, int64_t size) {
    if (!writer->failure)
        writer->failure = write_all(writer->descriptor, bytes, size);
}

bool writer_commit(FileWriter *writer, Error *error) {
    if (!writer->failure && fsync(writer->descriptor) != 0)
        writer->failure = errno;
    if (writer->descriptor >= 0 && close(writer->descriptor) != 0 && !writer->failure)
        writer->failure = errno;
    const bool ok = writer->failure
                        ? FAIL(error, "cannot write %s: %s", writer->path, strerror(writer->failure))
                        : rename_durably(writer->partial_path, writer->path, error);
    if (!ok)
        unlink(writer->partial_path);
    free(writer->path);
    free(writer->partial_path);
    return ok;
}

bool write_text_file(const char *path, const char *text, Error *error) {
    FileWriter writer = writer_open(path);
    writer_put(&writer, text, (int64_t)strlen(text));
    return writer_commit(&writer, error);
}

bool rename_durably(const char *from, const char *to, Error *error) {
    if (rename(from, to) != 0)
        return FAIL(error, "cannot rename %s to %s: %s", from, to, strerror(errno));
    char *parent = path_parent(to);
    const int folder = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = true;
    if (folder < 0 || (fsync(folder) != 0 && errno != EINVAL)) /* some file systems cannot sync a folder */
        ok = FAIL(error, "cannot sync %s: %s", parent, strerror(errno));
    if (folder >= 0)
        close(folder);
    free(parent);
    return ok;
}

bool replace_link(const char *link, const char *target, Error *error) {
    char *partial = format_string("%s" PARTIAL_SUFFIX, link);
    unlink(partial);
    const bool ok = symlink(target, partial) == 0
                        ? rename_durably(partial, link, error)
                        : FAIL(error, "cannot create the link %s: %s", link, strerror(errno));
    free(partial);
    return ok;
}

bool append_text(const char *path, const char *text, Error *error) {
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    int cause = descriptor < 0 ? errno : write_all(descriptor, text, (int64_t)strlen(text));
    if (descriptor >= 0 && close(descriptor) != 0 && !cause)
        cause = errno;
    return cause ? FAIL(error, "cannot write %s: %s", path, strerror(cause)) : true;
}
