/* A message is only its tag. All go by way of the leader, so their number grows no faster than the ranks'. */
#include "dist/pulse.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "dist/world.h"

#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PROGRESS = 1, STOP = 2, PRESENT = 4 }; /* bits of a tag */
enum { NAP_MICROSECONDS = 20000, NAPS_A_BEAT = 5 };

static pthread_t thread;
static atomic_bool running, heard_stop, calls_roll;
static int64_t *silent_beats; /* of each rank */
static _Atomic Silence longest_silence;
static bool (*told_to_stop)(void);

static void send_to(int rank, int flags) {
    MPI_Request request;
    MPI_Isend(NULL, 0, MPI_BYTE, rank, flags, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
} // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): a freed request needs no wait

static int receive_all(void) {
    int flags = 0, found;
    MPI_Status status;
    while (MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &status), found) {
        MPI_Recv(NULL, 0, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        flags |= status.MPI_TAG;
        if (status.MPI_TAG & PRESENT)
            silent_beats[status.MPI_SOURCE] = 0;
    }
    return flags;
}

/* The leader and each other rank watch one another. */
static void call_roll(bool has_progressed) {
    Silence longest = {0};
    for (int rank = is_leader(); rank < (is_leader() ? world().size : 1); rank++) {
        if (calls_roll && has_progressed)
            send_to(rank, PRESENT);
        silent_beats[rank] = calls_roll ? silent_beats[rank] + 1 : 0;
        const float seconds = (float)(silent_beats[rank] * NAPS_A_BEAT * NAP_MICROSECONDS) / 1e6f;
        longest = seconds > longest.seconds ? (Silence){seconds, rank} : longest;
    }
    longest_silence = longest;
}

static void beat(bool has_pulsed, int heard) {
    if (heard & PROGRESS)
        activity_tick();
    if (heard & STOP)
        heard_stop = true;
    if (!has_pulsed && !(heard & PROGRESS))
        return;
    const int stop = told_to_stop() || heard_stop ? STOP : 0;
    for (int rank = 1; is_leader() && rank < world().size; rank++)
        send_to(rank, PROGRESS | stop);
    if (!is_leader() && (has_pulsed || (stop && !heard_stop)))
        send_to(0, (has_pulsed ? PROGRESS : 0) | stop);
}

static void *keep_beating(void *unused) {
    Activity passed_on = {0};
    for (int64_t naps = 0; running; usleep(NAP_MICROSECONDS))
        if (++naps % NAPS_A_BEAT == 0) {
            const Activity now = current_activity();
            const int heard = receive_all();
            call_roll(now.changes != passed_on.changes);
            beat(now.pulses != passed_on.pulses, heard);
            passed_on = now;
            passed_on.changes += (heard & PROGRESS) != 0; /* that tick is not this rank's own */
        }
    return unused;
}

void pulse_start(bool (*is_told_to_stop)(void)) {
    int granted = MPI_THREAD_SINGLE;
    if (world().size > 1)
        MPI_Query_thread(&granted);
    if (granted < MPI_THREAD_MULTIPLE)
        return;
    told_to_stop = is_told_to_stop;
    silent_beats = NEW(int64_t, world().size);
    running = true;
    const int cause = pthread_create(&thread, NULL, keep_beating, NULL);
    if (cause)
        fatal("cannot start a thread: %s", strerror(cause));
}

void pulse_stop(void) {
    if (!atomic_exchange(&running, false))
        return;
    pthread_join(thread, NULL);
    free(silent_beats);
    longest_silence = (Silence){0};
}

void pulse_call_roll(bool is_on) {
    calls_roll = is_on;
}

Silence pulse_longest_silence(void) {
    return longest_silence;
}

bool pulse_heard_stop(void) {
    return heard_stop;
}
