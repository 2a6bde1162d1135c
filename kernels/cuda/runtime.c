/* Memory, streams and events. */
#include "kernels/cuda/gpu.h"

#include "kernels/cuda/deadline.h"

#include <nvtx3/nvToolsExt.h>
#include <sched.h>
#include <unistd.h>

void check_cuda(cudaError_t status, const char *call) {
    if (status != cudaSuccess)
        fatal("%s: %s", call, cudaGetErrorString(status));
}

/* What the caller queues there may read gradients, or tell another stream that it may. */
static cudaStream_t stream_of(Device *device, Stream stream) {
    if (stream == STREAM_COMPUTE)
        finish_sums((Gpu *)device);
    return ((Gpu *)device)->streams[stream];
}

/* Running out is for the caller to report; anything else is a fault. */
static void *allocated(cudaError_t status, void *memory) {
    if (status != cudaErrorMemoryAllocation)
        check_cuda(status, "allocating memory");
    else
        cudaGetLastError(); /* clears it */
    return status == cudaSuccess ? memory : NULL;
}

/* On sm_120 and sm_121, cuBLAS can read some way past the end of batches that interleave, as attention's
 * heads do (TensorRT-LLM, pull request 18678). It does not use what it reads there, but the memory must
 * exist. */
static int64_t slack_bytes(const Gpu *gpu) {
    return gpu->architecture / 10 == 12 ? 1 << 20 : 0;
}

static void *allocate_memory(Device *device, int64_t bytes) {
    void *memory = NULL;
    const cudaError_t status = cudaMalloc(&memory, (size_t)(max64(bytes, 1) + slack_bytes((Gpu *)device)));
    return allocated(status, memory);
}

static void release_memory(Device *device, void *memory) {
    finish_sums((Gpu *)device);
    CUDA(cudaDeviceSynchronize()); /* queued work may still use it */
    CUDA(cudaFree(memory));
}

static int64_t available_memory(Device *device) {
    (void)device;
    size_t available, total;
    CUDA(cudaMemGetInfo(&available, &total));
    return (int64_t)available;
}

/* Nothing is released during a run, so what is in use is the peak. */
static int64_t peak_memory(Device *device) {
    return ((Gpu *)device)->free_at_start - available_memory(device);
}

static bool commit_plans(Device *device, Error *error) {
    return arena_commit(&((Gpu *)device)->scratch, error);
}

static void *allocate_pinned(Device *device, int64_t bytes) {
    (void)device;
    void *memory = NULL;
    const cudaError_t status = cudaMallocHost(&memory, (size_t)max64(bytes, 1));
    return allocated(status, memory);
}

static void release_pinned(Device *device, void *memory) {
    (void)device;
    CUDA(cudaFreeHost(memory));
}

static void upload(Device *device, Stream stream, void *to, const void *from, int64_t bytes) {
    CUDA(cudaMemcpyAsync(to, from, (size_t)bytes, cudaMemcpyHostToDevice, stream_of(device, stream)));
}

static void download(Device *device, Stream stream, void *to, const void *from, int64_t bytes) {
    CUDA(cudaMemcpyAsync(to, from, (size_t)bytes, cudaMemcpyDeviceToHost, stream_of(device, stream)));
}

static void copy(Device *device, Stream stream, void *to, const void *from, int64_t bytes) {
    CUDA(cudaMemcpyAsync(to, from, (size_t)bytes, cudaMemcpyDeviceToDevice, stream_of(device, stream)));
}

static void fill_bytes(Gpu *gpu, Tensor tensor, int byte) {
    if (!gpu->device.planning)
        CUDA(cudaMemsetAsync(tensor.data, byte, (size_t)tensor_bytes(tensor), gpu->streams[STREAM_COMPUTE]));
}

void gpu_zero(Gpu *gpu, Tensor tensor) {
    fill_bytes(gpu, tensor, 0);
}

void poison_if_asked(Gpu *gpu, Tensor tensor) {
    if (gpu->device.poisons_scratch)
        fill_bytes(gpu, tensor, 0xff); /* NaN in every floating-point type */
}

Tensor scratch_tensor(Gpu *gpu, DataType type, int64_t rows, int64_t cols) {
    const Tensor tensor = arena_tensor(&gpu->scratch, type, rows, cols);
    poison_if_asked(gpu, tensor);
    return tensor;
}

static Event *create_event(Device *device) {
    (void)device;
    cudaEvent_t event;
    CUDA(cudaEventCreate(&event));
    return (Event *)event;
}

static void destroy_event(Device *device, Event *event) {
    (void)device;
    CUDA(cudaEventDestroy((cudaEvent_t)event));
}

static void record(Device *device, Stream stream, Event *event) {
    CUDA(cudaEventRecord((cudaEvent_t)event, stream_of(device, stream)));
}

static void stream_wait(Device *device, Stream stream, Event *event) {
    CUDA(cudaStreamWaitEvent(stream_of(device, stream), (cudaEvent_t)event, cudaEventWaitDefault));
}

static double seconds_between(Device *device, Event *start, Event *end) {
    (void)device;
    float milliseconds;
    CUDA(cudaEventElapsedTime(&milliseconds, (cudaEvent_t)start, (cudaEvent_t)end));
    return 1e-3 * milliseconds;
}

/* For the event, or without one for the stream. It polls, since a collective whose peer has died never
 * finishes. */
static void wait_for(Gpu *gpu, cudaEvent_t event, cudaStream_t stream) {
    Deadline deadline = deadline_in(gpu->options.timeout_seconds);
    for (;;) {
        const bool late = deadline_has_passed(&deadline);
        const cudaError_t status = event ? cudaEventQuery(event) : cudaStreamQuery(stream);
        if (status != cudaErrorNotReady) {
            check_cuda(status, "the GPU failed");
            return;
        }
        nccl_check(gpu);
        if (late)
            nccl_end_job(
                gpu, "the GPU has not finished its work within run.timeout; it or another rank has stalled");
        if (deadline.waited < 1)
            sched_yield();
        else
            usleep(500);
    }
}

static void finish(Device *device, Stream stream) {
    wait_for((Gpu *)device, NULL, stream_of(device, stream));
}

static void host_wait(Device *device, Event *event) {
    wait_for((Gpu *)device, (cudaEvent_t)event, NULL);
}

static void name_range(Device *device, const char *name) {
    Gpu *gpu = (Gpu *)device;
    if (gpu->in_range)
        nvtxRangePop();
    gpu->in_range = name != NULL;
    if (name)
        nvtxRangePushA(name);
}

Runtime gpu_runtime(void) {
    return (Runtime){.allocate = allocate_memory,
                     .release = release_memory,
                     .available_memory = available_memory,
                     .peak_memory = peak_memory,
                     .commit_plans = commit_plans,
                     .allocate_pinned = allocate_pinned,
                     .release_pinned = release_pinned,
                     .upload = upload,
                     .download = download,
                     .copy = copy,
                     .create_event = create_event,
                     .destroy_event = destroy_event,
                     .record = record,
                     .stream_wait = stream_wait,
                     .seconds_between = seconds_between,
                     .finish = finish,
                     .host_wait = host_wait,
                     .name_range = name_range};
}
