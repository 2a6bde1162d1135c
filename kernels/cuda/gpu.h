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
#include "kernels/gpu_limits.h"
#include "kernels/gpu_module.h"

typedef struct Blas Blas;
typedef struct FusedInputCache FusedInputCache;
typedef struct Graphs Graphs;
typedef struct SumQueue SumQueue;

typedef struct {
    Device device;
    GpuOptions options;
    int architecture; /* 90 for sm_90 */
    int multiprocessors;
    int visible_gpus; /* to this process */
    cudaStream_t streams[STREAM_COUNT];
    Arena scratch;
    int64_t free_at_start;
    bool in_range; /* of NVTX */
    Blas *blas;
    bool has_used_plain_gemm;
    SumQueue *sums;
    int64_t queued_bytes; /* of partial sums so far, for accounts of memory traffic */
    FusedInputCache *fused_inputs;
    Graphs *graphs;        /* only in bf16, and unless run.cudnn is none */
    struct ncclComm *nccl; /* only with several ranks */
    int rank, ranks;       /* in it */
} Gpu;

void check_cuda(cudaError_t status, const char *call);
#define CUDA(call) check_cuda(call, #call)

/* The first thing that an op does: scratch lasts for one op. */
static inline Gpu *begin_op(Device *device) {
    Gpu *gpu = (Gpu *)device;
    gpu->scratch.used = 0;
    return gpu;
}

/* runtime.c */
Runtime gpu_runtime(void);
Tensor scratch_tensor(Gpu *gpu, DataType type, int64_t rows, int64_t cols); /* not cleared */
void gpu_zero(Gpu *gpu, Tensor tensor);
void poison_if_asked(Gpu *gpu, Tensor tensor);

/* sums.cu. Sums into parameter gradients wait in a queue, which whatever may read those must finish first. */
bool sums_open(Gpu *gpu);
void sums_close(Gpu *gpu);
void finish_sums(Gpu *gpu);

/* gemm.c */
void gpu_gemm(Gpu *gpu, GemmOp op);

/* plain_gemm.cu: one batch, and no bias. */
void gpu_plain_gemm(Gpu *gpu, GemmOp op);

/* nccl.c. The check ends the job if a peer has failed. */
Interconnect nccl_interconnect(bool deterministic);
int nccl_version(void);
void nccl_check(Gpu *gpu);
void nccl_end_job(Gpu *gpu, const char *message) __attribute__((noreturn));
void nccl_close(Gpu *gpu);

/* elementwise.cu */
cudaError_t find_kernel_image(void);
void gpu_write_column_sums(Gpu *gpu, Tensor sums, Tensor input);
void gpu_add(Gpu *gpu, Tensor output, Tensor input);
void gpu_add_bias(Gpu *gpu, Tensor output, Tensor bias, bool accumulate); /* to every row; may be strided */

/* attention_kernels.cu. Rows of scores are `frames` values, padded; the first is dropout row `first_row`. */
typedef struct {
    Tensor probabilities, d_scores; /* outputs, in the compute type */
    Tensor scores, d_probabilities; /* fp32 */
    Tensor output, d_output;        /* one clip's; backward only */
    float *log_sums;
    const int32_t *lengths; /* optional: of its clips */
    int64_t frames, heads, first_row;
    Dropout dropout;
} SoftmaxJob;

void gpu_softmax(Gpu *gpu, SoftmaxJob job);
void gpu_softmax_backward(Gpu *gpu, SoftmaxJob job);

/* fused_inputs.cu: the integers that cuDNN's attention reads from device memory. */
typedef struct {
    void *seed, *offset; /* int64 */
    void *lengths;       /* int32 [clips] */
} FusedInputs;

bool fused_inputs_open(Gpu *gpu);
void fused_inputs_close(Gpu *gpu);

/* For these clips of a batch, if each has `frames`. They last at least until the next call. */
FusedInputs fused_inputs_for(Gpu *gpu, RandomStream stream, Range clips, int64_t frames);

/* padding.cu. The first copies what the two tensors have in common, and zeroes the rest of the output. The
 * second zeroes what lies past each clip's length, if there are lengths: the tensor is one or more runs for
 * each clip, of `frames` frames of `width` values. */
void gpu_resize(Gpu *gpu, Tensor output, Tensor input);
void gpu_clear_padding(Gpu *gpu, Tensor tensor, Tensor lengths, int64_t frames, int64_t width);
void gpu_extend_lengths(Gpu *gpu, Tensor output, Tensor input); /* with clips of one frame */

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
void install_best_tokens(OpTable *ops);
void install_centre(OpTable *ops);
void install_contrastive(OpTable *ops);
void install_ctc(OpTable *ops);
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
