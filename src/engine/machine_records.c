#include "src/engine/machine_records.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/files.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

/* As the XDG Base Directory Specification has it. */
static char *cache_folder(void) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    return cache && *cache == '/' ? path_join(cache, "w2v")
           : home && *home        ? path_join(home, ".cache/w2v")
                                  : NULL;
}

/* A holder that has been suspended must not stop this job for good. */
static int take_lock(const char *path) {
    enum { TRIES = 3000, PAUSE_MICROSECONDS = 100000 };
    const int descriptor = open(phrase("%s.lock", path).chars, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    for (int try = 0;
         descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && try < TRIES;
         try++) {
        if (try == 0)
            log_note("waiting for another job that is examining this GPU: %s", path);
        activity_pulse();
        usleep(PAUSE_MICROSECONDS);
    }
    return descriptor;
}

MachineRecord record_open(const char *kind, const char *about) {
    MachineRecord record = {.lock = -1};
    char *folder = cache_folder();
    Error ignored; /* what cannot be read is found out again, and saving says what cannot be written */
    if (folder) {
        record.path = format_string("%s/%s-%016" PRIx64 ".json", folder, kind,
                                    (uint64_t)XXH3_64bits(about, strlen(about)));
        make_folders(folder, &ignored);
        record.lock = take_lock(record.path);
        json_read_object(record.path, &record.content, &ignored);
    }
    if (!record.content)
        record.content = json_pack("{s:o}", "about", json_text(about));
    free(folder);
    return record;
}

void record_close(MachineRecord *record) {
    if (record->lock >= 0)
        close(record->lock);
    json_decref(record->content);
    free(record->path);
    *record = (MachineRecord){.lock = -1};
}

void record_save(const MachineRecord *record) {
    Error error;
    error_set(&error, "HOME is not set");
    if (!record->path || !json_write_file(record->path, json_incref(record->content), &error))
        log_warning("the next job must examine this GPU again: %s. XDG_CACHE_HOME can name another folder",
                    error.message);
}
