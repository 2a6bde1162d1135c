/* What w2v-train is asked to do. */
#pragma once

#include "src/program.h"
#include "src/train/dry_run.h"

typedef enum { TRAIN = -1, DRY_RUN, BENCH, SELFTEST, FROM_FAIRSEQ, HELP_CONFIG } Command;

typedef struct {
    Command command;
    DryRunOptions dry_run;
    bool quick_selftest;
    const char *config; /* or a run folder, or a recipe; the self-test has none */
    Operands overrides;
} Arguments;

bool parse_arguments(int argc, char **argv, Arguments *arguments, Error *error);
