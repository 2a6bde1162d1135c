/* What an objective reports. It lists its statistics once, and the console, the metrics, TensorBoard, the
 * score and the report show what is listed. */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "model/pass.h"

typedef enum {
    UNIT_PLAIN,
    UNIT_BITS,    /* summed in nats */
    UNIT_PERCENT, /* a share in JSON */
    UNIT_COUNT,   /* whole, and not divided */
} Unit;

/* Each has the statistics of those before it too. */
typedef enum { IN_TRAINING, IN_VALIDATION, IN_EVALUATION } Occasion;

static inline const char *split_name(Occasion occasion) {
    return occasion == IN_TRAINING ? "train" : "valid";
}

/* A value to judge a statistic by: that of guessing, or else its highest. */
typedef struct {
    const char *name;
    double (*value)(const ModelConfig *config);
    const char *chance_key; /* in JSON, if it is that of guessing */
} Baseline;

#define TERM(total) (1U << (total))

typedef struct {
    const char *name; /* in JSON and TensorBoard; NULL ends a list */
    Unit unit;

    /* Pooling: totals are summed over micro-batches, ranks and updates, and only then divided. */
    unsigned terms; /* TERM(a) | TERM(b) gives totals[a] + totals[b] */
    int per;        /* the total that divides them */

    const char *label; /* in the table of w2v-eval */
    int digits;

    /* The rest is optional. */
    Occasion since;
    bool decides_best; /* the lowest wins; of several, the first decides first */
    double ceiling;    /* if not 0: values above it tell nothing, so the next statistic decides among them */
    Baseline baseline;
    const char *in_line, *in_bar; /* formats of shown_value(), for the console */
    const char *title, *about;    /* of its chart in the report */
} Statistic;

enum { MAX_STATISTICS = 12 };

typedef struct {
    const Statistic *statistics;
    double values[MAX_STATISTICS]; /* in the list's order */
} Score;

Score score_from_totals(const Statistic *statistics, const double totals[TOTAL_COUNT]);
Score uniform_score(const Statistic *statistics, double value);

/* As people read it: a share in percent. */
static inline double shown_value(const Score *score, int index) {
    const double value = score->values[index];
    return isnan(value) ? NAN
                        : (score->statistics[index].unit == UNIT_PERCENT ? 100 : 1) * value; /* never -nan */
}

/* Adds the statistics of that occasion to an object, and returns it. */
json_t *add_score_json(json_t *object, const Score *score, Occasion occasion);

/* The start of a line of metrics: the split, the update, and those statistics. */
json_t *metrics_line(const Score *score, Occasion occasion, int64_t update);

/* Adds "corpora", with the score of each under its name, if there are several. */
void add_corpora_json(json_t *line, const StringList *names, const Score *scores, Occasion occasion);

/* Never for a score that is NaN. */
bool is_better(const Score *score, const Score *other);

/* Those that decide, as the console shows them: "WER 9.16%, CER 2.50%". */
Phrase describe_deciding(const Score *score);

/* The first that decides which checkpoint is best. */
const Statistic *main_statistic(const Statistic *statistics);
