/* What an unfinished job has computed: records under keys, in a file that only grows. A key is a hash of all
 * that its record depends on, so a record that is found is right. One that a crash has torn is dropped. */
#pragma once

#include "base/durable.h"
#include "base/files.h"
#include "base/key_index.h"
#include "src/outputs/outputs.h"

typedef struct {
    const char *chars; /* not aligned; NULL if there is no such record */
    int64_t length;
} Record;

/* Zero is a journal that keeps nothing. */
typedef struct {
    char *path;
    int lock; /* a descriptor */
    GrowingFile file;
    MappedFile old;
    Record *items; /* in `old` */
    int64_t count, capacity;
    KeyIndex by_key;
} Journal;

/* Each `job` has its own, so a trial does not cost a long job its work. Only one process may have it open, or
 * any of one output file. Close it either way. */
bool journal_open(Journal *journal, const Outputs *outputs, uint64_t job, Error *error);

/* That of a finished job is removed. */
void journal_close(Journal *journal, bool has_finished);

/* Among those that were there at the opening. */
Record journal_find(const Journal *journal, uint64_t key);

bool journal_add(Journal *journal, uint64_t key, Record record, Error *error);
