/* The files of a job of transcribe or align, and its journal. They are the leader's. */
#pragma once

#include "src/eval/clip_table.h"
#include "src/eval/cue_files.h"
#include "src/jobs/listening.h"

enum { MAIN_TABLE, REJECTED_TABLE, MAX_TABLES, MAX_CUE_FILES = 2 };

/* Start from {0}, and close them in any case. */
typedef struct {
    ClipTable tables[MAX_TABLES]; /* some may not be open */
    CueFiles cue_files[MAX_CUE_FILES];
    int64_t cue_file_count;
    Journal journal;
    bool has_finished;
} Destinations;

/* Those of --out and --srt. It changes no file. */
bool destinations_open(Destinations *destinations, const char *figure, Corpus *corpus, const Request *request,
                       Error *error);
void destinations_close(Destinations *destinations);

/* A slip must not cost the input, even with --overwrite. The path may be NULL. */
bool check_is_no_input(const char *path, const Corpus *corpus, Error *error);

typedef enum { JOB_FAILED, JOB_DONE, JOB_NOT_NEEDED } JobOutcome;

/* Collective. Runs the job with their journal, and finishes the files. `form` is a hash of all else that the
 * tables depend on. If they are up to date for it, and it is not 0, there is nothing to run. */
JobOutcome listen_into(Destinations *destinations, Tasks *tasks, Listening *listening, uint64_t form,
                       Error *error);

/* After each recording. */
bool destinations_pass(Destinations *destinations, const HeardRecording *heard, Error *error);

/* Fails if a file of a folder could not be written. */
bool check_all_written(const Destinations *destinations, Error *error);

/* Of the options that shape the rows. */
uint64_t form_of_rows(const Request *request);
