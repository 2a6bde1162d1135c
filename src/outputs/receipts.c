#include "src/outputs/receipts.h"

#include "base/durable.h"
#include "base/files.h"
#include "base/numbers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>

/* A line is five numbers of 16 hexadecimal digits, each with a space or a line break after it. */
enum { FIELDS = 5, FIELD_BYTES = 17, LINE_BYTES = FIELDS * FIELD_BYTES };

static void remember(Receipts *receipts, Receipt receipt) {
    int32_t *latest = key_index_entry(&receipts->latest, receipt.name);
    receipt.earlier = *latest;
    *latest = (int32_t)receipts->count;
    APPEND(receipts, receipt);
    receipts->newest_time = max64(receipts->newest_time, receipt.time);
}

/* What a full disk has torn stands before the next receipt, on its line. */
static void take_line(Receipts *receipts, const char *end) {
    uint64_t fields[FIELDS];
    for (int64_t i = 0; i < FIELDS; i++)
        fields[i] = strtoull(end - LINE_BYTES + i * FIELD_BYTES, NULL, 16);
    remember(receipts, (Receipt){fields[0], fields[1], fields[2], (int64_t)fields[3], (int64_t)fields[4]});
}

Receipts receipts_read(const char *path) {
    Receipts receipts = {copy_string(path)};
    FILE *stream = fopen(path, "re");
    char *line = NULL;
    size_t room = 0;
    for (ssize_t size; stream && (size = getline(&line, &room, stream)) > 0;)
        if (size >= LINE_BYTES && line[size - 1] == '\n')
            take_line(&receipts, line + size);
    free(line);
    if (stream)
        fclose(stream);
    return receipts;
}

void receipts_free(Receipts *receipts) {
    free(receipts->path);
    free(receipts->items);
    key_index_free(&receipts->latest);
    *receipts = (Receipts){0};
}

/* NFS appends in one step only under a lock. File systems without locks do so anyway. */
static bool append_line(const char *path, const char *line, Error *error) {
    FILE *stream = fopen(path, "ae");
    if (!stream)
        return FAIL_ERRNO(error, errno, "cannot write %s", path);
    flock(fileno(stream), LOCK_EX);
    fputs(line, stream);
    return fclose(stream) == 0 || FAIL_ERRNO(error, errno, "cannot write %s", path);
}

bool receipts_add(Receipts *receipts, Receipt receipt, bool replaces_all, Error *error) {
    char line[LINE_BYTES + 1];
    snprintf(line, sizeof line,
             "%016" PRIx64 " %016" PRIx64 " %016" PRIx64 " %016" PRIx64 " %016" PRIx64 "\n", receipt.name,
             receipt.content, receipt.recipe, (uint64_t)receipt.size, (uint64_t)receipt.time);
    remember(receipts, receipt);
    return (is_regular_file(receipts->path) || make_folders_for(receipts->path, error)) &&
           (replaces_all ? write_text_file : append_line)(receipts->path, line, error);
}

static const Receipt *receipt_at(const Receipts *receipts, int32_t index) {
    return index == NOT_INDEXED ? NULL : &receipts->items[index];
}

const Receipt *latest_receipt(const Receipts *receipts, uint64_t name) {
    return receipt_at(receipts, key_index_find(&receipts->latest, name));
}

const Receipt *earlier_receipt(const Receipts *receipts, const Receipt *receipt) {
    return receipt ? receipt_at(receipts, receipt->earlier) : NULL;
}
