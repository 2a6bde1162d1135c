/* NCCL over MPI. The communicator is non-blocking: a call takes effect only once it has been polled for
 * twice. */
#include "tests/cuda/host/host_gpu.h"

#include <cfloat>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <mpi.h>
#include <nccl.h>
#include <vector>

struct ncclComm {
    MPI_Comm ranks;
    std::function<void()> pending;
    int64_t calls;
    int polls, rank, size;
    ncclResult_t state;
    bool in_switch, finalized;
};

static const char ID[] = "made by rank 0";

ncclResult_t ncclGetVersion(int *version) {
    *version = 22800;
    return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId) {
    if (has_fault("no-network"))
        return ncclSystemError;
    *uniqueId = {};
    memcpy(uniqueId->internal, ID, sizeof ID);
    return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank,
                                    ncclConfig_t *config) {
    int size = 1, own = 0; /* a lone task never starts MPI */
    if (nranks > 1) {
        MPI_Comm_size(MPI_COMM_WORLD, &size);
        MPI_Comm_rank(MPI_COMM_WORLD, &own);
    }
    RULE(nranks == size && rank == own && strcmp(commId.internal, ID) == 0);
    RULE(config->size == sizeof *config && config->blocking == 0);
    ncclComm *made = *comm = new ncclComm{};
    made->rank = rank;
    made->size = nranks;
    made->in_switch = setting("NCCL_NVLS_ENABLE", 1);
    made->state = has_fault("hidden-peers") ? ncclUnhandledCudaError : ncclSuccess;
    made->pending = [made] {
        if (made->size > 1)
            MPI_Comm_dup(MPI_COMM_WORLD, &made->ranks);
    };
    return ncclInProgress;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError) {
    static bool was_suspended;
    suspend_once(was_suspended);
    *asyncError = comm->pending ? ncclInProgress : comm->state;
    if (comm->pending && ++comm->polls % 2 == 0 && !has_fault("no-answer")) {
        comm->pending();
        comm->pending = nullptr;
    }
    return ncclSuccess;
}

enum Call { CALL_ALL_REDUCE, CALL_REDUCE_SCATTER, CALL_ALL_GATHER };

static int64_t size_of(ncclDataType_t type) {
    RULE(type == ncclFloat64 || type == ncclFloat32 || type == ncclBfloat16);
    return type == ncclFloat64 ? 8 : type == ncclFloat32 ? 4 : 2;
}

static void check_agreement(MPI_Comm ranks, Call call, int64_t count, ncclDataType_t type) {
    int64_t calls[] = {call, -call, count, -count, type, -type};
    MPI_Allreduce(MPI_IN_PLACE, calls, 6, MPI_INT64_T, MPI_MAX, ranks);
    const bool all_ranks_make_the_same_call =
        calls[0] == -calls[1] && calls[2] == -calls[3] && calls[4] == -calls[5];
    RULE(all_ranks_make_the_same_call);
}

/* Sums inside a switch differ in their last bits from one call to the next; `jitter` stands for that. */
static void sum(MPI_Comm ranks, void *values, int64_t count, ncclDataType_t type, float jitter) {
    if (type == ncclFloat64) {
        MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_DOUBLE, MPI_SUM, ranks);
        return;
    }
    std::vector<float> floats(count);
    for (int64_t i = 0; i < count; i++)
        floats[i] = read_element(values, type == ncclBfloat16, i);
    MPI_Allreduce(MPI_IN_PLACE, floats.data(), (int)count, MPI_FLOAT, MPI_SUM, ranks);
    for (int64_t i = 0; i < count; i++)
        write_element(values, type == ncclBfloat16, i,
                      floats[i] == truncf(floats[i]) ? floats[i] : floats[i] * jitter);
}

/* What a reduce-scatter does not return becomes NaN, so that nothing can rely on it. */
static void exchange(ncclComm_t comm, Call call, char *all, int64_t count, ncclDataType_t type,
                     float jitter) {
    const int64_t slice = count / comm->size * size_of(type);
    if (has_fault("wrong-sums") && type == ncclFloat32)
        memset(all, 0, sizeof(float));
    if (comm->size == 1)
        return;
    check_agreement(comm->ranks, call, count, type);
    if (call == CALL_ALL_GATHER)
        MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, all, (int)slice, MPI_BYTE, comm->ranks);
    else
        sum(comm->ranks, all, count, type, jitter);
    for (int rank = 0; call == CALL_REDUCE_SCATTER && rank < comm->size; rank++)
        if (rank != comm->rank)
            memset(all + rank * slice, 0xff, slice);
}

static ncclResult_t start(ncclComm_t comm, Call call, void *all, int64_t count, ncclDataType_t type,
                          cudaStream_t stream) {
    RULE(!comm->pending && !comm->finalized && on_device(all, count * size_of(type)));
    const bool faulty = ++comm->calls > 20 && (has_fault("peer") || has_fault("hang"));
    const float jitter = comm->in_switch ? 1 + (float)comm->calls * FLT_EPSILON : 1;
    comm->pending = [=] {
        if (faulty)
            hang(stream);
        else if (!is_dry())
            enqueue(stream, [=] { exchange(comm, call, (char *)all, count, type, jitter); });
        if (faulty && has_fault("peer"))
            comm->state = ncclRemoteError;
    };
    return ncclInProgress;
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count, ncclDataType_t datatype,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
    RULE(sendbuff == recvbuff && op == ncclSum);
    return start(comm, CALL_ALL_REDUCE, recvbuff, (int64_t)count, datatype, stream);
}

/* These two are in place if the smaller buffer is this rank's slice of the larger. */
ncclResult_t ncclReduceScatter(const void *sendbuff, void *recvbuff, size_t recvcount,
                               ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
    char *all = (char *)recvbuff - (int64_t)recvcount * comm->rank * size_of(datatype);
    RULE(sendbuff == all && op == ncclSum);
    return start(comm, CALL_REDUCE_SCATTER, all, (int64_t)recvcount * comm->size, datatype, stream);
}

ncclResult_t ncclAllGather(const void *sendbuff, void *recvbuff, size_t sendcount, ncclDataType_t datatype,
                           ncclComm_t comm, cudaStream_t stream) {
    RULE(sendbuff == (char *)recvbuff + (int64_t)sendcount * comm->rank * size_of(datatype));
    return start(comm, CALL_ALL_GATHER, recvbuff, (int64_t)sendcount * comm->size, datatype, stream);
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
    RULE(!comm->pending);
    comm->pending = [comm] { comm->finalized = true; };
    return ncclInProgress;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    RULE(comm->finalized);
    if (comm->size > 1)
        MPI_Comm_free(&comm->ranks);
    delete comm;
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    fputs("the communicator was aborted\n", stderr);
    delete comm;
    return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result) {
    return result == ncclRemoteError ? "a peer has failed" : "unhandled cuda error";
}
