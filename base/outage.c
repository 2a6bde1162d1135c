#include "base/outage.h"

#include "base/activity.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/option_names.h"
#include "base/text.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define FIRST_NAP_SECONDS 0.01
#define LONGEST_NAP_SECONDS 2.0
#define NAP_SLICE_SECONDS 0.05 /* between looks at whether to stop */

static double patience, deadline = INFINITY;
static bool (*told_to_stop)(void);
static _Thread_local const atomic_bool *cancelled;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards what follows */
static int waiting_threads;
static double longest_wait;
static _Atomic GivingUp given_up;
static Error reason;

void outage_configure(double patience_seconds, bool (*should_stop)(void)) {
    patience = patience_seconds;
    told_to_stop = should_stop;
}

double outage_patience(void) {
    return patience;
}

void outage_set_deadline(double time) {
    deadline = time;
}

void outage_cancel_on(const atomic_bool *flag) {
    cancelled = flag;
}

bool is_read_error(int cause) {
    static const int OF_THE_FILE[] = {0,      ENOENT, ENOTDIR, EACCES, EPERM, ELOOP, ENAMETOOLONG,
                                      EISDIR, EINVAL, EILSEQ,  ENXIO /* a socket */};
    for (size_t i = 0; i < sizeof OF_THE_FILE / sizeof *OF_THE_FILE; i++)
        if (cause == OF_THE_FILE[i])
            return false;
    return true;
}

static bool is_called_off(void) {
    return given_up || (cancelled && *cancelled);
}

static void give_up(GivingUp why, const Wait *wait, const char *path, int cause) {
    pthread_mutex_lock(&lock);
    if (!is_called_off()) {
        error_set(&reason, "cannot read %s: %s; its storage has been down for %s%s", path, strerror(cause),
                  as_duration(wait->seconds).chars,
                  why == GAVE_UP_PAST_PATIENCE
                      ? phrase(", which is longer than %s", option_name("data.outage_patience").chars).chars
                      : "");
        given_up = why;
    }
    pthread_mutex_unlock(&lock);
}

/* A try that fails may itself take long, so the time between naps counts too. */
static bool nap(Wait *wait, double at_most, const char *path, int cause) {
    const double since = wait->nap > 0 ? wait->woke_at : clock_seconds();
    wait->nap = fmin(fmax(1.5 * wait->nap, FIRST_NAP_SECONDS), LONGEST_NAP_SECONDS);
    const double seconds = fmin(wait->nap, at_most);
    for (int slice = 0; slice * NAP_SLICE_SECONDS < seconds; slice++) {
        if (wait->is_last_try)
            give_up(GAVE_UP_TO_STOP, wait, path, cause);
        if (is_called_off())
            return false;
        wait->is_last_try =
            (told_to_stop && told_to_stop()) || (wait->is_announced && clock_seconds() > deadline);
        if (wait->is_last_try) /* the storage may be back by now */
            return true;
        activity_pulse();
        usleep((useconds_t)(1e6 * fmin(seconds - slice * NAP_SLICE_SECONDS, NAP_SLICE_SECONDS)));
    }
    wait->woke_at = clock_seconds();
    wait->seconds += fmax(wait->woke_at - since, seconds);
    return true;
}

bool pause_before_retry(Wait *wait, const char *path, int cause) {
    const double at_most = 0.25;
    return nap(wait, at_most, path, cause);
}

static void announce(Wait *wait, const char *path, int cause) {
    wait->is_announced = true;
    pthread_mutex_lock(&lock);
    const bool is_first = waiting_threads++ == 0;
    pthread_mutex_unlock(&lock);
    if (is_first)
        log_at(LOG_RANK_WARNING,
               "cannot read %s: %s. Its storage seems to be down; waiting for up to %s (%s)", path,
               strerror(cause), as_duration(patience).chars, option_name("data.outage_patience").chars);
}

bool wait_for_storage(Wait *wait, const char *path, int cause) {
    if (wait->seconds >= patience)
        give_up(GAVE_UP_PAST_PATIENCE, wait, path, cause);
    if (is_called_off())
        return false;
    if (!wait->is_announced)
        announce(wait, path, cause);
    return nap(wait, patience - wait->seconds, path, cause);
}

void wait_end(Wait *wait) {
    if (!wait->is_announced)
        return;
    wait->is_announced = false;
    pthread_mutex_lock(&lock);
    const bool is_last = --waiting_threads == 0;
    const double seconds = fmax(longest_wait, wait->seconds);
    longest_wait = is_last ? 0 : seconds;
    pthread_mutex_unlock(&lock);
    if (is_last && !is_called_off())
        log_at(LOG_RANK_WARNING, "the storage is back after %s", as_duration(seconds).chars);
}

GivingUp outage_given_up(Error *error) {
    const GivingUp why = given_up;
    if (why) /* the reason was written first, and stays */
        *error = reason;
    return why;
}
