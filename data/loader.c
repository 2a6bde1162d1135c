#include "data/loader.h"

#include "base/alloc.h"
#include "base/outage.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    HostBatch batch;
    bool ready;
} Slot;

/* Batch n goes in slot n mod slot_count. */
struct Loader {
    BatchSource source;
    Slot *slots;
    pthread_t *workers;
    int64_t slot_count, worker_count;

    pthread_mutex_t lock; /* guards what follows, the slots' flags and source.choose */
    pthread_cond_t changed;
    int64_t claimed; /* batches that a worker has started on */
    int64_t taken;   /* batches handed over; the last is still in use */
    atomic_bool stopping;
    bool is_cut_short; /* by an outage */
};

/* Called with the lock held, which it gives up while it loads. */
static void load_one(Loader *loader) {
    const BatchSource *source = &loader->source;
    const int64_t number = loader->claimed++;
    Slot *slot = &loader->slots[number % loader->slot_count];
    if (source->choose)
        source->choose(source->state, number, &slot->batch);
    pthread_mutex_unlock(&loader->lock);
    source->load(source->state, number, &slot->batch);
    pthread_mutex_lock(&loader->lock);
    slot->ready = true;
    pthread_cond_broadcast(&loader->changed);
}

static void *work(void *argument) {
    Loader *loader = argument;
    outage_cancel_on(&loader->stopping);
    pthread_mutex_lock(&loader->lock);
    while (!loader->stopping && loader->claimed < loader->source.count) {
        if (loader->claimed - loader->taken < loader->slot_count - 1)
            load_one(loader);
        else
            pthread_cond_wait(&loader->changed, &loader->lock);
    }
    pthread_mutex_unlock(&loader->lock);
    return NULL;
}

Loader *loader_start(BatchSource source, int64_t workers) {
    Loader *loader = NEW(Loader, 1);
    *loader = (Loader){.source = source,
                       .slot_count = workers ? 2 * workers + 2 : 1,
                       .worker_count = workers,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .changed = PTHREAD_COND_INITIALIZER};
    loader->slots = NEW(Slot, loader->slot_count);
    loader->workers = NEW(pthread_t, workers);
    for (int64_t i = 0; i < workers; i++) {
        const int cause = pthread_create(&loader->workers[i], NULL, work, loader);
        if (cause)
            fatal("cannot start a loader thread: %s", strerror(cause));
    }
    return loader;
}

void loader_stop(Loader *loader) {
    if (!loader)
        return;
    pthread_mutex_lock(&loader->lock);
    loader->stopping = true;
    pthread_cond_broadcast(&loader->changed);
    pthread_mutex_unlock(&loader->lock);
    for (int64_t i = 0; i < loader->worker_count; i++)
        pthread_join(loader->workers[i], NULL);
    for (int64_t i = 0; i < loader->slot_count; i++)
        host_batch_free(&loader->slots[i].batch);
    free(loader->slots);
    free(loader->workers);
    free(loader->source.state);
    free(loader);
}

const HostBatch *loader_next(Loader *loader) {
    if (loader->is_cut_short || loader->taken == loader->source.count) /* only this thread writes these */
        return NULL;
    pthread_mutex_lock(&loader->lock);
    Slot *slot = &loader->slots[loader->taken % loader->slot_count];
    if (loader->worker_count == 0)
        load_one(loader);
    while (!slot->ready)
        pthread_cond_wait(&loader->changed, &loader->lock);
    slot->ready = false;
    loader->taken++;
    pthread_cond_broadcast(&loader->changed);
    pthread_mutex_unlock(&loader->lock);
    loader->is_cut_short = met_outage(&slot->batch) && loader->source.count < INT64_MAX;
    return &slot->batch;
}
