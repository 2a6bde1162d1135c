/* How ops use cuDNN. Plans are built when a backward op is planned, and so only for the few shapes of
 * training. Every other shape, as in scoring clips of any length, goes through GEMMs. */
#pragma once

#include "base/log.h"
#include "kernels/cuda/gpu.h"
#include "kernels/cuda/model_graphs.h"

static inline bool may_build_plans(const Gpu *gpu) {
    return gpu->device.planning && gpu->graphs;
}

static inline void run_fused(Gpu *gpu, const Plan *plan, void *const *arguments) {
    const Tensor workspace = scratch_tensor(gpu, TYPE_F32, 1, ceil_div(plan->workspace_bytes, 4) + 1);
    if (!gpu->device.planning)
        plan_run(gpu->graphs, plan, arguments, workspace.data);
}

static inline void announce_fallback(bool *announced, const char *what) {
    if (!*announced)
        log_note("cuDNN has no suitable engine for %s at this shape, so it runs as separate GEMMs, which is "
                 "slower",
                 what);
    *announced = true;
}
