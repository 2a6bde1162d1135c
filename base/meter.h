/* Progress of long work: a live line on a terminal, and otherwise a plain one now and then. */
#pragma once

#include <stdint.h>

typedef struct {
    const char *doing, *things; /* such as "indexing" and "files" */
    int64_t total;
    double start_time, shown_time;
} Meter;

Meter meter_start(const char *doing, int64_t total, const char *things);
void meter_show(Meter *meter, int64_t done);
void meter_stop(void);
