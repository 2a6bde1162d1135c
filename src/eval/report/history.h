/* What a run folder says about its run, read without disturbing a job that is writing it. */
#pragma once

#include "model/objectives/registry.h"
#include "src/engine/timeline.h"
#include "src/settings/settings.h"
#include "src/store/kept_checkpoints.h"

/* A line of metrics. A field that is null or missing is NaN. */
typedef struct {
    int64_t update;
    Score score;
    double lr, grad_norm, audio_seconds_per_second;
    double seconds[PHASE_COUNT];
} Reading;

/* In rising order of update. */
typedef struct {
    Reading *items;
    int64_t count, capacity;
} Readings;

typedef struct {
    char *name;
    Readings valid;
} CorpusHistory;

typedef struct {
    char *name;
    Settings settings;
    bool finished, running;
    bool is_unclean; /* its last validation */
    BestCheckpoint best;
    Readings train, valid;
    CorpusHistory corpora[MAX_CORPORA];
    int64_t corpus_count;
    int64_t skipped_updates;
    int64_t damaged_lines, lines_with_nulls;
} History;

/* `history` starts as zeros, and is to be freed even after a failure. */
bool history_read(History *history, const char *dir, Error *error);
void history_free(History *history);

/* Of the last line; 0 if there is none. */
int64_t history_updates(const History *history);

/* Sums over the train lines. Returns the sum of all phases. */
double history_seconds(const History *history, double seconds[PHASE_COUNT]);

/* Seconds of audio per second, over the whole run. */
double history_throughput(const History *history);

static inline const Reading *last_reading(const Readings *readings) {
    return readings->count > 0 ? &readings->items[readings->count - 1] : NULL;
}

/* The runs on one page. */
typedef struct {
    History *items;
    int64_t count;
} Histories;

/* Those that a page shows. */
static inline const Statistic *statistics_shown(const Histories *runs) {
    return statistics_of(&runs->items[0].settings.model);
}
