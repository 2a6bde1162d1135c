/* What the CUDA back end's files share. Host code is C; the .cu files hold kernels and their launches.
 *
 * Every op also serves as its own plan: while the device is planning, it takes its scratch and builds its
 * cuDNN plans as usual, and launches and library calls do nothing. */
#pragma once

#include <cuda_runtime_api.h>
#include <math.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "kernels/arena.h"
#include "kernels/gpu_module.h"

typedef struct Blas Blas;
typedef struct Graphs Graphs;
typedef struct Nccl Nccl;

typedef struct {
    Device device;
    GpuOptions options;
    int architecture; /* 90 for sm_90 */
    int multiprocessors;
    cudaStream_t streams[STREAM_COUNT];
    Arena scratch;
    int64_t free_at_start;
    bool in_range; /* of NVTX */
    Blas *blas;
    Graphs *graphs; /* only in bf16 */
    Nccl *nccl;     /* only with several ranks */
} Gpu;

void check_cuda(cudaError_t status, const char *call);
#define CUDA(call) check_cuda(call, #call)

/* The first thing that an op does: scratch lasts for one op. */
static inline Gpu *begin_op(Device *device) {
    Gpu *gpu = (Gpu *)device;
    gpu->scratch.used = 0;
    return gpu;
}

static inline Tensor scratch_tensor(Gpu *gpu, DataType type, int64_t rows, int64_t cols) {
    return arena_tensor(&gpu->scratch, type, rows, cols);
}

/* runtime.c */
Runtime gpu_runtime(void);
void gpu_zero(Gpu *gpu, Tensor tensor);

/* gemm.c */
bool blas_open(Gpu *gpu, Error *error);
void blas_close(Gpu *gpu);
void gpu_gemm(Gpu *gpu, GemmOp op);

/* nccl.c. The check ends the job if a peer has failed. */
Interconnect nccl_interconnect(void);
void nccl_check(Gpu *gpu);
void nccl_end_job(Gpu *gpu, const char *message) __attribute__((noreturn));
void nccl_close(Gpu *gpu);

/* elementwise.cu */
cudaError_t find_kernel_image(void);
void gpu_column_sums(Gpu *gpu, Tensor sums, Tensor input);
void gpu_add(Gpu *gpu, Tensor output, Tensor input);
void gpu_add_bias(Gpu *gpu, Tensor output, Tensor bias, bool accumulate); /* to every row; may be strided */

/* attention_kernels.cu. Rows of scores are `frames` values, padded; the first is dropout row `first_row`. */
typedef struct {
    Tensor probabilities, d_scores; /* outputs, in the compute type */
    Tensor scores, d_probabilities; /* fp32 */
    Tensor output, d_output;        /* one clip's; backward only */
    float *log_sums;
    int64_t frames, heads, first_row;
    Dropout dropout;
} SoftmaxJob;

void gpu_softmax(Gpu *gpu, SoftmaxJob job);
void gpu_softmax_backward(Gpu *gpu, SoftmaxJob job);
void gpu_write_seed(Gpu *gpu, void *seed_and_offset, RandomStream stream);

/* conv_kernels.cu. A packed tensor is [groups, rows·channels of a group], with clips `pitch` rows apart. */
typedef struct {
    Tensor frames, packed;
    int64_t clips, pitch;
} Packing;

void gpu_pack_groups(Gpu *gpu, Packing packing, int64_t rows_before); /* zeros elsewhere */
void gpu_unpack_groups(Gpu *gpu, Packing packing, Tensor bias);       /* with no bias, adds to the frames */
void gpu_flip_filter(Gpu *gpu, Tensor flipped, Tensor weight,
                     int64_t taps); /* and swaps inputs with outputs */

void install_attention(OpTable *ops);
void install_contrastive(OpTable *ops);
void install_elementwise(OpTable *ops);
void install_gemm(OpTable *ops);
void install_group_conv(OpTable *ops);
void install_norm(OpTable *ops);
void install_optimizer(OpTable *ops);
void install_quantizer(OpTable *ops);
void install_wave_conv(OpTable *ops);
void install_weight_norm(OpTable *ops);

#ifdef __cplusplus
}
#endif
