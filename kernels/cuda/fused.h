/* What the two ops that use cuDNN share. A plan serves one shape and takes up to seconds to build, so plans
 * are built only while the device is planning. A shape that has none runs as separate GEMMs. */
#pragma once

#include "kernels/cuda/gpu.h"
#include "kernels/cuda/model_graphs.h"

/* The plan for this graph, or NULL. `engine` is optional. */
const Plan *plan_for(Gpu *gpu, Describe *describe, GraphShape shape, const EngineChoice *engine);

/* The same, and if there is none, the reason goes to `path`. `what` names the graph for the user. */
const Plan *find_fused(Gpu *gpu, OpPath *path, const char *what, Describe *describe, GraphShape shape,
                       const EngineChoice *engine);

void note_unfused(OpPath *path, const char *reason);
const char *why_cudnn_is_off(const Gpu *gpu); /* for a part that the options leave out */
bool has_nvrtc(void);

/* Tells the device's listener, if it has one, that other engines may serve this op. The plan is
 * optional. */
void ask_about_plan(Gpu *gpu, const Plan *plan, OpKind kind, const void *op);

Tensor new_workspace(Gpu *gpu, const Plan *plan);
void run_fused(Gpu *gpu, OpPath *path, const Plan *plan, void *const *arguments, Tensor workspace);
