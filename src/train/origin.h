/* Where a job's weights come from: a checkpoint to continue, a model to start from, or the seed. The leader
 * reads the files, and the other ranks hear from it. */
#pragma once

#include "src/corpus/dataset.h"
#include "src/engine/tuning.h"
#include "src/settings/corrections.h"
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
    Settings asked;      /* before anything was fitted or put right */
    bool is_settled;     /* the settings need nothing from the data */
} Origin;

static inline const Settings *settings_before(const Origin *origin) {
    return origin->checkpoint ? &origin->state.settings : NULL;
}

/* These are all collective. The first also refuses settings that do not suit the checkpoint, takes from that
 * what the run has chosen, and may raise run.keep_checkpoints. */
bool origin_find(Origin *origin, Settings *settings, const RunFolder *folder, Error *error);

/* After that has failed: goes on as if for a new run, so that a dry run can still report on the data. */
void origin_forget(Origin *origin, Settings *settings);

/* Puts them right, and says what has changed, as soon as the length of the run is known. */
void settle_settings(const Origin *origin, Settings *settings);

/* Tells the other ranks what the leader has found. */
bool share_progress(Origin *origin, bool ok, Error *error);

bool origin_load(const Origin *origin, const Settings *settings, const Dataset *dataset, Trainer *trainer,
                 Error *error);

/* What the run of the checkpoint, if there is one, chose for its GPU. */
Tuning origin_tuning(const Origin *origin, const Settings *settings, const Device *device);

/* Says what was chosen, and what has no effect. Returns what describe_choices() does. */
json_t *describe_settings(const Origin *origin, const Settings *settings, Circumstances circumstances);

/* Says where the job starts, as loading does. */
void describe_origin(const Origin *origin, const Settings *settings);
