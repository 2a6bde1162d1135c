/* The command line of w2v-eval. */
#pragma once

#include "src/settings/settings.h"

typedef enum {
    COMMAND_SCORE,
    COMMAND_FEATURES,
    COMMAND_PROBE,
    COMMAND_TRANSCRIBE,
    COMMAND_REPORT,
    COMMAND_CONVERT,
} Command;

/* An option that was not given is NULL, false or AUTO. */
typedef struct {
    Command command;
    char **paths; /* of models, or of runs */
    int path_count;
    Settings settings; /* the defaults, but for the device, the precision and the threads */
    const char *data, *out, *train, *test, *column;
    int64_t layer;
    double window, hours, min_seconds, max_seconds;
    bool json, ctc, verbatim;
} Request;

/* Keeps pointers into argv, and reorders it. */
bool parse_request(int argc, char **argv, Request *request, Error *error);

extern const char EVAL_USAGE[];
