/* Writes checkpoints in the background. Training waits only while the weights and moments are copied. The
 * leader writes, and the other ranks only hand it their shards. */
#pragma once

#include "src/engine/optimizer.h"
#include "src/store/checkpoint.h"
#include "src/store/kept_checkpoints.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    ExitStatus status; /* STATUS_DIVERGED if the weights were not finite */
    Error error;
    double seconds; /* of the last try */
} SaveOutcome;

typedef struct {
    CheckpointState state;
    const char *unwritten_metrics;
    int64_t keep;    /* once it is written, older checkpoints past so many go */
    bool only_state; /* the checkpoint is there already, with these weights */
} SaveRequest;

typedef struct {
    KeptCheckpoints *kept; /* the saver's alone while a save is in hand */
    const Optimizer *optimizer;
    char *split;

    /* The save in hand. */
    SaveRequest request;
    char *unwritten_metrics; /* a copy */
    Snapshot snapshot;
    double held_up_seconds;
    pthread_t thread;
    bool started;
    SaveOutcome outcome;
    atomic_bool done;

    SaveOutcome last; /* of those collected */
    int64_t failures_in_a_row;
} Saver;

/* Takes the memory for the copy now, and touches it, so that a save only copies. Destroy it either way. */
bool saver_create(Saver *saver, KeptCheckpoints *kept, const Optimizer *optimizer,
                  const Vocabulary *vocabulary, const SplitRecord *split, Error *error);
void saver_destroy(Saver *saver);

/* Collective. Waits for the save before it. */
void saver_start(Saver *saver, const SaveRequest *request);

/* Takes the result of a save that has ended, or with `wait` of one in hand. A failed write is a warning. */
void saver_collect(Saver *saver, bool wait);

/* For how long a write that fails is tried again. */
double write_patience(const Settings *settings);
