/* Every setting of a run. The table in definitions.c gives each one's default, range and meaning. */
#pragma once

#include "data/recordings/channel_choice.h"
#include "data/sources/source_names.h"
#include "kernels/gpu_module.h"
#include "model/config.h"

#include <limits.h>

enum { AUTO = -1, MAX_SETTINGS = 128, MOST_BATCH_SECONDS = 10000 };

typedef enum { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA } DeviceChoice;
typedef enum { IF_MEMORY_IS_SHORT, SAVE_ALWAYS, SAVE_NEVER } MemorySaving;
typedef enum { SYNC_AUTO, SYNC_ALWAYS, SYNC_NEVER } BucketSync;
typedef enum { ASKS_AUTO, ASKS_LETTERS, ASKS_PHONES } TokenChoice;
typedef enum { SEND_FP32, SEND_BF16 } SentType;
typedef enum { SCHEDULE_LINEAR, SCHEDULE_TRI_STAGE } Schedule;
typedef enum { OPTIMIZER_ADAM, OPTIMIZER_MUON } OptimizerType;

typedef enum { NOT_GIVEN, GIVEN_IN_CONFIG, GIVEN_BY_OVERRIDE } Giver;

typedef char Name[256];

/* Absolute, or empty. */
typedef char Path[PATH_MAX];

/* Absolute paths with commas between them, for split_sources(). */
typedef char Sources[8 * PATH_MAX];

typedef struct {
    double items[MAX_CORPORA];
    int64_t count;
} CorpusWeights;

typedef struct {
    Path dir, init, resume_from, trace;
    DeviceChoice device;
    Precision precision;
    bool deterministic, keep_features;
    CudnnUse cudnn;
    MemorySaving recompute, shard_optimizer;
    SentType all_reduce_type;
    double timeout, time_limit, save_interval_time, tuning_time;
    int64_t max_skipped_updates, collapse_patience, patience;
    int64_t batches_per_pass, threads, seed, stop_after;
    int64_t log_interval, validate_interval_updates, save_interval_updates, keep_checkpoints;
} RunSettings;

typedef struct {
    Sources train, valid;
    Name encoding, label_column, tier, keep;
    bool verbatim;
    CorpusWeights weights;
    double mix_exponent;
    double valid_fraction, valid_max_hours;
    ChannelChoice channel;
    double min_speech;
    double min_seconds, max_seconds, batch_seconds, quadratic_duration;
    int64_t max_clips, buckets, batches_per_update;
    BucketSync sync_buckets;
    bool normalize;
    double max_bad_fraction, max_dropped_share, outage_patience;
    Path index_cache;
    int64_t workers;
} DataSettings;

typedef struct {
    OptimizerType type;
    double lr, head_lr;
    Schedule schedule;
    double phase_ratio[3]; /* warm-up, hold, decay */
    int64_t warmup_updates, max_update, head_updates, freeze_finetune_updates;
    double max_epochs;
    double adam_betas[2], adam_eps, muon_momentum, weight_decay, clip_norm;
} OptimizerSettings;

typedef struct {
    RunSettings run;
    DataSettings data;
    ModelConfig model;  /* the sections [model] and [objective] */
    Path vocabulary;    /* of [objective], but a file's name is no part of a model */
    TokenChoice tokens; /* likewise; the vocabulary keeps what it came to */
    OptimizerSettings optimizer;
    uint8_t given[MAX_SETTINGS]; /* a Giver each, in the table's order */
    bool are_of_run_folder;      /* the command named that, and not a config */
} Settings;
