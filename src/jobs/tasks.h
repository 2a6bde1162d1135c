/* A job's audio in tasks of a minute or two. They depend on the audio alone. On a CPU no pack holds two of
 * them, and on a GPU no clip affects another. So a result is the same to the bit, whichever rank computes it
 * and wherever a job is resumed. */
#pragma once

#include "src/corpus/corpus.h"
#include "src/engine/parts.h"

typedef struct {
    Range parts;
    int64_t samples;
    uint64_t key; /* on the leader: a hash of its audio and the method, or 0 if a file is away */
    bool is_done; /* by an earlier job */
} Task;

typedef struct {
    Corpus *corpus;
    const Inference *inference;
    uint64_t method; /* a hash of the model and the options */
    Parts parts;
    Task *items;
    int64_t count, capacity;
} Tasks;

/* With a method of 0, they have no keys. */
Tasks list_tasks(Corpus *corpus, const Inference *inference, uint64_t method);
void tasks_free(Tasks *tasks);

/* It changes with the file's path, size and time, and is 0 if that is away. */
uint64_t part_key(const Tasks *tasks, const Part *part);

/* Of them all, or 0. */
uint64_t key_of_tasks(const Tasks *tasks);

static inline Recordings *recordings_with(const Tasks *tasks, const Part *part) {
    return &tasks->corpus->recordings[part->source];
}
