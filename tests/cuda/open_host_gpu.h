#pragma once

#include "kernels/gpu_module.h"
#include "tests/cuda/host/host_gpu.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <stdlib.h>

#define HOST_GPU_MODULE BUILD_DIR "/tests/cuda/libhost-gpu.so"

static inline HostGpuCounts *host_gpu_counts(void) {
    return dlsym(dlopen(HOST_GPU_MODULE, RTLD_NOW), "host_gpu_counts");
}

static inline Device *open_host_gpu(Precision precision, bool deterministic) {
    setenv("W2V_CUDA_MODULE", HOST_GPU_MODULE, 1);
    Error error;
    Device *device = gpu_open((GpuOptions){.precision = precision, .deterministic = deterministic}, &error);
    cr_assert(device, "%s", error.message);
    return device;
}
