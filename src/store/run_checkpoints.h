/* The last and the best checkpoint of a run, for those who only read it. They say nothing of what fails. */
#pragma once

#include "model/objectives/statistics.h"
#include "src/store/checkpoint_names.h"

/* NO_CHECKPOINT if there is none. */
int64_t last_checkpoint(const char *checkpoints);

typedef struct {
    int64_t update; /* NO_CHECKPOINT if none has been validated */
    Score score;
    bool is_unclean;
} BestCheckpoint;

BestCheckpoint best_checkpoint(const char *checkpoints);
