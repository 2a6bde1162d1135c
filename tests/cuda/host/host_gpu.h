/* A GPU played by the host, for tests only: the CUDA back end's own sources are linked against these
 * stand-ins for the CUDA runtime, cuBLASLt, cuDNN and NCCL. They enforce the documented rules, and abort on a
 * breach.
 *
 *   HOST_GPU_EAGER=MASK   streams, by order of creation, whose work runs at once; the rest runs late
 *   HOST_GPU_REVERSED=1   blocks and threads run in the opposite order
 *   HOST_GPU_DRY=1        everything is checked and nothing computed, so any size will do
 *   HOST_GPU_COUNT=N, HOST_GPU_ARCH=90, HOST_GPU_MIB=N    the GPUs that it reports
 *   HOST_GPU_CUDNN=91900  the version that cuDNN reports
 *   HOST_GPU_FAULT=NAME   "peer": NCCL reports a dead peer; "hang": an all-reduce never ends;
 *                         "no-engine": cuDNN has none
 */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t allocations, host_waits, launches, fills, products, graph_runs, nondeterministic_runs,
        plans_built;
    int64_t uploads, uploaded_bytes, pageable_copies, downloads;
} HostGpuCounts;

#ifdef __cplusplus
#include <cuda_runtime_api.h>
#include <functional>

extern "C" HostGpuCounts host_gpu_counts;

[[noreturn]] void breach(const char *rule, const char *file, int line);
#define RULE(condition) ((condition) ? (void)0 : breach(#condition, __FILE__, __LINE__))

int64_t setting(const char *name, int64_t otherwise);
bool has_fault(const char *name);
bool is_dry();

/* Whether the bytes lie within one allocation of device memory. */
bool on_device(const void *pointer, int64_t bytes);

void enqueue(cudaStream_t stream, std::function<void()> work);
void hang(cudaStream_t stream);

/* Elements of fp32 or bf16. */
float read_element(const void *data, bool bf16, int64_t index);
void write_element(void *data, bool bf16, int64_t index, float value);

void launch_kernel(dim3 blocks, dim3 block, size_t shared, cudaStream_t stream, std::function<void()> thread);
#endif
