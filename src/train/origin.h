/* Where a job's weights come from: a checkpoint to continue, a model to start from, or the seed. The leader
 * reads the files, and the other ranks hear from it. */
#pragma once

#include "src/corpus/dataset.h"
#include "src/engine/tuning.h"
#include "src/store/checkpoint.h"
#include "src/store/run_folder.h"

typedef struct {
    /* The leader's. */
    char *checkpoint; /* to continue, or NULL */
    bool is_own;      /* it lies in this run's folder */
    CheckpointState state;

    /* On every rank. */
    Progress progress;
    ValidationRecord validation;
    RunningFigures running;
    Precision precision; /* auto without a checkpoint */
} Origin;

/* These are all collective. The first also refuses settings that do not suit the checkpoint, takes its
 * model.normalize_epsilon and objective.error_rate, and may raise the leader's run.keep_checkpoints. */
bool origin_find(Origin *origin, Settings *settings, const RunFolder *folder, Error *error);

/* A run that is resumed keeps its vocabulary. A new one may take that of run.init. The settings then learn
 * the size of a recogniser's head, and its main error rate. Close the dataset either way. */
bool origin_open_dataset(const Origin *origin, Settings *settings, Dataset *dataset, Error *error);

/* See resume_dataset(). */
bool origin_match_corpus(Origin *origin, const Settings *settings, Dataset *dataset, Error *error);

/* Notices that validation no longer measures what it did. */
void origin_match_validation(Origin *origin, const Settings *settings, const Dataset *dataset);

bool origin_load(const Origin *origin, const Settings *settings, const Dataset *dataset, Trainer *trainer,
                 Error *error);

/* What the run of the checkpoint, if there is one, chose for its GPU. */
Tuning origin_tuning(const Origin *origin, const Settings *settings, const Device *device);

/* Says where the job starts, as loading does. */
void describe_origin(const Origin *origin, const Settings *settings);
