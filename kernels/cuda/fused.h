/* What the two ops that use cuDNN share. A plan serves one shape and takes up to seconds to build, so plans
 * are built only while the device is planning. A shape that has none runs as separate GEMMs. */
#pragma once

#include "kernels/cuda/gpu.h"
#include "kernels/cuda/model_graphs.h"

/* Validation and scoring take clips of any length, one at a time. Such a clip is padded to the next of these
 * few lengths: 128, 256, 512 and so on. Its result thus depends on no other clip. */
int64_t padded_length(int64_t frames);

/* For planning a lone clip and all shorter ones: the longest that pads to a shorter length, or 0. */
int64_t next_shorter_clip(int64_t frames);

/* A copy in scratch, with rows of zeros added. */
Tensor padded_copy(Gpu *gpu, Tensor tensor, int64_t rows);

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
