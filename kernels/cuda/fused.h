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

/* With no reason given, cuDNN found no engine. */
static inline void announce_fallback(bool *announced, const char *what, const char *reason) {
    if (*announced)
        return;
    *announced = true;
    char detail[256] = "";
    cudnnGetLastErrorString(detail, sizeof detail);
    if (reason)
        log_note("cuDNN is not used for %s in some batches, since %s; separate GEMMs are slower", what,
                 reason);
    else
        log_note("cuDNN has no suitable engine for %s at this shape, so it runs as separate GEMMs, which is "
                 "slower. run.deterministic=false admits more engines. %s",
                 what, detail);
}
