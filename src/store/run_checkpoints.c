#include "src/store/run_checkpoints.h"

#include "src/store/validation_setup.h"

#include <stdlib.h>

/* `last` may be missing or behind, if it could not be set. */
int64_t last_checkpoint(const char *checkpoints) {
    int64_t last = follow_shortcut(checkpoints, LAST_SHORTCUT);
    if (last == NO_CHECKPOINT || !is_folder(checkpoint_path(checkpoints, last).chars)) {
        Updates updates;
        Error ignored;
        list_checkpoints(checkpoints, "", &updates, &ignored);
        last = updates.count > 0 ? updates.items[0] : NO_CHECKPOINT;
        free(updates.items);
    }
    return last;
}

static BestCheckpoint contender(const char *checkpoints, int64_t update, ValidationSetup *setup) {
    CheckpointState state;
    Error ignored;
    if (update == NO_CHECKPOINT ||
        !checkpoint_open(checkpoint_path(checkpoints, update).chars, VERIFY_STATE, &state, &ignored))
        return (BestCheckpoint){NO_CHECKPOINT};
    *setup = validation_setup(&state.settings, &state.corpus, state.validation.fingerprint);
    return (BestCheckpoint){update, state.valid, state.corpus.is_unclean};
}

/* `best` may be behind too: it is set after the checkpoint is written. */
BestCheckpoint best_checkpoint(const char *checkpoints) {
    ValidationSetup of_best = {0}, of_last = {0};
    const BestCheckpoint best = contender(checkpoints, follow_shortcut(checkpoints, BEST_SHORTCUT), &of_best);
    if (best.update == NO_CHECKPOINT)
        return best;
    const BestCheckpoint last = contender(checkpoints, last_checkpoint(checkpoints), &of_last);
    return last.update != NO_CHECKPOINT && are_comparable(of_best, of_last) &&
                   is_better(&last.score, &best.score)
               ? last
               : best;
}
