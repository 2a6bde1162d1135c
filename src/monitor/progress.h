/* What training shows: lines on the console, a live bar on a terminal, and the lines of metrics.jsonl. */
#pragma once

#include "src/engine/timeline.h"
#include "src/monitor/metrics_file.h"
#include "src/store/checkpoint.h"

typedef struct {
    MetricsFile *metrics;
    const Statistic *statistics;
    int64_t max_update, last_update; /* of the run, and of this job */
    int64_t thaw;                    /* see thaw_of() */

    bool is_unclean; /* validation, as in CorpusStamp */

    /* For the time left, with validation and saving. They start again at the thaw. */
    double start_time;
    int64_t start_update;

    Interval interval; /* as the checkpoint left it */

    /* These start as zeros. */
    bool is_shown; /* the interval as it is now */
    bool has_told_time_left;
    double bar_time;
    double forward_seconds; /* since start_time */
} ProgressLog;

typedef struct {
    const double *totals, *phase_seconds;
    double seconds, audio_seconds, learning_rate;
} UpdateFigures;

/* `progress` includes this update. */
void progress_add(ProgressLog *log, Progress progress, const UpdateFigures *figures);

/* Until last_update, at the pace so far. */
double seconds_left(const ProgressLog *log, int64_t update, double now);

/* The line of the interval so far, unless it has no updates or has been shown. */
void progress_line(ProgressLog *log, int64_t update);

/* The same, and starts the next interval. */
void progress_end_interval(ProgressLog *log, int64_t update);

/* With several corpora, each gets its own figures too. */
void progress_validation(ProgressLog *log, int64_t update, const Score *score, const StringList *corpora,
                         const Score *by_corpus);

/* What was said in some clips, and what the model made of it. */
void progress_transcripts(const StringList *references, const StringList *answers);
