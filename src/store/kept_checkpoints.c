#include "src/store/kept_checkpoints.h"

#include "base/alloc.h"
#include "base/durable.h"
#include "base/log.h"
#include "src/store/validation_setup.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

typedef enum { UNREAD, READ, OUT_OF_REACH, DAMAGED, PASSED_OVER } Standing;

struct KeptCheckpoint {
    int64_t update;
    Standing standing;

    /* Once it is read. */
    Score valid;
    ValidationSetup setup;
    int64_t clips; /* that were scored; 0 if that is not known */
    bool is_collapsed, is_unclean, is_best;
};

void kept_destroy(KeptCheckpoints *kept) {
    free(kept->items);
    *kept = (KeptCheckpoints){0};
}

static KeptCheckpoint *find(const KeptCheckpoints *kept, int64_t update) {
    for (int64_t i = 0; i < kept->count; i++)
        if (kept->items[i].update == update)
            return &kept->items[i];
    return NULL;
}

void kept_forget(KeptCheckpoints *kept, int64_t update) {
    KeptCheckpoint *item = find(kept, update);
    if (item)
        item->standing = UNREAD;
}

int64_t kept_last_healthy(const KeptCheckpoints *kept) {
    for (int64_t i = 0; i < kept->count; i++)
        if (kept->items[i].standing == READ && !kept->items[i].is_collapsed)
            return kept->items[i].update;
    return NO_CHECKPOINT;
}

static BestCheckpoint as_best(const KeptCheckpoint *item) {
    return item && item->standing == READ ? (BestCheckpoint){item->update, item->valid, item->is_unclean}
                                          : (BestCheckpoint){NO_CHECKPOINT};
}

BestCheckpoint kept_best(const KeptCheckpoints *kept) {
    return as_best(kept->count > 0 ? find(kept, follow_shortcut(kept->folder, BEST_SHORTCUT)) : NULL);
}

/* ---- Taking stock ---- */

static void read_state(const KeptCheckpoints *kept, KeptCheckpoint *item) {
    const PathText path = checkpoint_path(kept->folder, item->update);
    CheckpointState state;
    Error error;
    if (checkpoint_open(path.chars, VERIFY_STATE, &state, &error)) {
        *item =
            (KeptCheckpoint){item->update,
                             READ,
                             state.valid,
                             validation_setup(&state.settings, &state.corpus, state.validation.fingerprint),
                             state.validation.most_clips,
                             state.running.health.collapsed_for > 0,
                             state.corpus.is_unclean};
        return;
    }
    if (item->standing == UNREAD && !kept->is_only_read)
        log_warning("%s; that checkpoint is kept", error.message);
    item->standing = is_storage_failure(error.cause) ? OUT_OF_REACH : DAMAGED;
}

/* The user may have added or removed some. */
static bool take_stock(KeptCheckpoints *kept, int64_t newest, Error *error) {
    Updates found;
    if (!list_checkpoints(kept->folder, "", &found, error)) {
        free(found.items);
        return false;
    }
    KeptCheckpoint *items = NEW(KeptCheckpoint, found.count);
    for (int64_t i = 0, old = 0; i < found.count; i++) {
        const int64_t update = found.items[i];
        while (old < kept->count && kept->items[old].update > update)
            old++;
        const bool is_known = old < kept->count && kept->items[old].update == update;
        items[i] =
            is_known ? kept->items[old] : (KeptCheckpoint){update, update > newest ? PASSED_OVER : UNREAD};
        if (items[i].standing != READ && items[i].standing != PASSED_OVER)
            read_state(kept, &items[i]);
    }
    free(kept->items);
    kept->items = items;
    kept->count = found.count;
    free(found.items);
    return true;
}

/* ---- The best ---- */

static bool is_candidate(const KeptCheckpoint *item) {
    const Score worst = uniform_score(NULL, INFINITY);
    return item->standing == READ && is_better(&item->valid, &worst);
}

/* A score of fewer clips gives way, whatever it is. */
static bool beats(const KeptCheckpoint *item, const KeptCheckpoint *other) {
    return item->clips && other->clips && item->clips != other->clips
               ? item->clips > other->clips
               : is_better(&item->valid, &other->valid);
}

/* Marks the best of each validation setup, and returns that of the newest checkpoint's. A tie goes to the
 * newer. */
static int64_t choose_best(const KeptCheckpoints *kept, const KeptCheckpoint *newest) {
    KeptCheckpoint **leaders = NEW(KeptCheckpoint *, kept->count);
    int64_t count = 0, best = NO_CHECKPOINT;
    for (KeptCheckpoint *item = kept->items; item < kept->items + kept->count; item++) {
        item->is_best = false;
        if (!is_candidate(item))
            continue;
        int64_t i = 0;
        while (i < count && !are_comparable(leaders[i]->setup, item->setup))
            i++;
        if (i == count)
            leaders[count++] = item;
        else if (beats(item, leaders[i]))
            leaders[i] = item;
    }
    while (count-- > 0) {
        leaders[count]->is_best = true;
        if (are_comparable(leaders[count]->setup, newest->setup))
            best = leaders[count]->update;
    }
    free(leaders);
    return best;
}

BestCheckpoint best_checkpoint(const char *checkpoints) {
    KeptCheckpoints kept = {checkpoints, .is_only_read = true};
    Error ignored;
    take_stock(&kept, last_checkpoint(checkpoints), &ignored);
    int64_t newest = 0;
    while (newest < kept.count && kept.items[newest].standing != READ)
        newest++;
    const BestCheckpoint best =
        as_best(newest < kept.count ? find(&kept, choose_best(&kept, &kept.items[newest])) : NULL);
    kept_destroy(&kept);
    return best;
}

/* One that is out of reach keeps the title until it can be compared again. */
static bool set_best(const KeptCheckpoints *kept, const KeptCheckpoint *newest, Error *error) {
    const int64_t best = choose_best(kept, newest);
    const KeptCheckpoint *holder = find(kept, follow_shortcut(kept->folder, BEST_SHORTCUT));
    return (holder && holder->standing == OUT_OF_REACH) ||
           set_shortcut(kept->folder, BEST_SHORTCUT, best, error);
}

/* ---- Removing ---- */

static PathText with_suffix(const char *checkpoints, int64_t update, const char *suffix) {
    return in_folder("", phrase("%s%s", checkpoint_path(checkpoints, update).chars, suffix).chars);
}

static bool remove_unfinished(const char *checkpoints, Error *error) {
    Updates unfinished;
    bool ok = list_checkpoints(checkpoints, PARTIAL_SUFFIX, &unfinished, error);
    for (int64_t i = 0; i < unfinished.count; i++)
        ok &= remove_tree(with_suffix(checkpoints, unfinished.items[i], PARTIAL_SUFFIX).chars, error);
    free(unfinished.items);
    return ok;
}

/* Only renames them, so that a crash does not leave half a checkpoint under a whole one's name. A shortcut
 * that could not be moved keeps its checkpoint. */
static bool discard_old(const KeptCheckpoints *kept, int64_t keep, Error *error) {
    const int64_t last = follow_shortcut(kept->folder, LAST_SHORTCUT),
                  best = follow_shortcut(kept->folder, BEST_SHORTCUT);
    bool ok = true;
    for (int64_t i = 0, seen = 0; keep > 0 && i < kept->count; i++) {
        const KeptCheckpoint *item = &kept->items[i];
        if (item->standing == READ && ++seen > keep && !item->is_best && item->update != last &&
            item->update != best)
            ok &= rename_durably(checkpoint_path(kept->folder, item->update).chars,
                                 with_suffix(kept->folder, item->update, PARTIAL_SUFFIX).chars, error);
    }
    return ok;
}

/* A step that fails does not hold up the others. */
static bool tidy(KeptCheckpoints *kept, int64_t newest, int64_t keep, Error *error) {
    bool ok = set_shortcut(kept->folder, LAST_SHORTCUT, newest, error);
    if (!take_stock(kept, newest, error))
        return false;
    const KeptCheckpoint *item = find(kept, newest);
    if (!item || item->standing != READ)
        return FAIL(error, "the newest cannot be read");
    ok &= set_best(kept, item, error);
    ok &= discard_old(kept, keep, error);
    return remove_unfinished(kept->folder, error) && ok;
}

void kept_tidy(KeptCheckpoints *kept, int64_t newest, int64_t keep) {
    Error error;
    const bool ok = tidy(kept, newest, keep, &error);
    if (!ok && !kept->tidying_has_failed)
        log_warning("the checkpoints could not be cleaned up, which is tried again after each save: %s",
                    error.message);
    kept->tidying_has_failed = !ok;
}

/* ---- Those that were passed over ---- */

static bool set_aside(const char *checkpoints, int64_t update, Error *error) {
    const PathText path = checkpoint_path(checkpoints, update);
    PathText aside = with_suffix(checkpoints, update, ".unread");
    for (int number = 2; access(aside.chars, F_OK) == 0; number++)
        aside = with_suffix(checkpoints, update, phrase(".unread%d", number).chars);
    if (access(path.chars, F_OK) != 0 || rename(path.chars, aside.chars) != 0)
        return errno == ENOENT || FAIL_ERRNO(error, errno, "cannot set %s aside", path.chars);
    log_note("the checkpoint that could not be read is kept as %s", aside.chars);
    return true;
}

bool kept_make_room(KeptCheckpoints *kept, int64_t update, Error *error) {
    for (int64_t i = 0; i < kept->count; i++) {
        KeptCheckpoint *item = &kept->items[i];
        if (item->standing == PASSED_OVER && item->update < update &&
            set_aside(kept->folder, item->update, error))
            item->standing = UNREAD;
    }
    kept_forget(kept, update);
    return set_aside(kept->folder, update, error);
}
