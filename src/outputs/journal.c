#include "src/outputs/journal.h"

#include "base/activity.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

/* Before each record. */
typedef struct {
    uint64_t key, checksum;
    int64_t length;
} Heading;

static uint64_t checksum_of(uint64_t key, Record record) {
    return XXH3_64bits_withSeed(record.chars, (size_t)record.length, key);
}

/* The ranks of a killed job take a moment to end. Some file systems have no locks. */
static bool take_lock(Journal *journal, const char *path, const char *output, Error *error) {
    enum { NAPS = 100, NAP_MICROSECONDS = 50000 };
    journal->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (journal->lock < 0)
        return FAIL_ERRNO(error, errno, "cannot write %s", path);
    for (int naps = 0; naps < NAPS; naps++, activity_pulse(), usleep(NAP_MICROSECONDS))
        if (flock(journal->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return true;
    return FAIL(error, "another job is writing %s", output);
}

/* Returns the size of the whole ones. */
static int64_t index_records(Journal *journal) {
    const MappedFile *old = &journal->old;
    int64_t size = 0;
    for (Heading heading; old->size - size >= (int64_t)sizeof heading; activity_pulse()) {
        memcpy(&heading, old->bytes + size, sizeof heading);
        const int64_t start = size + (int64_t)sizeof heading;
        const Record record = {(const char *)old->bytes + start, heading.length};
        if (record.length < 0 || record.length > old->size - start ||
            checksum_of(heading.key, record) != heading.checksum)
            break;
        *key_index_entry(&journal->by_key, heading.key) = (int32_t)journal->count;
        APPEND(journal, record);
        size = start + record.length;
    }
    return size;
}

bool journal_open(Journal *journal, const Outputs *outputs, uint64_t job, Error *error) {
    *journal = (Journal){format_string("%s/journal-%016" PRIx64, outputs->notes, job)};
    const PathText lock = in_folder(outputs->notes, outputs->is_folder ? path_name(journal->path) : "lock");
    if (!make_folders(outputs->notes, error) || !take_lock(journal, lock.chars, outputs->path, error) ||
        (is_regular_file(journal->path) && !map_file(journal->path, &journal->old, error)))
        return false;
    journal->file = (GrowingFile){journal->path, .may_be_torn = true, .whole_size = index_records(journal)};
    release_pages(&journal->old);
    return true;
}

void journal_close(Journal *journal, bool has_finished) {
    unmap_file(&journal->old);
    if (journal->lock > 0)
        close(journal->lock);
    if (journal->path && has_finished)
        unlink(journal->path);
    free(journal->path);
    free(journal->file.unwritten.chars);
    free(journal->items);
    key_index_free(&journal->by_key);
    *journal = (Journal){0};
}

Record journal_find(const Journal *journal, uint64_t key) {
    const int32_t index = key_index_find(&journal->by_key, key);
    return index == NOT_INDEXED ? (Record){0} : journal->items[index];
}

bool journal_add(Journal *journal, uint64_t key, Record record, Error *error) {
    if (!journal->path)
        return true;
    const Heading heading = {key, checksum_of(key, record), record.length};
    text_put(&journal->file.unwritten, (const char *)&heading, sizeof heading);
    text_put(&journal->file.unwritten, record.chars, record.length);
    return growing_file_flush(&journal->file, error);
}
