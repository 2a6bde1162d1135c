#include "src/store/newest_checkpoint.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/outage.h"
#include "base/retry.h"
#include "src/store/checkpoint_names.h"

#include <stdlib.h>

enum { GRACE_SECONDS = 4 };

static bool list_patiently(const char *checkpoints, Updates *updates, Error *error) {
    Wait wait = {0};
    bool ok;
    while (!(ok = list_checkpoints(checkpoints, "", updates, error)) && is_storage_failure(error->cause) &&
           wait_for_storage(&wait, checkpoints, error->cause))
        free(updates->items);
    wait_end(&wait);
    return ok;
}

static bool opens(const char *checkpoints, int64_t update) {
    CheckpointState state;
    Error ignored;
    return checkpoint_open(checkpoint_path(checkpoints, update).chars, VERIFY_STATE, &state, &ignored);
}

/* Read errors are this checkpoint's own only if they last while the one before it opens. */
static bool open_patiently(const char *checkpoints, Updates updates, int64_t i, CheckpointState *state,
                           Error *error) {
    const PathText path = checkpoint_path(checkpoints, updates.items[i]);
    Retry alone = {fmin(GRACE_SECONDS, outage_patience())};
    Wait wait = {0};
    bool ok, goes_on = true;
    while (!(ok = checkpoint_open(path.chars, VERIFY_ALL, state, error)) &&
           is_storage_failure(error->cause) && goes_on)
        goes_on = i + 1 < updates.count && opens(checkpoints, updates.items[i + 1])
                      ? try_again(&alone)
                      : wait_for_storage(&wait, path.chars, error->cause);
    wait_end(&wait);
    return ok;
}

bool find_newest_checkpoint(const char *checkpoints, char **folder, CheckpointState *state, Error *error) {
    Updates updates;
    bool ok = list_patiently(checkpoints, &updates, error);
    *folder = NULL;
    for (int64_t i = 0; ok && !*folder && i < updates.count; i++) {
        const PathText path = checkpoint_path(checkpoints, updates.items[i]);
        if (open_patiently(checkpoints, updates, i, state, error))
            *folder = copy_string(path.chars);
        else if (outage_given_up(error) || is_from_later_release(path.chars))
            ok = false;
        else if (i + 1 < updates.count)
            log_warning("%s; trying the checkpoint before it", error->message);
        else
            ok = FAIL_IN(error, "no complete checkpoint is left (move %s away to start again)", checkpoints);
    }
    free(updates.items);
    return ok;
}
