/* One checkpoint: a transformers model folder, plus the optimizer's moments and state.json. It depends on
 * neither the device nor the number of ranks. docs/checkpoints.md describes the files. */
#pragma once

#include "data/sampling/sampler.h"
#include "model/files/vocabulary.h"
#include "model/objectives/registry.h"
#include "src/corpus/split_record.h"
#include "src/corpus/stamp.h"
#include "src/settings/settings.h"
#include "src/store/running_figures.h"
#include "src/store/state_file.h"

typedef struct {
    int64_t update;
    DataPosition position;
} Progress;

/* A checkpoint remembers whether this came from the command line. In one that does not say, it did. */
#define KEEP_SETTING "run.keep_checkpoints"

/* Lines that metrics.jsonl could not take before the checkpoint was made. It is rarely there. */
#define UNWRITTEN_METRICS_FILE "unwritten-metrics.jsonl"

/* All is zero if the checkpoint lacks it. */
typedef struct {
    uint64_t fingerprint; /* of the clips */
    int64_t most_clips;   /* that a validation of them has scored */
    bool is_owed;         /* one falls on this update, and has not been made */
} ValidationRecord;

typedef struct {
    Progress progress;
    CorpusStamp corpus;
    Score
        valid; /* at this very update; NaN if it is no candidate for `best`. Only what decides that is kept */
    ValidationRecord validation;
    RunningFigures running;
    Precision precision; /* of the job that wrote it; fp32 if it does not say */
    Settings settings;
    bool has_split; /* of a checkpoint that was read */
} CheckpointState;

typedef struct {
    float *weights, *first_moments, *second_moments; /* flat buffers on the host */
    const Vocabulary *vocabulary;                    /* of a recogniser, or NULL */
    const char *split;                               /* see split_text() */
} Snapshot;

/* How many numbers one holds: the weights and their moments. */
int64_t checkpoint_values(const Parameters *parameters, OptimizerType optimizer);

/* The folder must not exist yet. It appears whole or not at all. */
bool checkpoint_write(const char *folder, const CheckpointState *state, const Parameters *parameters,
                      Snapshot snapshot, const char *unwritten_metrics, Error *error);

/* Gives a checkpoint another state, in one step. */
bool checkpoint_amend(const char *folder, const CheckpointState *state, const char *unwritten_metrics,
                      Error *error);

bool checkpoint_open(const char *folder, Verification verification, CheckpointState *state, Error *error);

bool checkpoint_state_from(json_t *json, CheckpointState *state, Error *error);

/* Such a checkpoint cannot be read, but is not damaged, and must not be replaced. */
bool is_from_later_release(const char *folder);

/* Free the record either way. */
bool checkpoint_read_split(const char *folder, const CheckpointState *state, SplitRecord *record,
                           Error *error);

bool checkpoint_read_weights(const char *folder, const Parameters *parameters, float *weights, Error *error);
bool checkpoint_read_moments(const char *folder, const Parameters *parameters, OptimizerType optimizer,
                             Snapshot snapshot, Error *error);
