/* --dry-run: all that can be said of a run without starting it. */
#pragma once

#include "src/train/resource_report.h"

typedef struct {
    bool verify; /* decode every clip */
    bool json;
    bool strict; /* fail if the real command would be refused */
    Cards cards; /* to plan for; with none, it is this job's devices */
} DryRunOptions;

/* Collective. `warnings` is the list that the log has been collecting. */
ExitStatus dry_run(Settings *settings, DryRunOptions options, const StringList *warnings, Error *error);
