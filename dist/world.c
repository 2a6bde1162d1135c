#include "dist/world.h"

#include "base/alloc.h"
#include "base/bf16.h"
#include "base/numbers.h"
#include "dist/launcher.h"

#include <limits.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MAX_MESSAGE_BYTES (INT64_C(1) << 30) /* MPI counts in int */

static World state = {.size = 1, .local_size = 1};
static bool uses_mpi;
static MPI_Comm host_ranks;
static MPI_Comm sending_ranks; /* all of them; the pulse takes every message in MPI_COMM_WORLD */
static MPI_Op bf16_addition;

static void add_bf16(void *terms, void *sums, int *count, MPI_Datatype *type) {
    (void)type;
    const uint16_t *from = terms;
    uint16_t *to = sums;
    for (int i = 0, end = *count; i < end; i++)
        to[i] = bf16_from_float(float_from_bf16(to[i]) + float_from_bf16(from[i]));
}

/* Open MPI has PMI only through these plug-ins. Without one, MPI_Init aborts, or makes each task a world. */
static bool mpi_has_pmi(void) {
#ifdef OPEN_MPI
    const char *plug_ins[] = {"opal_pmix_s1", "opal_pmix_s2", "opal_pmix_cray",
                              getenv("FLUX_JOB_ID") ? "opal_pmix_flux" : NULL, NULL};
    int granted, index;
    bool found = false;
    if (MPI_T_init_thread(MPI_THREAD_MULTIPLE, &granted) != MPI_SUCCESS)
        return true; /* MPI_Init will tell */
    for (const char **name = plug_ins; *name; name++)
        found = found || MPI_T_category_get_index(*name, &index) == MPI_SUCCESS;
    if (!found) /* in Open MPI 4, MPI_Init may not come after this */
        MPI_T_finalize();
    return found;
#else
    return true;
#endif
}

static void start_mpi(void) {
    /* Open MPI's waits spin. Ours share their core with backward, so they had better give it up. */
    setenv("OMPI_MCA_mpi_yield_when_idle", "1", 0);
    int granted;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &granted); /* for the pulse, which can be done without */
    if (granted < MPI_THREAD_SERIALIZED)
        fatal("this MPI library cannot be called from a second thread");
    uses_mpi = true;
    MPI_Comm_rank(MPI_COMM_WORLD, &state.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &state.size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, state.rank, MPI_INFO_NULL, &host_ranks);
    MPI_Comm_rank(host_ranks, &state.local_rank);
    MPI_Comm_size(host_ranks, &state.local_size);
    MPI_Comm_dup(MPI_COMM_WORLD, &sending_ranks);
    MPI_Op_create(add_bf16, true, &bf16_addition);
}

bool world_start(Error *error) {
    const Launcher launcher = find_launcher();
    const bool has_peers = launcher.tasks > 1 || launcher.task > 0;
    state.launched = launcher.link != LINK_NONE;
    /* A task may start MPI only once, and a lone one may be a shell with more commands to run. */
    if (!has_peers && (launcher.tasks == 1 || launcher.link == LINK_NONE))
        return true;
    if (launcher.link == LINK_NONE || (launcher.link == LINK_PMI && !mpi_has_pmi()))
        return !has_peers || refuse_launcher(launcher, error);
    start_mpi();
    return state.size > 1 || !has_peers || refuse_launcher(launcher, error);
}

void world_stop(void) {
    if (!uses_mpi)
        return;
    world_meet(); /* a rank that exits with an error takes the others with it, so let the leader finish */
    MPI_Op_free(&bf16_addition);
    MPI_Comm_free(&host_ranks);
    MPI_Comm_free(&sending_ranks);
    MPI_Finalize();
}

World world(void) {
    return state;
}

Phrase mpi_version(void) {
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(text, &length);
    return phrase("%.*s", (int)strcspn(text, ",\n"), text);
}

bool world_agree(bool ok, Error *error) {
    if (state.size == 1)
        return ok;
    world_meet();
    int first_failed = ok ? state.size : state.rank;
    MPI_Allreduce(MPI_IN_PLACE, &first_failed, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (first_failed == state.size)
        return true;
    MPI_Bcast(error, sizeof *error, MPI_BYTE, first_failed, MPI_COMM_WORLD);
    return first_failed == 0 ? false : FAIL_IN(error, "rank %d", first_failed);
}

int64_t world_least(int64_t value) {
    if (state.size > 1)
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_MIN, MPI_COMM_WORLD);
    return value;
}

static void sum(void *values, int64_t count, MPI_Datatype type, int64_t size, MPI_Op addition) {
    const int64_t most = MAX_MESSAGE_BYTES / size;
    for (int64_t done = 0; state.size > 1 && done < count; done += most)
        MPI_Allreduce(MPI_IN_PLACE, (char *)values + done * size, (int)min64(most, count - done), type,
                      addition, MPI_COMM_WORLD);
}

void world_sum_integers(int64_t *values, int64_t count) {
    sum(values, count, MPI_INT64_T, sizeof *values, MPI_SUM);
}

void world_sum_doubles(double *values, int64_t count) {
    sum(values, count, MPI_DOUBLE, sizeof *values, MPI_SUM);
}

void world_exchange(ExchangeKind kind, Tensor tensor) {
    MPI_Datatype type = tensor.type == TYPE_F64    ? MPI_DOUBLE
                        : tensor.type == TYPE_BF16 ? MPI_UINT16_T
                                                   : MPI_FLOAT;
    MPI_Op addition = tensor.type == TYPE_BF16 ? bf16_addition : MPI_SUM;
    const int64_t size = type_size(tensor.type), slice = tensor_count(tensor) / state.size;
    if (kind == ALL_REDUCE) {
        sum(tensor.data, tensor_count(tensor), type, size, addition);
        return;
    }
    REQUIRE(slice * state.size == tensor_count(tensor) && slice <= INT_MAX);
    if (kind == ALL_GATHER) {
        MPI_Allgather(MPI_IN_PLACE, 0, type, tensor.data, (int)slice, type, MPI_COMM_WORLD);
        return;
    }
    /* In place, MPI leaves every rank's sum at the start of the buffer. */
    MPI_Reduce_scatter_block(MPI_IN_PLACE, tensor.data, (int)slice, type, addition, MPI_COMM_WORLD);
    memmove((char *)tensor.data + state.rank * slice * size, tensor.data, (size_t)(slice * size));
}

static void broadcast(void *bytes, int64_t size, int from) {
    for (int64_t done = 0; state.size > 1 && done < size; done += MAX_MESSAGE_BYTES)
        MPI_Bcast((char *)bytes + done, (int)min64(MAX_MESSAGE_BYTES, size - done), MPI_BYTE, from,
                  MPI_COMM_WORLD);
}

void world_broadcast(void *bytes, int64_t size) {
    broadcast(bytes, size, 0);
}

void world_send(void *bytes, int64_t size, int from, int to) {
    for (int64_t done = 0; from != to && done < size; done += MAX_MESSAGE_BYTES) {
        const int count = (int)min64(MAX_MESSAGE_BYTES, size - done);
        if (state.rank == from)
            MPI_Send((char *)bytes + done, count, MPI_BYTE, to, 0, sending_ranks);
        else
            MPI_Recv((char *)bytes + done, count, MPI_BYTE, from, 0, sending_ranks, MPI_STATUS_IGNORE);
    }
}

static void gather(void *all, const void *own, int64_t size, MPI_Comm ranks) {
    REQUIRE(size <= INT_MAX);
    if (state.size == 1)
        memcpy(all, own, (size_t)size);
    else
        MPI_Allgather(own, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, ranks);
}

void world_gather(void *all, const void *own, int64_t size) {
    gather(all, own, size, MPI_COMM_WORLD);
}

void host_gather(void *all, const void *own, int64_t size) {
    gather(all, own, size, host_ranks);
}

void gather_to_leader(void *all, const void *own, int64_t size) {
    REQUIRE(state.size > 1 && size <= INT_MAX);
    MPI_Gather(own, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD);
}

void scatter_from_leader(const void *all, void *own, int64_t size) {
    REQUIRE(state.size > 1 && size <= INT_MAX);
    MPI_Scatter(all, (int)size, MPI_BYTE, own, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD);
}

void *world_concatenate(const void *own, int64_t count, int64_t item_size, int64_t *total) {
    int64_t *counts = NEW(int64_t, state.size);
    world_gather(counts, &count, sizeof count);
    *total = 0;
    for (int rank = 0; rank < state.size; rank++)
        *total += counts[rank];
    char *all = allocate(*total, (size_t)item_size), *next = all;
    for (int rank = 0; rank < state.size; next += counts[rank++] * item_size) {
        if (rank == state.rank && count > 0)
            memcpy(next, own, (size_t)(count * item_size));
        broadcast(next, counts[rank] * item_size, rank);
    }
    free(counts);
    return all;
}

void world_meet(void) {
    enum { EAGER_POLLS = 100, NAP_NANOSECONDS = 50000 };
    if (state.size == 1)
        return;
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    int done = 0;
    for (int64_t polls = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done; polls++)
        if (polls > EAGER_POLLS)
            nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
}
