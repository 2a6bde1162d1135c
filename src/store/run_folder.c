#include "src/store/run_folder.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/durable.h"
#include "base/files.h"
#include "base/log.h"
#include "base/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define TUNING_FILE "tuning.json"

#define METRICS_FILE "metrics.jsonl"

RunFolder run_folder_at(const char *dir) {
    return (RunFolder){.dir = dir,
                       .config =
                           path_join(dir, folder_has(dir, OWN_CONFIG_FILE) ? OWN_CONFIG_FILE : CONFIG_FILE),
                       .metrics = path_join(dir, METRICS_FILE),
                       .checkpoints = path_join(dir, "checkpoints"),
                       .skipped = path_join(dir, "skipped.tsv"),
                       .finished = path_join(dir, "FINISHED"),
                       .tuning = path_join(dir, TUNING_FILE),
                       .lock_file = path_join(dir, ".lock"),
                       .lock = -1};
}

void run_folder_close(RunFolder *folder) {
    if (folder->lock >= 0) {
        (void)!ftruncate(folder->lock, 0); /* the holder's name; one that stays does no harm */
        close(folder->lock);
    }
    free(folder->lock_file);
    free(folder->config);
    free(folder->metrics);
    free(folder->checkpoints);
    free(folder->skipped);
    free(folder->finished);
    free(folder->tuning);
    *folder = (RunFolder){.lock = -1};
}

char *tuning_beside(const char *checkpoint) {
    char *checkpoints = path_parent(checkpoint), *run = path_parent(checkpoints),
         *path = path_join(run, TUNING_FILE);
    free(checkpoints);
    free(run);
    return path;
}

/* The ranks of a killed launcher live on for a second or two, so a restart waits. Returns an errno. */
static int take_lock(int descriptor) {
    enum { TRIES = 40, PAUSE_MICROSECONDS = 100000 };
    for (int try = 1; flock(descriptor, LOCK_EX | LOCK_NB) != 0; try++) {
        if (errno != EWOULDBLOCK || try == TRIES)
            return errno;
        activity_pulse();
        usleep(PAUSE_MICROSECONDS);
    }
    return 0;
}

/* For the message of a job that finds the folder taken, so a failure here is no reason to stop. */
static void sign_lock(int descriptor) {
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    const char *job = getenv("SLURM_JOB_ID");
    if (ftruncate(descriptor, 0) == 0 && dprintf(descriptor, "process %d on %s%s%s", (int)getpid(), host,
                                                 job ? ", in Slurm job " : "", job ? job : "") > 0)
        fsync(descriptor);
}

static bool give_way(RunFolder *folder, Error *error) {
    char holder[512] = "";
    const bool is_signed = pread(folder->lock, holder, sizeof holder - 1, 0) > 0;
    close(folder->lock);
    folder->lock = -1;
    return FAIL(error, "another job is using the run folder %s%s%s", folder->dir, is_signed ? ": " : "",
                holder);
}

bool run_folder_claim(RunFolder *folder, Error *error) {
    if (!make_folders(folder->checkpoints, error))
        return FAIL_IN(error, "run.dir");
    folder->lock = open(folder->lock_file, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (folder->lock < 0 || access(folder->checkpoints, W_OK) != 0)
        return FAIL_ERRNO(error, errno, "run.dir: cannot write in %s", folder->dir);
    const int cause = take_lock(folder->lock);
    if (cause == EWOULDBLOCK)
        return give_way(folder, error);
    sign_lock(folder->lock);
    if (cause)
        log_warning("cannot lock %s (%s); take care that no other job uses this folder", folder->lock_file,
                    strerror(cause));
    return true;
}

bool run_folder_is_in_use(const RunFolder *folder) {
    const int descriptor = open(folder->lock_file, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    const bool in_use = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(descriptor);
    return in_use;
}

static bool has_comment(const char *line) {
    line += strspn(line, " \t");
    return *line == ';' || *line == '#' || (!strchr(line, '"') && (strstr(line, " ;") || strstr(line, " #")));
}

/* A run lists all settings and nothing else. Its values may have been edited, which is how to change them. */
static bool was_written_by_run(const RunFolder *folder) {
    enum { MOST_BYTES = 1 << 20, FEWEST_SETTINGS = 64 };
    char *text;
    Error ignored;
    bool is_plain =
        read_text_file(folder->config, MOST_BYTES, &text, &ignored) && is_regular_file(folder->metrics);
    int64_t settings = 0;
    for (char *rest = text, *line; is_plain && (line = next_line(&rest));) {
        is_plain = !has_comment(line);
        settings += strchr(line, '=') != NULL;
    }
    free(text);
    return is_plain && settings >= FEWEST_SETTINGS;
}

static bool keep_earlier_run(const RunFolder *folder, bool has_own_config, Error *error) {
    struct stat metrics;
    if (stat(folder->metrics, &metrics) != 0 || metrics.st_size == 0)
        return true;
    PathText earlier;
    int number = 0;
    do
        earlier = in_folder(folder->dir, phrase("earlier-%d", ++number).chars);
    while (access(earlier.chars, F_OK) == 0);
    log_note(
        "no checkpoint is left of the run that was here, so this one starts anew; the metrics of that one "
        "are kept in %s",
        earlier.chars);
    return make_folders(earlier.chars, error) &&
           (!has_own_config ||
            rename_durably(folder->config, in_folder(earlier.chars, CONFIG_FILE).chars, error)) &&
           rename_durably(folder->metrics, in_folder(earlier.chars, METRICS_FILE).chars, error);
}

bool run_folder_begin(RunFolder *folder, const Settings *settings, bool is_resumed, Error *error) {
    const bool has_config = is_regular_file(folder->config),
               is_own =
                   has_config && (folder_has(folder->dir, OWN_CONFIG_FILE) || was_written_by_run(folder));
    if (!is_resumed && !keep_earlier_run(folder, is_own, error))
        return false;
    if (has_config && !is_own) {
        free(folder->config);
        folder->config = path_join(folder->dir, OWN_CONFIG_FILE);
    }
    char *config = settings_text(settings);
    const bool ok = write_text_file(folder->config, config, error);
    free(config);
    return ok;
}

bool mark_finished(const RunFolder *folder, Error *error) {
    return write_text_file(folder->finished, "", error);
}

bool mark_unfinished(const RunFolder *folder, Error *error) {
    return remove_tree(folder->finished, error);
}

static bool is_dangling_link(const char *missing) {
    struct stat status;
    return lstat(missing, &status) == 0;
}

/* Of it, or else the nearest folder above it that exists. Returns an errno. */
static int why_unwritable(const char *folder) {
    char *nearest = copy_string(folder);
    while (access(nearest, F_OK) != 0 && errno == ENOENT && !is_dangling_link(nearest)) {
        char *parent = path_parent(nearest);
        free(nearest);
        nearest = parent;
    }
    const int cause = access(nearest, W_OK) != 0 ? errno : is_folder(nearest) ? 0 : ENOTDIR;
    free(nearest);
    return cause;
}

bool run_folder_could_be_claimed(const RunFolder *folder, Error *error) {
    const char *const written[] = {folder->dir, folder->checkpoints};
    for (int64_t i = 0; i < COUNT_OF(written); i++) {
        const int cause = why_unwritable(written[i]);
        if (cause)
            return FAIL_ERRNO(error, cause, "run.dir: cannot write in %s", folder->dir);
    }
    return !run_folder_is_in_use(folder) ||
           FAIL(error, "another job is using the run folder %s", folder->dir);
}
