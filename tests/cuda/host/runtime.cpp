/* The CUDA runtime: memory that starts as NaN, and streams that are queues of deferred work. */
#include "tests/cuda/host/host_gpu.h"

#include "base/bf16.h"
#include "base/clock.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <memory>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

HostGpuCounts host_gpu_counts;

void breach(const char *rule, const char *file, int line) {
    fprintf(stderr, "%s:%d: the GPU's rule is broken: %s\n", file, line, rule);
    abort();
}

int64_t setting(const char *name, int64_t otherwise) {
    return getenv(name) ? strtoll(getenv(name), nullptr, 10) : otherwise;
}

bool has_fault(const char *name) {
    return getenv("HOST_GPU_FAULT") && strcmp(getenv("HOST_GPU_FAULT"), name) == 0;
}

bool is_dry() {
    return setting("HOST_GPU_DRY", 0);
}

int64_t architecture() {
    return setting("HOST_GPU_ARCH", 90);
}

void suspend_once(bool &done) {
    if (has_fault("suspended") && !done)
        usleep(1000 * SUSPENSION_MILLISECONDS);
    done = true;
}

float read_element(const void *data, bool bf16, int64_t index) {
    return bf16 ? float_from_bf16(((const uint16_t *)data)[index]) : ((const float *)data)[index];
}

void write_element(void *data, bool bf16, int64_t index, float value) {
    if (bf16)
        ((uint16_t *)data)[index] = bf16_from_float(value);
    else
        ((float *)data)[index] = value;
}

/* ---- Streams and events ---- */

struct CUstream_st {
    std::deque<std::function<void()>> queue;
    int64_t done = 0, polls = 0;
    double made_up_milliseconds = 0; /* of all that has been queued */
    bool eager = false, hung = false;

    int64_t end() const {
        return done + (int64_t)queue.size();
    }

    void run_to(int64_t position) {
        for (; done < position; done++) {
            queue.front()();
            queue.pop_front();
        }
    }
};

struct CUevent_st {
    cudaStream_t stream = nullptr;
    int64_t position = 0;
    std::shared_ptr<double> time;
    double made_up_milliseconds = 0;
};

static std::vector<cudaStream_t> streams;

void enqueue(cudaStream_t stream, std::function<void()> work) {
    RULE(std::find(streams.begin(), streams.end(), stream) != streams.end());
    stream->queue.push_back(std::move(work));
    if (stream->eager)
        stream->run_to(stream->end());
}

void spend(cudaStream_t stream, double milliseconds) {
    stream->made_up_milliseconds += milliseconds;
}

int64_t fastest_choice() {
    return setting("HOST_GPU_FASTEST", 2);
}

void hang(cudaStream_t stream) {
    stream->hung = true;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority) {
    *leastPriority = 0;
    *greatestPriority = -5;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags, int priority) {
    const bool only_all_reduce_goes_first = priority == (streams.size() % 3 == 2 ? -5 : 0);
    RULE(flags == cudaStreamNonBlocking && only_all_reduce_goes_first);
    *pStream = new CUstream_st;
    (*pStream)->eager = setting("HOST_GPU_EAGER", 0) >> streams.size() & 1;
    streams.push_back(*pStream);
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    RULE(stream->queue.empty());
    streams.erase(std::find(streams.begin(), streams.end(), stream));
    delete stream;
    return cudaSuccess;
}

/* The first two polls find it busy. */
static cudaError_t poll_for(cudaStream_t stream, int64_t position) {
    static bool was_suspended;
    suspend_once(was_suspended);
    stream->polls = (stream->polls + 1) % 3;
    if (stream->polls != 0 || stream->hung)
        return cudaErrorNotReady;
    if (has_fault("kernel") && host_gpu_counts.launches > 0)
        return cudaErrorIllegalAddress;
    host_gpu_counts.host_waits++;
    host_gpu_counts.idle_waits += position == stream->end();
    stream->run_to(position);
    return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return poll_for(stream, stream->end());
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    RULE(event->stream); /* CUDA would pass an unrecorded event, silently */
    return poll_for(event->stream, event->position);
}

cudaError_t cudaDeviceSynchronize() {
    host_gpu_counts.host_waits++;
    for (cudaStream_t stream : streams)
        stream->run_to(stream->end());
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    host_gpu_counts.allocations++;
    *event = new CUevent_st;
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    const auto time = std::make_shared<double>();
    enqueue(stream, [time] { *time = clock_seconds(); });
    *event = {stream, stream->end(), time, stream->made_up_milliseconds};
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    RULE(flags == cudaEventWaitDefault && event->stream); /* CUDA would pass an unrecorded event, silently */
    stream->hung = stream->hung || event->stream->hung;
    enqueue(stream, [other = event->stream, position = event->position] { other->run_to(position); });
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
    if (!start->stream || !end->stream)
        return cudaErrorInvalidResourceHandle;
    if (start->stream->done < start->position || end->stream->done < end->position)
        return cudaErrorNotReady;
    const double made_up =
        start->stream == end->stream ? end->made_up_milliseconds - start->made_up_milliseconds : 0;
    *ms = (float)(made_up > 0 ? made_up : 1e3 * (*end->time - *start->time));
    return cudaSuccess;
}

/* ---- Memory ---- */

typedef std::map<const char *, int64_t> Allocations;
static Allocations device_memory, pinned_memory;

static bool holds(const Allocations &allocations, const void *pointer, int64_t bytes) {
    auto after = allocations.upper_bound((const char *)pointer);
    return after != allocations.begin() &&
           (--after, (const char *)pointer + bytes <= after->first + after->second);
}

bool on_device(const void *pointer, int64_t bytes) {
    return holds(device_memory, pointer, bytes);
}

/* Such memory is not filled, so it costs only what is touched. */
static bool is_mapped(const Allocations &allocations, size_t size) {
    return &allocations == &device_memory && (is_dry() || size > UINT32_MAX);
}

static void *allocate(Allocations &allocations, size_t size) {
    void *memory = nullptr;
    if (is_mapped(allocations, size))
        memory = mmap(nullptr, size, is_dry() ? PROT_NONE : PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    else if (posix_memalign(&memory, 256, size) == 0)
        memset(memory, 0xff, size);
    RULE(memory && memory != MAP_FAILED);
    host_gpu_counts.allocations++;
    allocations[(const char *)memory] = (int64_t)size;
    return memory;
}

static cudaError_t release(Allocations &allocations, void *memory) {
    RULE(allocations.count((const char *)memory));
    if (is_mapped(allocations, allocations[(const char *)memory]))
        munmap(memory, allocations[(const char *)memory]);
    else
        free(memory);
    allocations.erase((const char *)memory);
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    *free = *total = (size_t)setting("HOST_GPU_MIB", 81920) << 20;
    for (const auto &allocation : device_memory)
        *free -= allocation.second;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **devPtr, size_t size) {
    size_t available, total;
    cudaMemGetInfo(&available, &total);
    if (size > available)
        return cudaErrorMemoryAllocation;
    *devPtr = allocate(device_memory, size);
    return cudaSuccess;
}

cudaError_t cudaFree(void *devPtr) {
    return release(device_memory, devPtr);
}

cudaError_t cudaMallocHost(void **ptr, size_t size) {
    *ptr = allocate(pinned_memory, size);
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *ptr) {
    return release(pinned_memory, ptr);
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
    RULE(on_device(devPtr, (int64_t)count));
    host_gpu_counts.fills++;
    if (!is_dry())
        enqueue(stream, [=] { memset(devPtr, value, count); });
    return cudaSuccess;
}

/* Host memory is touched only when the copy runs. */
cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    if (!is_dry())
        enqueue(stream, [=] { memcpy(dst, src, count); });
    else if (kind == cudaMemcpyDeviceToHost)
        memset(dst, 0x3f, count); /* between 0 and 1 in every floating-point type */
    if (kind == cudaMemcpyDeviceToDevice) {
        RULE(on_device(dst, (int64_t)count) && on_device(src, (int64_t)count));
        return cudaSuccess;
    }
    const bool upload = kind == cudaMemcpyHostToDevice;
    RULE(upload || kind == cudaMemcpyDeviceToHost);
    RULE(on_device(upload ? dst : src, (int64_t)count) && !on_device(upload ? src : dst, 1));
    host_gpu_counts.pageable_copies += !holds(pinned_memory, upload ? src : dst, (int64_t)count);
    host_gpu_counts.uploads += upload;
    host_gpu_counts.uploaded_bytes += upload ? (int64_t)count : 0;
    host_gpu_counts.downloads += !upload;
    return cudaSuccess;
}

/* ---- The device ---- */

cudaError_t cudaGetDeviceCount(int *count) {
    if (is_dry()) /* there are no results to test */
        setenv("W2V_SELFTEST", "off", true);
    *count = has_fault("hidden-peers") ? 1 : (int)setting("HOST_GPU_COUNT", 8);
    return *count ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaSetDevice(int device) {
    if (has_fault("busy"))
        return cudaErrorDevicesUnavailable;
    return device >= 0 && device < setting("HOST_GPU_COUNT", 8) ? cudaSuccess : cudaErrorInvalidDevice;
}

/* With one multiprocessor, kernels go round their loops even at toy sizes. */
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *prop, int device) {
    *prop = {};
    snprintf(prop->name, sizeof prop->name, "host stand-in for a GPU");
    prop->uuid.bytes[0] = (char)(has_fault("hidden-peers") ? setting("OMPI_COMM_WORLD_RANK", 0) : device);
    prop->major = (int)architecture() / 10;
    prop->minor = (int)architecture() % 10;
    prop->multiProcessorCount = (int)setting("HOST_GPU_MULTIPROCESSORS", is_dry() ? 132 : 1);
    prop->totalGlobalMem = (size_t)setting("HOST_GPU_MIB", 81920) << 20;
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attr, const void *func) {
    *attr = {};
    return architecture() >= 70 ? cudaSuccess : cudaErrorNoKernelImageForDevice;
}

cudaError_t cudaDriverGetVersion(int *driverVersion) {
    *driverVersion = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetLastError() {
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error) {
    return error == cudaErrorNoDevice                 ? "no device"
           : error == cudaErrorNoKernelImageForDevice ? "no kernel image"
           : error == cudaErrorIllegalAddress         ? "illegal address"
           : error == cudaErrorNotReady               ? "not ready"
                                                      : "invalid";
}
