/* What is summed and averaged over updates. Checkpoints hold it exactly, so that a resume changes no line of
 * the metrics and no verdict on the run's health. */
#pragma once

#include "model/objectives/statistics.h"
#include "src/engine/timeline.h"

/* Sums over the updates since the last line of progress. */
typedef struct {
    int64_t updates;
    double totals[TOTAL_COUNT];
    double phase_seconds[PHASE_COUNT];
    double seconds, audio_seconds;
    double gradient_norms, learning_rate;
    int64_t skipped_updates; /* in the whole run */
} Interval;

typedef struct {
    double recent[MAX_STATISTICS]; /* a moving average of the score, over about ten updates */
    int64_t updates_seen;
    int64_t collapsed_for; /* updates in a row */
} Health;

/* The training loss against the validation loss. */
typedef struct {
    double train_sum; /* over the updates since the last validation */
    int64_t train_updates;
    int64_t lowest_update; /* that with the lowest validation loss; 0 before the first validation */
    double lowest_valid, train_at_lowest;
    double best_score; /* the lowest of the statistic that decides `best` */
    int64_t climbs;    /* validations in a row that were clearly above the lowest */
    int64_t warnings;
} Overfitting;

/* The contest for `best`, among the validations of one setup. */
typedef struct {
    int64_t validations;
    double best[MAX_STATISTICS], lowest_loss;
    int64_t stale; /* validations in a row that brought no progress */
} Contest;

typedef struct {
    Interval interval;
    Health health;
    Overfitting overfitting;
    Contest contest;
} RunningFigures;

json_t *running_figures_json(const RunningFigures *figures);

/* What is not there is zero. */
RunningFigures running_figures_from(const json_t *json);
