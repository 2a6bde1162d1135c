/* What the command line asks of w2v-eval. */
#pragma once

#include "src/settings/settings.h"

typedef enum {
    COMMAND_SCORE,
    COMMAND_FEATURES,
    COMMAND_PROBE,
    COMMAND_TRANSCRIBE,
    COMMAND_ALIGN,
    COMMAND_LM,
    COMMAND_COMPARE,
    COMMAND_REPORT,
    COMMAND_CONVERT,
} Command;

/* What --layer asks of `features`. */
typedef enum { OUTPUT_ONE_LAYER, OUTPUT_ALL_LAYERS, OUTPUT_LOGITS, OUTPUT_CODES, OUTPUT_COUNT } Output;

/* An option that was not given is NULL, false or AUTO. */
typedef struct {
    Command command;
    char **paths; /* of models, of runs or of answers */
    int path_count;
    Settings settings; /* the defaults, except the device, the precision and the threads */
    const char *data, *out, *train, *test, *text, *column, *answer_column, *keep;
    int64_t layer;
    Output output;
    int64_t worst, order; /* 0 if not given */
    double window, hours, min_seconds, max_seconds, min_score;
    double min_confidence; /* 0 if not given */
    const char *lm, *tune, *srt;
    int64_t beam;
    double alpha, beta; /* NaN if not given */
    bool words, segments;
    bool json, ctc, verbatim, phones, overwrite;
    bool has_channel; /* which is in the settings */
} Request;

static inline const char *tier_of(const Request *request) {
    return request->settings.data.tier[0] ? request->settings.data.tier : NULL;
}

static inline bool wants_search(const Request *request) {
    return request->lm || request->beam != AUTO;
}
