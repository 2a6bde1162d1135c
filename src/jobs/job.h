/* A long pass of a model over a corpus, which loses nothing when it is stopped or killed.
 *
 * The ranks share the tasks, and do not wait for one another. Each sends the leader a record of every part.
 * The leader puts them in the journal as they come, and takes them in the corpus's order.
 *
 *     Job *job = job_start(&tasks, plan);
 *     for (Piece piece; job_next(job, &piece);)
 *         ... and, as each part is done: job_report(job, problem, &record);
 *     return job_finish(job, error);
 */
#pragma once

#include "src/engine/sweep.h"
#include "src/jobs/tasks.h"
#include "src/outputs/journal.h"

typedef struct {
    const char *doing;
    bool can_resume;

    /* For the leader, and both optional. By then, a recording with a problem has been skipped. */
    Journal *journal;
    bool (*take)(void *context, const Part *part, Record record, Error *error);
    void *context;
} JobPlan;

typedef struct Job Job;

/* Collective. It passes over the tasks that the journal has, or that the leader has marked as done. */
Job *job_start(Tasks *tasks, JobPlan plan);

/* False after this rank's last, and when the job is to stop. */
bool job_next(Job *job, Piece *piece);
const Part *part_of(const Job *job, const Piece *piece);

/* For each of this rank's parts in turn. */
void job_report(Job *job, AudioProblem problem, const Text *record);

/* Stops all ranks. */
void job_fail(Job *job, const Error *error);

/* Collective. Frees the job, and fails unless the leader has taken every part. */
bool job_finish(Job *job, Error *error);
