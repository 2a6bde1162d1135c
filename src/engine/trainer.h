/* One update: this rank's micro-batches, in one or more passes forward and backward, the sum over the ranks,
 * and the optimizer's step. It allocates nothing and waits for the device once, at its end. */
#pragma once

#include "data/loader.h"
#include "dist/reducer.h"
#include "src/corpus/bad_audio.h"
#include "src/engine/feature_cache.h"
#include "src/engine/feeder.h"
#include "src/engine/memory_plan.h"
#include "src/engine/optimizer.h"
#include "src/engine/timeline.h"

/* For checks: called before each pass's forward and backward, and with no pass before the step. */
typedef struct {
    void (*call)(void *context, Phase next, Pass *pass);
    void *context;
} Inspector;

typedef struct {
    Model *model;
    Optimizer optimizer;
    Feeder feeder;
    FeatureCache features;
    Reducer reducer;
    Timeline timeline;
    Tensor totals;
    double *host_totals;      /* pinned */
    Range share;              /* this rank's micro-batches of an update */
    int64_t batches_per_pass; /* at most */

    bool is_starved; /* the loader has come up empty, and is not asked again */

    /* The caller sets these. */
    Loader *loader;
    BadClips *bad_clips; /* optional */
    bool is_last;        /* no update follows, so nothing is fetched for one */
    bool diagnose;       /* look for a culprit, which is slow */
    Inspector inspector; /* optional */
} Trainer;

/* Collective. Plans the model for the shapes, and allocates it. */
bool trainer_create(Trainer *trainer, Model *model, const Settings *settings, const Shapes *shapes,
                    Error *error);
void trainer_destroy(Trainer *trainer);

typedef struct {
    double totals[TOTAL_COUNT];  /* over all ranks */
    double seconds[PHASE_COUNT]; /* of this rank */
    bool starved;                /* this rank lacked a batch, so no rank has changed its weights */
    const char *culprit;         /* a tensor whose gradient is not finite */
} UpdateResult;

/* Collective. */
UpdateResult trainer_update(Trainer *trainer, int64_t updates_done);
