/* A run's folder. Only the leader opens it. */
#pragma once

#include "src/settings/settings.h"

/* The settings of the latest job. They take the second name if the first is the user's own file. */
#define CONFIG_FILE "config.ini"
#define OWN_CONFIG_FILE "config.w2v.ini"

typedef struct {
    const char *dir;
    char *config, *metrics, *checkpoints, *skipped, *finished, *tuning, *lock_file; /* paths */
    int lock; /* a descriptor, or −1 */
} RunFolder;

/* The paths, on every rank. `dir` must outlast it. */
RunFolder run_folder_at(const char *dir);
void run_folder_close(RunFolder *folder);

/* Of the run that a checkpoint lies in, if it does. The caller frees it. */
char *tuning_beside(const char *checkpoint);

/* Creates it, and keeps other jobs out for as long as this process lives. */
bool run_folder_claim(RunFolder *folder, Error *error);

/* Whether a job has claimed it and is still alive. */
bool run_folder_is_in_use(const RunFolder *folder);

/* Writes the settings in force. Unless the job resumes from this folder, the metrics and settings that it
 * finds there go to earlier-N/. */
bool run_folder_begin(RunFolder *folder, const Settings *settings, bool is_resumed, Error *error);

bool mark_finished(const RunFolder *folder, Error *error);
bool mark_unfinished(const RunFolder *folder, Error *error);

/* As far as can be told without writing. */
bool run_folder_could_be_claimed(const RunFolder *folder, Error *error);
