/* The ranks of the job, and what their hosts exchange. A lone task is one rank, and never starts MPI. Every
 * rank must make the same calls in the same order, one thread at a time. */
#pragma once

#include "base/text.h"
#include "kernels/device.h"

#include <stdint.h>

typedef struct {
    int rank, size;
    int local_rank, local_size; /* on this host */
    bool launched;
} World;

/* Fails if the launcher started several tasks that MPI cannot join. */
bool world_start(Error *error);
void world_stop(void);
World world(void);

Phrase mpi_version(void); /* with its name; needs no world_start() */

static inline bool is_leader(void) {
    return world().rank == 0;
}

/* True if every rank passes true. Otherwise all get the message of the first rank that failed. */
bool world_agree(bool ok, Error *error);

/* Of the ranks' values. */
int64_t world_least(int64_t value);

static inline bool world_any(bool value) {
    return world_least(!value) == 0;
}

/* In place. */
void world_sum_integers(int64_t *values, int64_t count);
void world_sum_doubles(double *values, int64_t count);

/* Of a dense tensor of floating-point numbers in the host's memory. */
void world_exchange(ExchangeKind kind, Tensor tensor);

/* From the leader. */
void world_broadcast(void *bytes, int64_t size);

/* From one rank to another, and only those two call it. If they are the same, it does nothing. */
void world_send(void *bytes, int64_t size, int from, int to);

/* Every rank's `size` bytes, in the order of ranks: of the job, or of this host. */
void world_gather(void *all, const void *own, int64_t size);
void host_gather(void *all, const void *own, int64_t size);

/* Every rank's `size` bytes to the leader alone, and from it. Only the leader needs `all`. */
void gather_to_leader(void *all, const void *own, int64_t size);
void scatter_from_leader(const void *all, void *own, int64_t size);

/* As world_gather(), for lists of any length. The caller frees the result. */
void *world_concatenate(const void *own, int64_t count, int64_t item_size, int64_t *total);

/* A barrier that sleeps, where MPI's own waits keep a core busy. */
void world_meet(void);
