#include "src/monitor/watchdog.h"

#include "base/activity.h"
#include "base/error.h"
#include "base/log.h"
#include "base/option_names.h"
#include "dist/pulse.h"
#include "src/monitor/signals.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { NAPS_A_SECOND = 10, NAPS_BEFORE_TELLING = 3, RANKS_THAT_TELL = 2 };
enum { LEAST_SECONDS_TO_JOIN = 30 }; /* MPI shows no progress while it starts */

static void start_thread(void *(*work)(void *), void *argument) {
    pthread_t thread;
    const int cause = pthread_create(&thread, NULL, work, argument);
    if (cause)
        fatal("cannot start the watchdog: %s", strerror(cause));
    pthread_detach(thread);
}

/* On a thread of its own, since the console may block. */
static void *tell_of_termination(void *unused) {
    const Activity now = current_activity();
    log_at(LOG_RANK_WARNING, "rank %d was told to end while in %s of update %" PRId64, now.rank, now.phase,
           now.update);
    return unused;
}

/* It counts its own naps, not the clock, so that time during which the whole job was suspended does not
 * count. */
static void *watch(void *timeout_seconds) {
    const double timeout = *(const double *)timeout_seconds;
    bool told = false;
    for (int64_t seen = -1, naps = 0;; usleep(1000000 / NAPS_A_SECOND)) {
        const Activity now = current_activity();
        naps = now.changes == seen ? naps + 1 : 0;
        seen = now.changes;
        const double limit = now.phase ? timeout : fmax(timeout, LEAST_SECONDS_TO_JOIN);
        if (timeout > 0 && (double)naps > limit * NAPS_A_SECOND)
            fatal("no progress for %g s (%s): %s", limit, option_name("run.timeout").chars,
                  now.phase ? "this rank, or one that it waits for, has stalled"
                            : "not every rank has joined the job");
        const Silence silence = pulse_longest_silence();
        if (timeout > 0 && silence.seconds > timeout)
            fatal("no progress for %g s (%s): rank %d has stalled", timeout, option_name("run.timeout").chars,
                  silence.rank);
        /* When a rank dies, the launcher sends the others SIGTERM, and soon SIGKILL. Two speak, in case one
         * is it. */
        if (stop_signal() == SIGTERM && naps >= NAPS_BEFORE_TELLING && !told && now.update != NOT_TRAINING &&
            now.rank < RANKS_THAT_TELL) {
            start_thread(tell_of_termination, NULL);
            told = true;
        }
    }
    return NULL;
}

void start_watchdog(double timeout_seconds) {
    static double timeout;
    timeout = timeout_seconds;
    start_thread(watch, &timeout);
}
