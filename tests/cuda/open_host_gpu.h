#pragma once

#include "kernels/gpu_module.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#define HOST_GPU_MODULE BUILD_DIR "/tests/cuda/libhost-gpu.so"

static inline Device *open_host_gpu(Precision precision, bool deterministic) {
    setenv("W2V_CUDA_MODULE", HOST_GPU_MODULE, 1);
    Error error;
    Device *device = gpu_open((GpuOptions){.precision = precision, .deterministic = deterministic}, &error);
    cr_assert(device, "%s", error.message);
    return device;
}
