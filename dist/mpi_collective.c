/* MPI's non-blocking collectives make no progress by themselves, so a thread of ours runs blocking ones. */
#include "dist/collective.h"

#include "base/alloc.h"
#include "dist/world.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Collective collective;
    Device *device;
    pthread_t thread;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t changed;
    Exchange *queue;
    int64_t queued, done, capacity;
    bool closing;
} MpiCollective;

static void run(Device *device, Exchange exchange) {
    world_meet(); /* leaves the core to backward until every rank has come this far */
    device->runtime.record(device, STREAM_REDUCE, exchange.start);
    world_exchange(exchange.kind, exchange.tensor);
    device->runtime.record(device, STREAM_REDUCE, exchange.end);
}

static void *serve(void *argument) {
    MpiCollective *mpi = argument;
    pthread_mutex_lock(&mpi->lock);
    while (!mpi->closing) {
        if (mpi->done == mpi->queued) {
            pthread_cond_wait(&mpi->changed, &mpi->lock);
            continue;
        }
        const Exchange next = mpi->queue[mpi->done];
        pthread_mutex_unlock(&mpi->lock);
        run(mpi->device, next);
        pthread_mutex_lock(&mpi->lock);
        mpi->done++;
        pthread_cond_broadcast(&mpi->changed);
    }
    pthread_mutex_unlock(&mpi->lock);
    return NULL;
}

static void start(Collective *collective, Exchange exchange) {
    MpiCollective *mpi = (MpiCollective *)collective;
    pthread_mutex_lock(&mpi->lock);
    RESERVE(mpi->queue, mpi->capacity, mpi->queued + 1);
    mpi->queue[mpi->queued++] = exchange;
    pthread_cond_broadcast(&mpi->changed);
    pthread_mutex_unlock(&mpi->lock);
}

static void wait_for_all(Collective *collective) {
    MpiCollective *mpi = (MpiCollective *)collective;
    pthread_mutex_lock(&mpi->lock);
    while (mpi->done < mpi->queued)
        pthread_cond_wait(&mpi->changed, &mpi->lock);
    mpi->done = mpi->queued = 0;
    pthread_mutex_unlock(&mpi->lock);
}

static void close_collective(Collective *collective) {
    MpiCollective *mpi = (MpiCollective *)collective;
    pthread_mutex_lock(&mpi->lock);
    mpi->closing = true;
    pthread_cond_broadcast(&mpi->changed);
    pthread_mutex_unlock(&mpi->lock);
    pthread_join(mpi->thread, NULL);
    free(mpi->queue);
    free(mpi);
}

Collective *open_mpi_collective(Device *device) {
    REQUIRE(device->is_host);
    MpiCollective *mpi = NEW(MpiCollective, 1);
    *mpi = (MpiCollective){.collective = {"MPI", start, wait_for_all, close_collective},
                           .device = device,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .changed = PTHREAD_COND_INITIALIZER};
    const int cause = pthread_create(&mpi->thread, NULL, serve, mpi);
    if (cause)
        fatal("cannot start the all-reduce thread: %s", strerror(cause));
    return &mpi->collective;
}
