/* Linked into w2v-train, this makes scripted-train, in which time passes and work halts only as the
 * environment says. Tests of clocks, crashes and stalls then depend on no machine's speed.
 *
 *   BACKWARD_SECONDS, LOADER_SECONDS  the clock moves on by this for each micro-batch, and otherwise hardly
 *   HALT_AT_BACKWARD, HALT_AT_DISK    the thread halts before that backward pass, or that sync or rename,
 *                                     counted from 1, and leaves a file named "halted"
 *   NO_MEMORY_AFTER_WEIGHTS           once the weights are loaded, large allocations fail
 *
 * The watchdog sees progress until there is a file named "stalled". */
#include "base/activity.h"
#include "base/alloc.h"
#include "data/loader.h"
#include "model/model.h"
#include "src/engine/state_transfer.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* The linker sends calls of `name` here, and __real_name is the function itself. */
#define WRAP(Result, name, ...)        \
    Result __real_##name(__VA_ARGS__); \
    Result __wrap_##name(__VA_ARGS__); \
    Result __wrap_##name(__VA_ARGS__)

enum { MICROSECONDS = 1000000 };

/* Each thread has its own clock, so that a save in the background takes no time. */
static _Thread_local int64_t now = MICROSECONDS;
static _Atomic int64_t backward_passes, disk_steps, looks;

static atomic_bool has_weights;

static double scripted(const char *name) {
    const char *value = getenv(name);
    return value ? strtod(value, NULL) : 0;
}

static void halt_at(const char *name, int64_t count) {
    if (count != scripted(name))
        return;
    close(creat("halted", 0666));
    for (;;)
        pause();
}

WRAP(int, clock_gettime, clockid_t clock, struct timespec *time) {
    const int64_t reading = ++now;
    *time = (struct timespec){reading / MICROSECONDS, reading % MICROSECONDS * 1000};
    return 0;
}

WRAP(void, model_backward, Model *model, const Pass *pass) {
    halt_at("HALT_AT_BACKWARD", ++backward_passes);
    now += (int64_t)(scripted("BACKWARD_SECONDS") * MICROSECONDS);
    __real_model_backward(model, pass);
}

WRAP(const HostBatch *, loader_next, Loader *loader) {
    now += (int64_t)(scripted("LOADER_SECONDS") * MICROSECONDS);
    return __real_loader_next(loader);
}

WRAP(void, import_weights, const Optimizer *optimizer, float *weights) {
    has_weights = true;
    __real_import_weights(optimizer, weights);
}

WRAP(void *, try_allocate_aligned, int64_t bytes) {
    return has_weights && scripted("NO_MEMORY_AFTER_WEIGHTS") ? NULL : __real_try_allocate_aligned(bytes);
}

WRAP(int, fsync, int descriptor) {
    halt_at("HALT_AT_DISK", ++disk_steps);
    return __real_fsync(descriptor);
}

WRAP(int, rename, const char *from, const char *to) {
    halt_at("HALT_AT_DISK", ++disk_steps);
    return __real_rename(from, to);
}

WRAP(Activity, current_activity, void) {
    Activity activity = __real_current_activity();
    if (access("stalled", F_OK) != 0)
        activity.changes += ++looks;
    return activity;
}
