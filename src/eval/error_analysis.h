/* What is said of a recogniser's errors: their rates and kinds, for all sources and for each, and the worst
 * clips. */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "src/recognition/bootstrap.h"
#include "src/recognition/comparison.h"

typedef struct {
    ErrorCounts *items;
    int64_t count, capacity;
} ErrorsByClip;

/* Start from {0}. */
typedef struct {
    ErrorsByClip own;                                    /* this rank's, of the current source */
    ErrorsByClip all;                                    /* of the sources that have ended */
    int64_t *source_ends, source_count, source_capacity; /* in `all` */
    json_t *own_worst, *worst;                           /* lists, worst first; NULL until they are wanted */
} ErrorAnalysis;

/* Takes the next clip of this rank. */
void analysis_add(ErrorAnalysis *analysis, int64_t worst_wanted, const char *place,
                  const ComparedTexts *texts);

/* Collective. */
void analysis_end_source(ErrorAnalysis *analysis, int64_t worst_wanted);

/* For the leader, if there were any clips. Logs the figures, and returns them. `names` are those of the
 * sources. */
json_t *analysis_report(const ErrorAnalysis *analysis, const StringList *names, ErrorRate main_rate);

/* The same for any clips, without the worst. */
json_t *report_errors(const ErrorCounts *clips, int64_t count, ErrorRate main_rate, const char *heading);

/* A list of two, or null. */
json_t *interval_json(RateInterval interval);

void analysis_free(ErrorAnalysis *analysis);
