#pragma once

#include "kernels/gpu_module.h"
#include "tests/cuda/host/host_gpu.h"
#include "tests/support/programs.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <stdlib.h>

#define HOST_GPU_MODULE BUILD_DIR "/tests/cuda/libhost-gpu.so"

/* Few rows, since each is a warp on the host; and enough weights for an all-reduce to start during backward.
 */
#define TUNED_TRAIN                                                                                         \
    "w2v-train micro.ini run.device=cuda data.min_seconds=0.1 data.max_seconds=0.1 data.batch_seconds=0.2 " \
    "data.valid_fraction=0.02 data.batches_per_update=5 model.conv_kernel=16,8,4 model.conv_stride=16,4,2 " \
    "objective.final_dim=8200 objective.latent_dim=16 optimizer.max_update=4 run.log_interval=4"
/* Each of two ranks still has more than one pass. */
#define TRAIN TUNED_TRAIN " run.tuning_time=0 run.batches_per_pass=2"
#define TRAIN_SMALL TRAIN " objective.final_dim=8"

/* For a suite's .init, with leave_workspace() as its .fini. The self-test takes long on the host, and has
 * tests of its own. */
static inline void enter_host_gpu_workspace(void) {
    enter_workspace();
    setenv("W2V_SELFTEST", "off", 1);
    setenv("W2V_CUDA_MODULE", HOST_GPU_MODULE, 1);
}

static inline HostGpuCounts *host_gpu_counts(void) {
    return dlsym(dlopen(HOST_GPU_MODULE, RTLD_NOW), "host_gpu_counts");
}

static inline Device *open_host_gpu_with(GpuOptions options) {
    setenv("W2V_CUDA_MODULE", HOST_GPU_MODULE, 1);
    Error error;
    Device *device = gpu_open(options, &error);
    cr_assert(device, "%s", error.message);
    return device;
}

static inline Device *open_host_gpu(Precision precision, bool deterministic) {
    return open_host_gpu_with((GpuOptions){.precision = precision, .deterministic = deterministic});
}
