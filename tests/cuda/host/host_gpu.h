/* A GPU played by the host, for tests only: the CUDA back end's own sources are linked against these
 * stand-ins for the CUDA runtime, cuBLASLt, cuDNN and NCCL. They enforce the documented rules, and abort on a
 * breach.
 *
 *   HOST_GPU_EAGER=MASK   streams, by order of creation, whose work runs at once; the rest runs late
 *   HOST_GPU_REVERSED=1   blocks and threads run in the opposite order
 *   HOST_GPU_DRY=1        everything is checked and nothing computed, so any size will do
 *   HOST_GPU_COUNT=N      how many GPUs it reports; likewise _ARCH=90, _MIB and _MULTIPROCESSORS
 *   HOST_GPU_CUDNN=91900  the version that cuDNN reports
 *   HOST_GPU_FASTEST=N    made-up times favour cuBLASLt's algorithm N (2), and unless it is 0 cuDNN's second
 *   HOST_GPU_TELL=1       in the end, cuBLASLt says whether most products took that algorithm
 *   HOST_GPU_TALLY=1      in the end, it says how many launches, waits and plans there were
 *   HOST_GPU_FAULT=NAME   one of these:
 *     peer, hang          after some all-reduces, NCCL reports a dead peer; or one never ends
 *     no-answer           NCCL never finishes connecting
 *     hidden-peers        each rank sees only its own card, and NCCL cannot connect them
 *     suspended           the job is suspended in its first wait for a stream, and for NCCL
 *     kernel              a kernel has failed
 *     busy, no-network    the card is taken by another process; NCCL finds no network
 *     no-engine           cuDNN has none
 *     no-nvrtc            it has none for attention, since NVRTC is missing
 *     other-cuda          it is built for another CUDA
 *     no-forward          it has none for attention's forward
 *     no-backward         or none for its backward, and for the gradient of a filter
 *     refuses-N           it refuses to finalise any descriptor of type number N
 *     attention, conv     cuDNN fails to run that graph
 *     wrong-attention, wrong-conv  or gets one row of it wrong
 *     wrong-kernel        our kernels get their warps' sums wrong
 *     wrong-fastest       the fastest algorithm and engine give wrong results
 *     wrong-sums          NCCL loses a value
 *     coarse-dropout      cuDNN rounds the dropout's probability to 1/16, on any card
 *     first-algorithm     cuBLASLt refuses to run the first that its heuristic offered
 *     every-algorithm     or any of them
 *     matmul              cuBLASLt fails while it runs
 *     no-cudnn, no-cublas the library does not start
 *
 * The faults that NVIDIA's libraries are known to have on some cards and versions are played too.
 */
#pragma once

#include <stdint.h>

#define SUSPENSION_MILLISECONDS 1500

typedef struct {
    int64_t allocations, host_waits, launches, fills, products, graph_runs, nondeterministic_runs,
        plans_built;
    int64_t idle_waits;   /* after which the stream has nothing to do */
    int64_t fastest_runs; /* of products and graphs, on what HOST_GPU_FASTEST favours */
    int64_t uploads, uploaded_bytes, pageable_copies, downloads;
    const void *kernels[8]; /* the first few that were launched */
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
int64_t architecture(); /* 90 for sm_90 */

/* With that fault, sleeps the first time that it is given this flag. */
void suspend_once(bool &done);

/* Whether the bytes lie within one allocation of device memory. */
bool on_device(const void *pointer, int64_t bytes);

void enqueue(cudaStream_t stream, std::function<void()> work);

/* Between two events, library calls take their made-up times, and the rest takes none; if there is no such
 * call, the real clock counts. */
void spend(cudaStream_t stream, double milliseconds);
int64_t fastest_choice();
void hang(cudaStream_t stream);

/* Elements of fp32 or bf16. */
float read_element(const void *data, bool bf16, int64_t index);
void write_element(void *data, bool bf16, int64_t index, float value);

float dot(const float *a, const float *b, int64_t count);

void launch_kernel(const void *kernel, dim3 blocks, dim3 block, size_t shared, cudaStream_t stream,
                   std::function<void()> thread);
#endif
