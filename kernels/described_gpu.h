/* A GPU that is not there: a device that can only plan. It needs no CUDA, so a login node can tell what a run
 * would need on a card. Its scratch follows the largest users in kernels/cuda/ on sm_80 and sm_90, and a test
 * holds the two together. */
#pragma once

#include "kernels/gpu_module.h"

Device *open_described_gpu(GpuOptions options);

/* The arithmetic of all that has been planned on it since the last call. */
double take_planned_flops(Device *device);
