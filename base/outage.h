/* Waiting for storage that is away. Any number of threads may wait at once, and the user hears of it once.
 * When one gives up, all of this process do, for good. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>

/* Before anything is read. `should_stop` is optional, and is called from any thread. */
void outage_configure(double patience_seconds, bool (*should_stop)(void));
double outage_patience(void);

/* No outage is waited for past this reading of clock_seconds(). That too is giving up in order to stop. */
void outage_set_deadline(double time);

/* The calling thread's waits end once the flag is set, and that is not giving up. */
void outage_cancel_on(const atomic_bool *flag);

/* Whether a read that gave this errno says only that the storage has failed, and nothing of the file. */
bool is_read_error(int cause);

/* One thread's wait for one thing. Start from {0}. */
typedef struct {
    double seconds; /* so far */
    double nap, woke_at;
    bool is_announced, is_last_try;
} Wait;

/* Sleeps before the next try at `path`, which failed with the errno `cause`. False if there is to be none.
 * Waiting counts as progress, on every rank. */
bool wait_for_storage(Wait *wait, const char *path, int cause);

/* The same where there is no sign of an outage: in silence, and with no limit. */
bool pause_before_retry(Wait *wait, const char *path, int cause);

void wait_end(Wait *wait);

typedef enum { NOT_GIVEN_UP, GAVE_UP_TO_STOP, GAVE_UP_PAST_PATIENCE } GivingUp;

/* Sets the error, unless that is NOT_GIVEN_UP. */
GivingUp outage_given_up(Error *error);
