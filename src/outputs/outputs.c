#include "src/outputs/outputs.h"

#include "base/files.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define NANOSECONDS_A_SECOND INT64_C(1000000000)

enum { WRITE_BACK_SECONDS = 120 }; /* by when the system has surely put a file on the disk */

static Outputs outputs_at(const char *path, char *notes, bool is_folder, bool overwrite) {
    return (Outputs){copy_string(path), notes, is_folder, overwrite,
                     receipts_read(in_folder(notes, "receipts").chars)};
}

Outputs output_file(const char *path, bool overwrite) {
    const char *name = path_name(path);
    return outputs_at(path, format_string("%.*s" NOTES_FOLDER "/%s", (int)(name - path), path, name), false,
                      overwrite);
}

Outputs output_folder(const char *path, bool overwrite) {
    return outputs_at(path, path_join(path, NOTES_FOLDER "/.folder"), true, overwrite);
}

void outputs_free(Outputs *outputs) {
    free(outputs->path);
    free(outputs->notes);
    receipts_free(&outputs->receipts);
    *outputs = (Outputs){0};
}

/* The same wherever the outputs are moved. */
static uint64_t name_key(const Outputs *outputs, const char *path) {
    path += strlen(outputs->path);
    path += strspn(path, "/");
    return XXH3_64bits(path, strlen(path));
}

const Receipt *receipt_for(const Outputs *outputs, const char *path) {
    return latest_receipt(&outputs->receipts, name_key(outputs, path));
}

bool add_receipt(Outputs *outputs, const char *path, Receipt receipt, bool replaces_all, Error *error) {
    receipt.name = name_key(outputs, path);
    return receipts_add(&outputs->receipts, receipt, replaces_all, error) ||
           FAIL_ERRNO(error, error->cause, "cannot write %s", path);
}

static int64_t time_of(const struct stat *status) {
    return status->st_mtim.tv_sec * NANOSECONDS_A_SECOND + status->st_mtim.tv_nsec;
}

static bool matches(const Receipt *receipt, const char *path, const struct stat *status) {
    uint64_t content;
    Error ignored;
    return receipt && receipt->size == status->st_size && hash_file(path, &content, &ignored) &&
           content == receipt->content;
}

static bool refuse_replacing(const char *path, Error *error) {
    error_set(error, "%s exists already, and is not as w2v-eval wrote it; --overwrite replaces it", path);
    error->cause = EEXIST;
    return false;
}

/* A receipt comes before its content, so after a kill the file may be that of the one before. */
bool check_replaceable(const Outputs *outputs, const char *path, Error *error) {
    struct stat status;
    if (outputs->overwrite || stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return true;
    const Receipt *latest = receipt_for(outputs, path);
    return matches(latest, path, &status) ||
           matches(earlier_receipt(&outputs->receipts, latest), path, &status) ||
           refuse_replacing(path, error);
}

bool prepare_output_file(const Outputs *outputs, Error *error) {
    const char *path = outputs->path;
    if (!*path_name(path) || strcmp(path, "-") == 0 || (access(path, F_OK) == 0 && !is_regular_file(path)))
        return FAIL(error, "%s is not a file; name one to write", path);
    char *folder = path_parent(path);
    const bool ok = make_folders(folder, error) &&
                    (access(folder, W_OK) == 0 || FAIL_ERRNO(error, errno, "cannot write %s", path));
    free(folder);
    const Receipt *receipt = receipt_for(outputs, path);
    return ok && ((receipt && receipt->recipe == STILL_GROWING) || check_replaceable(outputs, path, error));
}

/* Reading terabytes again would take as long as making them. So only those files are read that have been
 * touched since, or that a power cut may have caught. */
bool is_up_to_date(const Outputs *outputs, const char *path, uint64_t recipe) {
    const Receipt *receipt = receipt_for(outputs, path);
    struct stat status;
    if (!receipt || receipt->recipe != recipe || stat(path, &status) != 0)
        return false;
    const bool is_settled =
        time_of(&status) == receipt->time &&
        receipt->time < outputs->receipts.newest_time - WRITE_BACK_SECONDS * NANOSECONDS_A_SECOND;
    return is_settled ? status.st_size == receipt->size : matches(receipt, path, &status);
}

FileWriter output_open(const Outputs *outputs, const char *path) {
    Error ignored; /* the file then fails too, and says why */
    make_folders_for(path, &ignored);
    FileWriter writer = writer_open(path);
    writer.skips_sync = outputs->is_folder;
    return writer;
}

static bool describe_partial(FileWriter *writer, Receipt *receipt, Error *error) {
    struct stat status;
    if (!writer_close(writer, error) || !hash_file(writer->partial_path, &receipt->content, error))
        return false;
    if (stat(writer->partial_path, &status) != 0)
        return FAIL_ERRNO(error, errno, "cannot write %s", writer->path);
    receipt->size = status.st_size;
    receipt->time = time_of(&status);
    return true;
}

bool output_commit(Outputs *outputs, FileWriter *writer, uint64_t recipe, Error *error) {
    const char *path = writer->path;
    Receipt receipt = {.recipe = recipe};
    struct stat old;
    bool ok = describe_partial(writer, &receipt, error);
    const bool is_same = ok && stat(path, &old) == 0 && matches(&receipt, path, &old);
    receipt.time = is_same ? time_of(&old) : receipt.time;
    ok = ok && (is_same || check_replaceable(outputs, path, error)) &&
         add_receipt(outputs, path, receipt, false, error);
    if (ok && !is_same)
        return writer_commit(writer, error);
    writer_abandon(writer);
    return ok;
}

bool write_output_text(Outputs *outputs, const char *path, const char *text, Error *error) {
    FileWriter writer = output_open(outputs, path);
    writer_put(&writer, text, (int64_t)strlen(text));
    return output_commit(outputs, &writer, NO_RECIPE, error);
}

bool concerns_one_file(const Error *error) {
    return !is_storage_failure(error->cause) && error->cause != EFBIG && error->cause != EROFS;
}

bool fail_for_unwritten(const Outputs *outputs, int64_t count, Error *error) {
    return FAIL(error, "%s file%s of %s could not be written; see the warnings above",
                with_commas(count).chars, plural(count), outputs->path);
}
