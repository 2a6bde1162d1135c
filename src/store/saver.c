#include "src/store/saver.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/durable.h"
#include "base/files.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/retry.h"
#include "dist/world.h"
#include "src/engine/state_transfer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool check_finite(const Parameters *parameters, const float *flat, Error *error) {
    for (const ParameterEntry *entry = parameters->entries;
         entry < parameters->entries + parameters->entry_count; entry++) {
        int infinite = 0;
        activity_pulse();
        for (int64_t i = 0; i < entry->count; i++)
            infinite |= !isfinite(flat[entry->offset + i]);
        if (infinite)
            return FAIL(error,
                        "training has diverged: %s is not finite, so it is not saved; lower optimizer.lr",
                        entry->name);
    }
    return true;
}

double write_patience(const Settings *settings) {
    const double most_seconds = 10;
    return fmin(settings->data.outage_patience, most_seconds);
}

/* The room is made once. A try that fails may already have put the checkpoint there, and then only its name
 * is left to be synced. */
static bool try_to_write(Saver *saver, const char *path, bool *has_room, Error *error) {
    const CheckpointState *state = &saver->request.state;
    if (saver->request.only_state)
        return checkpoint_amend(path, state, saver->unwritten_metrics, error);
    if (*has_room && is_folder(path))
        return rename_durably(path, path, error);
    *has_room = *has_room || kept_make_room(saver->kept, state->progress.update, error);
    return *has_room && checkpoint_write(path, state, saver->optimizer->parameters, saver->snapshot,
                                         saver->unwritten_metrics, error);
}

static ExitStatus write_checkpoint(Saver *saver, const char *path) {
    const Parameters *parameters = saver->optimizer->parameters;
    Error *error = &saver->outcome.error;
    double start = clock_seconds();
    if (!check_finite(parameters, saver->snapshot.weights, error) ||
        !check_finite(parameters, saver->snapshot.second_moments, error))
        return STATUS_DIVERGED;
    Retry retry = {write_patience(&saver->request.state.settings)};
    for (bool has_room = false; !try_to_write(saver, path, &has_room, error); start = clock_seconds()) {
        const bool is_first = retry.nap == 0;
        if (!error->cause || error->cause == EFBIG || !try_again(&retry))
            return STATUS_FAILED;
        if (is_first)
            log_warning("%s; trying again", error->message);
    }
    const int64_t update = saver->request.state.progress.update;
    kept_forget(saver->kept, update);
    kept_tidy(saver->kept, update, saver->request.keep);
    saver->outcome.seconds = clock_seconds() - start;
    return STATUS_OK;
}

static void *save(void *argument) {
    Saver *saver = argument;
    const PathText path = checkpoint_path(saver->kept->folder, saver->request.state.progress.update);
    saver->outcome.status = write_checkpoint(saver, path.chars);
    if (saver->outcome.status == STATUS_OK && !saver->request.only_state)
        log_info("saved %s in %.2f s; training waited %.2f s", path.chars, saver->outcome.seconds,
                 saver->held_up_seconds);
    if (saver->request.only_state) /* which says nothing of how long a save takes */
        saver->outcome.seconds = 0;
    saver->done = true;
    return NULL;
}

static bool make_room(float **room, int64_t bytes) {
    *room = try_allocate_aligned(bytes);
    activity_pulse();
    return *room && memset(*room, 0, (size_t)bytes);
}

/* An allocation past a control group's limit succeeds, and the process is killed on touching it. */
bool saver_create(Saver *saver, KeptCheckpoints *kept, const Optimizer *optimizer,
                  const Vocabulary *vocabulary, const SplitRecord *split, Error *error) {
    char *text = split_text(split);
    *saver = (Saver){kept, optimizer, text, .snapshot = {.vocabulary = vocabulary, .split = text}};
    Snapshot *copy = &saver->snapshot;
    const int64_t bytes = tensor_bytes(optimizer->parameters->master);
    if (!is_leader() || (3 * bytes <= available_host_memory() && make_room(&copy->weights, bytes) &&
                         make_room(&copy->first_moments, bytes) && make_room(&copy->second_moments, bytes)))
        return true;
    return FAIL(error,
                "rank 0 needs %.1f MiB more host memory, for the copy of the weights and moments from which "
                "checkpoints are written; give the job more",
                3 * (double)bytes / MIB);
}

void saver_destroy(Saver *saver) {
    saver_collect(saver, true);
    free(saver->split);
    free(saver->snapshot.weights);
    free(saver->snapshot.first_moments);
    free(saver->snapshot.second_moments);
}

void saver_start(Saver *saver, const SaveRequest *request) {
    const double start = clock_seconds();
    const Snapshot *copy = &saver->snapshot;
    saver_collect(saver, true);
    export_state(saver->optimizer, copy->weights, copy->first_moments, copy->second_moments);
    if (!is_leader())
        return;
    saver->request = *request;
    saver->unwritten_metrics = copy_string(request->unwritten_metrics);
    saver->held_up_seconds = clock_seconds() - start;
    saver->started = true;
    saver->done = false;
    const int cause = pthread_create(&saver->thread, NULL, save, saver);
    if (cause)
        fatal("cannot start the thread that saves: %s", strerror(cause));
}

void saver_collect(Saver *saver, bool wait) {
    if (!saver->started || !(wait || saver->done))
        return;
    pthread_join(saver->thread, NULL);
    free(saver->unwritten_metrics);
    saver->started = false;
    saver->last = saver->outcome;
    saver->failures_in_a_row = saver->last.status == STATUS_OK ? 0 : saver->failures_in_a_row + 1;
    if (saver->last.status == STATUS_FAILED)
        log_warning("a checkpoint was not saved, and the older ones are safe: %s", saver->last.error.message);
}
