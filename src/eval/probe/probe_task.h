/* What a probe learns: the labelled recordings that it can use, and their labels as tokens.
 *
 * Both kinds of probe are CTC. For transcripts a recording is its frames, and the tokens are characters. For
 * classes it is one row, the mean of its frames, and its whole label is one token. */
#pragma once

#include "src/corpus/corpus.h"
#include "src/eval/frozen_model.h"
#include "src/eval/probe/fit.h"
#include "src/recognition/comparison.h"

typedef struct {
    const char *source;
    Recordings recordings;
    StringList texts; /* each one's label as it is compared, which may be empty */
} Labels;

/* How many labels have each fault. */
typedef struct {
    int64_t empty, too_long, unseen;
    int64_t in_both; /* recordings that are left out because the other side has their audio */
} LabelFaults;

typedef struct {
    bool by_frame;
    Labels train, test; /* recordings may be left out for their labels, or for --hours */
    StringList tokens;  /* the blank, and those of the training labels */
    json_t *ids;        /* of the tokens */
    LabelFaults faults;
    Vocabulary spelling; /* of no tokens; these two are for transcripts */
    Comparison comparison;
} ProbeTask;

/* Collective. Warns of every fault. Close it either way. */
bool task_open(ProbeTask *task, const Request *request, const FrozenModel *frozen, Error *error);
void task_close(ProbeTask *task);

/* The caller frees the items. A token that training lacks is −1. */
Targets targets_of(const ProbeTask *task, const char *label);

/* The accuracy on the test set of always answering with the commonest training label. */
double accuracy_of_guessing(const ProbeTask *task);
