#include "src/jobs/job.h"

#include "base/activity.h"
#include "base/log.h"
#include "dist/mailbox.h"
#include "dist/pulse.h"
#include "dist/world.h"
#include "src/corpus/storage.h"
#include "src/monitor/signals.h"

#include <stdlib.h>
#include <unistd.h>

enum { NOBODY = -1, NAP_MICROSECONDS = 2000 };

/* A task's letter has this before the record of each part. An empty letter is the sender's last. */
typedef struct {
    int64_t problem, length;
} PartHeading;

struct Job {
    Tasks *tasks;
    JobPlan plan;
    int32_t *doers; /* of each task: a rank, or NOBODY */
    Sweep sweep;
    Mailbox *mailbox;
    int64_t *next_tasks; /* of each rank: the one whose letter is to come */
    Text letter;         /* of this rank's, so far */
    int64_t parts_reported;
    int last_letters; /* that have come */
    bool is_stopping, has_failed;
    Error failure;

    /* The leader's. */
    Text *letters; /* of each task, from its arrival until it is taken */
    int64_t taken; /* tasks */
    int64_t samples_done;
    Meter meter;
};

void job_fail(Job *job, const Error *error) {
    job->failure = job->has_failed ? job->failure : *error;
    job->is_stopping = job->has_failed = true;
}

/* ---- Who does what ---- */

/* Each task goes to the rank that has the least so far, so they end in about their order. */
static void assign_tasks(Job *job) {
    int64_t *loads = NEW(int64_t, world().size), done = 0, left = 0;
    for (int64_t i = 0; i < job->tasks->count; i++) {
        const Task *task = &job->tasks->items[i];
        int32_t idlest = 0;
        for (int32_t rank = 1; rank < world().size; rank++)
            idlest = loads[rank] < loads[idlest] ? rank : idlest;
        const bool is_done =
            task->is_done || (job->plan.journal && journal_find(job->plan.journal, task->key).chars);
        job->doers[i] = is_done ? NOBODY : idlest;
        loads[idlest] += is_done ? 0 : task->samples;
        *(is_done ? &done : &left) += task->samples;
    }
    free(loads);
    if (done > 0)
        log_info("resume   %s of the audio is done already, and %s is left",
                 as_duration((double)done / SAMPLE_RATE).chars,
                 as_duration((double)left / SAMPLE_RATE).chars);
    job->meter = meter_start(job->plan.doing, left / SAMPLE_RATE, "seconds of audio");
}

static int64_t task_from(const Job *job, int64_t task, int rank) {
    while (task < job->tasks->count && job->doers[task] != rank)
        task++;
    return task;
}

static Parts own_parts(const Job *job) {
    Parts parts = {0};
    for (int64_t i = 0; (i = task_from(job, i, world().rank)) < job->tasks->count; i++)
        for (int64_t part = job->tasks->items[i].parts.begin; part < job->tasks->items[i].parts.end; part++)
            APPEND(&parts, job->tasks->parts.items[part]);
    return parts;
}

Job *job_start(Tasks *tasks, JobPlan plan) {
    Job *job = NEW(Job, 1);
    *job = (Job){tasks, plan, NEW(int32_t, tasks->count), .next_tasks = NEW(int64_t, world().size),
                 .letters = NEW(Text, is_leader() ? tasks->count : 0)};
    if (is_leader())
        assign_tasks(job);
    world_meet();
    world_broadcast(job->doers, tasks->count * (int64_t)sizeof *job->doers);
    for (int rank = 0; rank < world().size; rank++)
        job->next_tasks[rank] = task_from(job, 0, rank);
    job->mailbox = mailbox_open();
    catch_termination();
    activity_enter(plan.doing);
    pulse_call_roll(true);
    job->sweep = sweep_parts(tasks->inference, tasks->corpus->recordings, own_parts(job));
    return job;
}

/* ---- The leader ---- */

static Record next_record(const char **cursor, AudioProblem *problem) {
    PartHeading heading;
    memcpy(&heading, *cursor, sizeof heading);
    const Record record = {*cursor + sizeof heading, heading.length};
    *cursor = record.chars + record.length;
    *problem = (AudioProblem)heading.problem;
    return record;
}

/* A file that was out of reach is tried again by the next job. */
static bool is_final(const Text *letter) {
    AudioProblem problem = AUDIO_OK;
    for (const char *cursor = letter->chars;
         cursor < letter->chars + letter->length && !is_transient(problem);)
        next_record(&cursor, &problem);
    return !is_transient(problem);
}

static void file_letter(Job *job, int64_t number, Text letter) {
    Task *task = &job->tasks->items[number];
    Error error;
    task->key = is_final(&letter) ? task->key : 0;
    if (job->plan.journal && task->key &&
        !journal_add(job->plan.journal, task->key, (Record){letter.chars, letter.length}, &error))
        job_fail(job, &error);
    job->letters[number] = letter;
    job->samples_done += task->samples;
    meter_show(&job->meter, job->samples_done / SAMPLE_RATE);
}

static void take_task(Job *job, const Task *task, const char *cursor) {
    for (int64_t i = task->parts.begin; cursor && !job->has_failed && i < task->parts.end; i++) {
        const Part *part = &job->tasks->parts.items[i];
        AudioProblem problem;
        const Record record = next_record(&cursor, &problem);
        if (problem && is_in_use(recordings_with(job->tasks, part), part->recording))
            skip_undecodable_file(recordings_with(job->tasks, part), (BadClip){part->recording, problem});
        Error error;
        if (job->plan.take && !job->plan.take(job->plan.context, part, record, &error))
            job_fail(job, &error);
        activity_tick();
    }
}

static bool take_next_task(Job *job) {
    const int64_t number = job->taken;
    if (number == job->tasks->count || (job->doers[number] != NOBODY && !job->letters[number].chars))
        return false;
    const Task *task = &job->tasks->items[number];
    const bool is_in_journal = job->doers[number] == NOBODY && job->plan.journal;
    take_task(job, task,
              is_in_journal ? journal_find(job->plan.journal, task->key).chars : job->letters[number].chars);
    free(job->letters[number].chars);
    job->letters[number] = (Text){0};
    job->taken++;
    return true;
}

/* ---- Every rank ---- */

static int64_t pass_task(Job *job, int rank) {
    const int64_t task = job->next_tasks[rank];
    job->next_tasks[rank] = task_from(job, task + 1, rank);
    return task;
}

static void read_mail(Job *job) {
    Text letter;
    for (int from; mail_receive(job->mailbox, &from, &letter);) {
        if (letter.length > 0) {
            file_letter(job, pass_task(job, from), letter);
            continue;
        }
        free(letter.chars);
        job->last_letters++;
        job->is_stopping |= !is_leader() || job->next_tasks[from] < job->tasks->count;
    }
}

static bool has_work_left(const Job *job) {
    return is_leader() ? job->taken < job->tasks->count : job->next_tasks[world().rank] < job->tasks->count;
}

static void notice_stop(Job *job) {
    if (job->is_stopping || !has_work_left(job) || !(is_told_to_stop() || output_failure()))
        return;
    Error error;
    error_set(&error, "stopped before the end%s%s", stop_signal() ? ", by a signal" : "",
              job->plan.can_resume ? "; the same command goes on from here"
                                   : "; with --out, a job can be resumed");
    job_fail(job, &error);
}

static void attend(Job *job) {
    do {
        activity_tick();
        read_mail(job);
        notice_stop(job);
    } while (is_leader() && !job->is_stopping && take_next_task(job));
}

bool job_next(Job *job, Piece *piece) {
    attend(job);
    if (job->is_stopping || !sweep_next(&job->sweep, piece))
        return false;
    job->is_stopping = piece->problem == AUDIO_OUTAGE; /* check_storage() says why */
    return !job->is_stopping;
}

const Part *part_of(const Job *job, const Piece *piece) {
    return &job->sweep.parts.items[piece->part];
}

void job_report(Job *job, AudioProblem problem, const Text *record) {
    text_put(&job->letter, (const char *)&(PartHeading){problem, record->length}, sizeof(PartHeading));
    if (record->length > 0)
        text_put(&job->letter, record->chars, record->length);
    const Range parts = job->tasks->items[job->next_tasks[world().rank]].parts;
    if (++job->parts_reported < parts.end - parts.begin)
        return;
    const int64_t task = pass_task(job, world().rank);
    if (is_leader())
        file_letter(job, task, job->letter);
    else
        mail_send(job->mailbox, 0, job->letter);
    job->letter = (Text){0};
    job->parts_reported = 0;
}

/* The leader's last letter also tells the others to stop. */
static void take_leave(Job *job) {
    for (attend(job); is_leader() && !job->is_stopping && has_work_left(job); attend(job))
        usleep(NAP_MICROSECONDS);
    const Range peers = is_leader() ? (Range){1, world().size} : (Range){0, 1};
    for (int64_t rank = peers.begin; rank < peers.end; rank++)
        mail_send(job->mailbox, (int)rank, (Text){0});
    for (; job->last_letters < peers.end - peers.begin; usleep(NAP_MICROSECONDS)) {
        activity_tick();
        read_mail(job);
    }
}

bool job_finish(Job *job, Error *error) {
    sweep_free(&job->sweep);
    take_leave(job);
    pulse_call_roll(false);
    mailbox_close(job->mailbox);
    meter_stop();
    *error = job->failure;
    const bool ok = world_agree(!job->has_failed, error) && check_storage(error);
    for (int64_t i = 0; is_leader() && i < job->tasks->count; i++)
        free(job->letters[i].chars);
    free(job->letters);
    free(job->letter.chars);
    free(job->next_tasks);
    free(job->doers);
    free(job);
    return ok;
}
