#include "src/outputs/growing_output.h"

#include "base/log.h"
#include "base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

bool growing_output_open(GrowingOutput *output, const char *path, bool overwrite, Error *error) {
    *output = (GrowingOutput){output_file(path, overwrite), .content = XXH3_createState()};
    output->file.path = output->outputs.path;
    REQUIRE(output->content);
    XXH3_64bits_reset(output->content);
    return prepare_output_file(&output->outputs, error);
}

void growing_output_close(GrowingOutput *output) {
    outputs_free(&output->outputs);
    free(output->file.unwritten.chars);
    XXH3_freeState(output->content);
    *output = (GrowingOutput){0};
}

static void take_bytes(GrowingOutput *output, int64_t size) {
    XXH3_64bits_update(output->content, output->file.unwritten.chars, (size_t)size);
    output->size += size;
}

static bool add_own_receipt(GrowingOutput *output, uint64_t recipe, Error *error) {
    const Receipt receipt = {
        .content = XXH3_64bits_digest(output->content), .recipe = recipe, .size = output->size};
    return add_receipt(&output->outputs, output->file.path, receipt, recipe != STILL_GROWING, error);
}

/* What the file has in the place of the new lines, and a byte more. The caller frees it. */
static bool read_old_bytes(const GrowingOutput *output, Text *old, Error *error) {
    const int64_t wanted = output->file.unwritten.length + 1;
    *old = (Text){NEW(char, wanted)};
    const int descriptor = open(output->file.path, O_RDONLY | O_CLOEXEC);
    old->length = descriptor >= 0   ? pread(descriptor, old->chars, (size_t)wanted, output->size)
                  : errno == ENOENT ? 0
                                    : -1;
    const bool ok = old->length >= 0 || FAIL_ERRNO(error, errno, "cannot read %s", output->file.path);
    if (descriptor >= 0)
        close(descriptor);
    return ok;
}

/* Drops what follows the lines so far. A torn line is nobody's work. */
static bool take_file_over(GrowingOutput *output, bool has_rest, bool is_torn, Error *error) {
    const char *path = output->file.path;
    if (has_rest && !is_torn) {
        if (!check_replaceable(&output->outputs, path, error))
            return false;
        log_note("%s is not the result of this model, these options and this data, so it is written anew",
                 path);
    }
    output->is_own = true;
    return add_own_receipt(output, STILL_GROWING, error) &&
           (!has_rest || truncate(path, output->size) == 0 ||
            FAIL_ERRNO(error, errno, "cannot write %s", path));
}

/* Takes those of the new lines that the file has already. A kill may have left the start of the next one, and
 * a power cut may have left zeros. */
static bool compare_lines(GrowingOutput *output, bool is_last, Error *error) {
    Text *lines = &output->file.unwritten, old;
    bool ok = read_old_bytes(output, &old, error);
    int64_t equal = 0, whole = 0;
    while (ok && equal < min64(old.length, lines->length) && old.chars[equal] == lines->chars[equal])
        whole = lines->chars[equal++] == '\n' ? equal : whole;
    if (whole > 0) {
        take_bytes(output, whole);
        lines->length -= whole;
        memmove(lines->chars, lines->chars + whole, (size_t)lines->length);
    }
    if (ok && (lines->length > 0 || is_last))
        ok = take_file_over(output, old.length > whole, equal == old.length || !old.chars[equal], error);
    free(old.chars);
    return ok;
}

/* Someone may save the file from an editor while the job runs. */
static bool check_is_as_left(const GrowingOutput *output, Error *error) {
    struct stat status;
    const int64_t size = stat(output->file.path, &status) == 0 ? status.st_size : 0;
    return size == output->size ||
           FAIL(error, "%s has been changed while the job was writing it", output->file.path);
}

static bool put_lines(GrowingOutput *output, bool is_last, Error *error) {
    if (!output->is_own && !compare_lines(output, is_last, error))
        return false;
    if (output->file.unwritten.length == 0)
        return true;
    if (!check_is_as_left(output, error))
        return false;
    take_bytes(output, output->file.unwritten.length);
    return add_own_receipt(output, STILL_GROWING, error) && growing_file_flush(&output->file, error);
}

bool growing_output_flush(GrowingOutput *output, Error *error) {
    return put_lines(output, false, error);
}

static bool sync_file(const char *path, Error *error) {
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    const bool ok =
        (descriptor >= 0 && fsync(descriptor) == 0) || FAIL_ERRNO(error, errno, "cannot write %s", path);
    if (descriptor >= 0)
        close(descriptor);
    return ok;
}

bool growing_output_finish(GrowingOutput *output, uint64_t recipe, Error *error) {
    return put_lines(output, true, error) && check_is_as_left(output, error) &&
           sync_file(output->file.path, error) && add_own_receipt(output, recipe, error);
}
