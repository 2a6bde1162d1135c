/* The training loop: update, hear from the other ranks, and then report, validate, save or stop. */
#pragma once

#include "src/corpus/dataset.h"
#include "src/engine/hardware.h"
#include "src/engine/trainer.h"
#include "src/engine/tuning.h"
#include "src/engine/validation.h"
#include "src/monitor/progress.h"
#include "src/store/saver.h"
#include "src/train/origin.h"

/* A job, set up and ready to train. */
typedef struct {
    Settings *settings;
    RunFolder folder;
    MetricsFile metrics;
    KeptCheckpoints kept;
    Saver saver;
    Hardware hardware;
    Dataset dataset;
    Model *model;
    Trainer trainer;
    Tuning tuning;
    Validation validation;
    SkippedList skipped;
    BadClips bad_clips;
    Progress progress;
    double start_time;
} Run;

/* Collective. Updates until the run's end, or until it is told to stop or its audio fails. Weights that are
 * sound are saved, whatever the status. */
ExitStatus training_loop(Run *run, const Origin *origin, Error *error);

/* The update after which this job stops by itself. */
int64_t last_update(const Settings *settings);

/* By its length, or by run.patience. */
bool has_ended(const Settings *settings, int64_t update, const Contest *contest);

/* For the end of a job's last line; empty if no checkpoint is best. */
Phrase mention_best(const KeptCheckpoints *kept);
