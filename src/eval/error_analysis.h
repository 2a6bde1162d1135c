/* What is said of a recogniser's errors: their rates and kinds, for all sources and for each, and the worst
 * clips. */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "src/recognition/bootstrap.h"
#include "src/recognition/comparison.h"
#include "src/recognition/emissions.h"

typedef struct {
    ErrorCounts *items;
    int64_t count, capacity;
} ErrorsByClip;

/* Start from {0}. */
typedef struct {
    ErrorsByClip all;
    int64_t *source_ends, source_count, source_capacity; /* in `all` */
    json_t *worst;                                       /* a list, worst first; NULL until it is wanted */
} ErrorAnalysis;

typedef struct {
    const char *place;
    Range samples; /* in its file */
    const ComparedTexts *texts;
    const TimedWords *answer;
} JudgedClip;

void analysis_add(ErrorAnalysis *analysis, int64_t worst_wanted, JudgedClip clip);
void analysis_end_source(ErrorAnalysis *analysis, int64_t worst_wanted);

/* If there were any clips. Logs the figures, and returns them. `names` are those of the sources. */
json_t *analysis_report(const ErrorAnalysis *analysis, const StringList *names, ErrorRate main_rate);

/* The same for any clips, without the worst. */
json_t *report_errors(const ErrorCounts *clips, int64_t count, ErrorRate main_rate, const char *heading);

/* A list of two, or null. */
json_t *interval_json(RateInterval interval);

void analysis_free(ErrorAnalysis *analysis);
