/* Opening and closing a GPU. */
#include "kernels/cuda/gpu.h"

#include "base/alloc.h"
#include "base/log.h"
#include "kernels/cuda/blas.h"
#include "kernels/cuda/fused.h"

#include <stdio.h>
#include <stdlib.h>

enum { FIRST_WITH_BF16 = 8, SCRATCH_FOR_OPTIMIZER = 1 << 20 };

static bool succeeded(cudaError_t status, const char *what, Error *error) {
    return status == cudaSuccess || FAIL(error, "%s: %s", what, cudaGetErrorString(status));
}

static bool has_card(void) {
    int count;
    return cudaGetDeviceCount(&count) != cudaErrorNoDevice;
}

static bool choose_gpu(int local_rank, int *count, struct cudaDeviceProp *properties, Error *error) {
    if (!succeeded(cudaGetDeviceCount(count), "CUDA finds no GPU", error))
        return false;
    /* A scheduler may show each rank only its own. The caller sees to it that no two ranks share one. */
    const int index = *count > 0 ? local_rank % *count : 0;
    return succeeded(cudaSetDevice(index), "CUDA cannot open it", error) &&
           succeeded(cudaGetDeviceProperties(properties, index), "CUDA cannot open it", error);
}

static bool check_gpu(const struct cudaDeviceProp *gpu, Precision precision, Error *error) {
    const cudaError_t image = find_kernel_image();
    if (image != cudaSuccess)
        return FAIL(error, "this build (CUDA %d) has no kernels for the %s (compute capability %d.%d): %s",
                    CUDART_VERSION / 1000, gpu->name, gpu->major, gpu->minor, cudaGetErrorString(image));
    return precision != PRECISION_BF16 || gpu->major >= FIRST_WITH_BF16 ||
           FAIL(error, "the %s has no bf16; use run.precision=fp32", gpu->name);
}

static void close_gpu(Device *device) {
    Gpu *gpu = (Gpu *)device;
    for (Stream stream = 0; stream < STREAM_COUNT; stream++)
        device->runtime.finish(device, stream);
    nccl_close(gpu);
    graphs_close(gpu->graphs);
    blas_close(gpu);
    fused_inputs_close(gpu);
    sums_close(gpu);
    arena_destroy(&gpu->scratch);
    for (Stream stream = 0; stream < STREAM_COUNT; stream++)
        CUDA(cudaStreamDestroy(gpu->streams[stream]));
    free(gpu);
}

static void install_ops(OpTable *ops) {
    install_attention(ops);
    install_best_tokens(ops);
    install_centre(ops);
    install_contrastive(ops);
    install_ctc(ops);
    install_elementwise(ops);
    install_gemm(ops);
    install_group_conv(ops);
    install_norm(ops);
    install_optimizer(ops);
    install_quantizer(ops);
    install_wave_conv(ops);
    install_weight_norm(ops);
}

/* All-reduce gets the highest priority, or its blocks would queue behind all of backward's. */
static void create_streams(Gpu *gpu) {
    int lowest, highest;
    CUDA(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    for (Stream stream = 0; stream < STREAM_COUNT; stream++)
        CUDA(cudaStreamCreateWithPriority(&gpu->streams[stream], cudaStreamNonBlocking,
                                          stream == STREAM_REDUCE ? highest : lowest));
}

/* Such as "580.65.06 ", or nothing. CUDA itself tells only which of its versions the driver serves. */
static Label driver_release(void) {
    Label release = {""};
    FILE *file = fopen("/sys/module/nvidia/version", "r");
    char number[32];
    if (file && fscanf(file, "%31s", number) == 1)
        snprintf(release.chars, sizeof release.chars, "%s ", number);
    if (file)
        fclose(file);
    return release;
}

static void describe_gpu(Device *device, const struct cudaDeviceProp *properties) {
    memcpy(device->identity, properties->uuid.bytes, sizeof device->identity);
    snprintf(device->description, sizeof device->description, "%.100s (sm_%d%d, %.0f MiB)", properties->name,
             properties->major, properties->minor, (double)properties->totalGlobalMem / MIB);
    static const char *nvrtc; /* asked once, since cuDNN may load it later */
    if (!nvrtc)
        nvrtc = has_nvrtc() ? "" : " (no NVRTC on the library path)";
    int driver;
    CUDA(cudaDriverGetVersion(&driver));
    snprintf(device->software, sizeof device->software,
             "driver %sfor CUDA %d.%d, runtime %d.%d, cuBLASLt %zu, cuDNN %zu%s, NCCL %d",
             driver_release().chars, driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000,
             CUDART_VERSION % 1000 / 10, blas_version(), cudnnGetVersion(), nvrtc, nccl_version());
    snprintf(device->make, sizeof device->make, "%.100s with %d multiprocessors, cuBLASLt %zu, cuDNN %zu",
             properties->name, properties->multiProcessorCount, blas_version(), cudnnGetVersion());
}

static bool open_libraries(Gpu *gpu, Error *error) {
    if (!blas_open(gpu, error))
        return false;
    if (!sums_open(gpu) || !fused_inputs_open(gpu))
        return FAIL(error, "the GPU's memory is already full");
    if (gpu->device.compute_type == TYPE_F32 || gpu->options.cudnn == USE_CUDNN_NONE)
        return true;
    /* Its builds for CUDA 12 and 13 have the same file name, and it aborts if its own cuBLASLt is missing. */
    if (cudnnGetCudartVersion() / 1000 != CUDART_VERSION / 1000)
        log_warning(
            "this cuDNN is built for CUDA %zu, and w2v for CUDA %d. If it fails, install the matching "
            "cuDNN, or set run.cudnn=none",
            cudnnGetCudartVersion() / 1000, CUDART_VERSION / 1000);
    gpu->graphs = graphs_open(gpu->streams[STREAM_COMPUTE], gpu->options.deterministic, error);
    gpu->device.compiles_shapes = gpu->graphs && cudnn_may_attend(gpu->options.cudnn);
    if (!gpu->graphs) /* the self-test hears of it, and the ops do without */
        snprintf(gpu->device.failure, sizeof gpu->device.failure, "%s", error->message);
    return true;
}

static Device *open_gpu(GpuOptions options, Error *error) {
    struct cudaDeviceProp properties;
    int visible_gpus;
    if (!choose_gpu(options.local_rank, &visible_gpus, &properties, error) ||
        !check_gpu(&properties, options.precision, error))
        return NULL;
    Gpu *gpu = NEW(Gpu, 1);
    Device *device = &gpu->device;
    gpu->options = options;
    gpu->architecture = 10 * properties.major + properties.minor;
    gpu->multiprocessors = properties.multiProcessorCount;
    gpu->visible_gpus = visible_gpus;
    gpu->scratch = (Arena){.device = device, .peak = SCRATCH_FOR_OPTIMIZER};
    device->scratch = &gpu->scratch;
    set_compute_type(device, options.precision != PRECISION_FP32 && properties.major >= FIRST_WITH_BF16
                                 ? TYPE_BF16
                                 : TYPE_F32);
    device->runtime = gpu_runtime();
    device->runtime.close = close_gpu;
    device->interconnect = nccl_interconnect(options.deterministic);
    install_ops(&device->ops);
    device->plans = device->ops;
    describe_gpu(device, &properties);

    create_streams(gpu);
    gpu->free_at_start = device->runtime.available_memory(device);
    if (open_libraries(gpu, error))
        return device;
    close_gpu(device);
    return NULL;
}

extern const GpuModule w2v_gpu_module;
const GpuModule w2v_gpu_module = {W2V_VERSION, sizeof(Device), open_gpu, has_card};
