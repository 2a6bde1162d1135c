/* Chooses among the kernels of a GPU's libraries by timing them on the run's own shapes.
 *
 * Kernels round differently, and times vary, so a choice is made once. It is looked for in the run's own
 * table, then in the machine's, and only then timed. A run takes from the machine's table only what its own
 * shapes ask for, so what other runs have added there changes nothing. */
#pragma once

#include "base/json.h"
#include "src/engine/trainer.h"

/* What a run keeps, so that it resumes to the same bytes. Start from {0}. */
typedef struct {
    json_t *answers;          /* by the name of the question */
    int64_t batches_per_pass; /* 0 if it is not known */
} Tuning;

/* Collective; the leader reads the file. The path is optional. What was chosen for another make of GPU or
 * another layout of the job is left out. */
Tuning tuning_read(const char *path, const Settings *settings, const Device *device);

/* Does nothing for the CPU. */
bool tuning_write(const char *path, const Tuning *tuning, const Settings *settings, const Device *device,
                  Error *error);
void tuning_free(Tuning *tuning);

/* Collective, before the trainer's first update. Completes `tuning`, and puts it in force on all ranks. */
bool tune_kernels(const Trainer *trainer, const Settings *settings, const Shapes *shapes, Tuning *tuning,
                  Error *error);
