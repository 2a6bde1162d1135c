#include "data/audio/scan_cache.h"

#include "base/alloc.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 640 << 20 }; /* past which all is forgotten */

typedef struct {
    uint64_t identity;
    size_t size;
    char scan[];
} Entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards what follows */
static void *tree;
static size_t bytes_held;

static int compare_entries(const void *a, const void *b) {
    const uint64_t left = ((const Entry *)a)->identity, right = ((const Entry *)b)->identity;
    return (left > right) - (left < right);
}

void *recall_scan(const ByteRange *file, ScanKind kind) {
    const Entry wanted = {range_identity(file) + kind};
    pthread_mutex_lock(&lock);
    const Entry *const *found = tfind(&wanted, &tree, compare_entries);
    void *scan = found ? memcpy(allocate(1, (*found)->size), (*found)->scan, (*found)->size) : NULL;
    pthread_mutex_unlock(&lock);
    return scan;
}

void remember_scan(const ByteRange *file, ScanKind kind, const void *scan, size_t size) {
    if (file->seen.cause)
        return;
    Entry *entry = allocate(1, sizeof *entry + size);
    *entry = (Entry){range_identity(file) + kind, size};
    memcpy(entry->scan, scan, size);
    pthread_mutex_lock(&lock);
    if (bytes_held + size > MOST_BYTES) {
        tdestroy(tree, free);
        tree = NULL;
        bytes_held = 0;
    }
    Entry *const *kept = tsearch(entry, &tree, compare_entries);
    if (kept && *kept == entry)
        bytes_held += size;
    else /* another thread was first */
        free(entry);
    pthread_mutex_unlock(&lock);
}
