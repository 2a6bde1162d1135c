/* Collectives between GPUs. The communicator is non-blocking, as it must be for an abort to be safe, so any
 * call may return before it has queued its work. */
#include "kernels/cuda/gpu.h"

#include "base/log.h"
#include "kernels/cuda/deadline.h"

#include <nccl.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

_Static_assert(sizeof(ncclUniqueId) == sizeof(InterconnectId), "the two must be copied into each other");

/* ncclBfloat16, which the header of an older NCCL declares only for C++. */
static const ncclDataType_t BFLOAT16 = (ncclDataType_t)9;

static ncclResult_t state_of(ncclComm_t communicator) {
    ncclResult_t state;
    const ncclResult_t asked = ncclCommGetAsyncError(communicator, &state);
    return asked == ncclSuccess ? state : asked;
}

/* NCCL connects the cards of a host directly, which fails where cgroups hide them from each other (NCCL,
 * issue 1948). That may show only in the first all-reduce. */
static const char *hint_for(const Gpu *gpu, ncclResult_t result) {
    if (gpu->visible_gpus > 1 || result == ncclRemoteError)
        return "";
    return ". This rank sees only one GPU. If the scheduler hides the others, as Slurm's --gpus-per-task "
           "does, "
           "ask for --gpus-per-node instead, or add --gpu-bind=none";
}

/* Waits until a call has taken effect. */
static bool await_call(const Gpu *gpu, ncclResult_t result, const char *what, Error *error) {
    Deadline deadline = deadline_in(gpu->options.timeout_seconds);
    while (result == ncclInProgress) {
        const bool late = deadline_has_passed(&deadline);
        result = state_of(gpu->nccl);
        if (result == ncclInProgress && late)
            return FAIL(error, "NCCL: %s takes over %g s (run.timeout)", what, deadline.timeout);
        sched_yield();
    }
    if (result == ncclSuccess)
        return true;
    return FAIL(error, "NCCL: %s: %s (NCCL_DEBUG=WARN tells more)%s", what, ncclGetErrorString(result),
                hint_for(gpu, result));
}

/* The abort stops this rank's kernels from waiting for the others. It can itself block, so the message goes
 * first and an alarm stands by. */
void nccl_end_job(Gpu *gpu, const char *message) {
    log_at(LOG_FATAL, "%s", message);
    alarm(10);
    if (gpu->nccl)
        ncclCommAbort(gpu->nccl);
    _Exit(STATUS_FAILED);
}

static void require_success(Gpu *gpu, ncclResult_t result, const char *what) {
    Error error;
    if (!await_call(gpu, result, what, &error))
        nccl_end_job(gpu, error.message);
}

void nccl_check(Gpu *gpu) {
    if (gpu->nccl)
        require_success(gpu, state_of(gpu->nccl), "all-reduce");
}

static bool create_id(Device *device, InterconnectId *id, Error *error) {
    ncclUniqueId unique;
    if (!await_call((Gpu *)device, ncclGetUniqueId(&unique), "starting", error))
        return false;
    memcpy(id, &unique, sizeof unique);
    return true;
}

static bool join(Device *device, const InterconnectId *id, int rank, int size, Error *error) {
    Gpu *gpu = (Gpu *)device;
    gpu->rank = rank;
    gpu->ranks = size;
    ncclUniqueId unique;
    memcpy(&unique, id, sizeof unique);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    const char *what = "connecting the ranks";
    if (await_call(gpu, ncclCommInitRankConfig(&gpu->nccl, size, unique, rank, &config), what, error) &&
        await_call(gpu, state_of(gpu->nccl), what, error))
        return true;
    nccl_end_job(gpu, error->message); /* the other ranks may be stuck, so there is no agreeing with them */
}

/* NCCL works in place when the smaller of its two buffers is this rank's slice of the larger. */
static void exchange(Device *device, ExchangeKind kind, Tensor tensor) {
    Gpu *gpu = (Gpu *)device;
    cudaStream_t stream = gpu->streams[STREAM_REDUCE];
    const ncclDataType_t type = tensor.type == TYPE_F64    ? ncclFloat64
                                : tensor.type == TYPE_BF16 ? BFLOAT16
                                                           : ncclFloat32;
    const size_t count = (size_t)tensor_count(tensor), slice = count / (size_t)gpu->ranks;
    void *all = tensor.data, *own = (char *)all + (int64_t)slice * gpu->rank * type_size(tensor.type);
    if (kind == ALL_REDUCE)
        require_success(gpu, ncclAllReduce(all, all, count, type, ncclSum, gpu->nccl, stream), "all-reduce");
    else if (kind == REDUCE_SCATTER)
        require_success(gpu, ncclReduceScatter(all, own, slice, type, ncclSum, gpu->nccl, stream),
                        "reduce-scatter");
    else
        require_success(gpu, ncclAllGather(own, all, slice, type, gpu->nccl, stream), "all-gather");
}

void nccl_close(Gpu *gpu) {
    if (!gpu->nccl)
        return;
    require_success(gpu, ncclCommFinalize(gpu->nccl), "finishing");
    nccl_check(gpu);
    ncclCommDestroy(gpu->nccl);
    gpu->nccl = NULL;
}

int nccl_version(void) {
    int version = 0;
    ncclGetVersion(&version);
    return version;
}

/* Sums inside an NVSwitch (NVLS) can differ from one call to the next (NCCL, issue 1497). NCCL reads its
 * settings once, so this comes before any call. A user's own setting stands. */
Interconnect nccl_interconnect(bool deterministic) {
    if (deterministic)
        setenv("NCCL_NVLS_ENABLE", "0", false);
    return (Interconnect){"NCCL", create_id, join, exchange};
}
