/* Which checkpoints of a run stay, and which is the best. A job reads the state of each once. Nothing is
 * removed that it could not read. One thread at a time. */
#pragma once

#include "model/objectives/statistics.h"
#include "src/store/checkpoint_names.h"

typedef struct KeptCheckpoint KeptCheckpoint;

/* Start from {folder}. */
typedef struct {
    const char *folder;
    KeptCheckpoint *items; /* newest first */
    int64_t count;
    bool tidying_has_failed; /* the last time */
    bool is_only_read;       /* so nothing is said of them */
} KeptCheckpoints;

void kept_destroy(KeptCheckpoints *kept);

/* With `newest` the update of the newest whole checkpoint: sets the shortcuts, and removes what is unfinished
 * and the older checkpoints past `keep` (0: none). The best of each validation setup stays. Any that is newer
 * was passed over as unreadable. A failure is a warning. */
void kept_tidy(KeptCheckpoints *kept, int64_t newest, int64_t keep);

/* Before a save: gives other names to whatever has its name, and to older ones that were passed over. */
bool kept_make_room(KeptCheckpoints *kept, int64_t update, Error *error);

/* After a checkpoint's state has changed. */
void kept_forget(KeptCheckpoints *kept, int64_t update);

typedef struct {
    int64_t update; /* NO_CHECKPOINT if none has been validated */
    Score score;
    bool is_unclean;
} BestCheckpoint;

/* As of the last tidying. */
BestCheckpoint kept_best(const KeptCheckpoints *kept);

/* For those who only read a run. It goes by the scores, since `best` may be behind, or lost in a copy. */
BestCheckpoint best_checkpoint(const char *checkpoints);

/* The newest that was not saved during a collapse, or NO_CHECKPOINT. */
int64_t kept_last_healthy(const KeptCheckpoints *kept);
