#include "kernels/cuda/fused.h"

#include "kernels/cuda/engine_alternatives.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>

void note_unfused(OpPath *path, const char *reason) {
    if (!path->unfused)
        snprintf(path->reason, sizeof path->reason, "%s", reason);
    path->unfused = true;
}

const char *why_cudnn_is_off(const Gpu *gpu) {
    static const char *const SETTINGS[] = {[USE_CUDNN_ALL] = "cuDNN cannot start",
                                           [USE_CUDNN_CONV] = "run.cudnn is conv",
                                           [USE_CUDNN_ATTENTION] = "run.cudnn is attention",
                                           [USE_CUDNN_NONE] = "run.cudnn is none"};
    return gpu->device.compute_type == TYPE_F32 ? "cuDNN is used only in bf16"
           : gpu->options.cudnn_failed          ? "cuDNN failed the self-test"
                                                : SETTINGS[gpu->options.cudnn];
}

static Label nvrtc_name(void) {
    Label name;
    snprintf(name.chars, sizeof name.chars, "libnvrtc.so.%zu", cudnnGetCudartVersion() / 1000);
    return name;
}

/* It is also found if cuDNN has loaded it, from wherever. */
bool has_nvrtc(void) {
    return dlopen(nvrtc_name().chars, RTLD_LAZY) != NULL;
}

const Plan *plan_for(Gpu *gpu, Describe *describe, GraphShape shape, const EngineChoice *engine) {
    if (!gpu->graphs)
        return NULL;
    return gpu->device.planning ? plan_build(gpu->graphs, describe, shape, engine)
                                : plan_find(gpu->graphs, describe, shape);
}

const Plan *find_fused(Gpu *gpu, OpPath *path, const char *what, Describe *describe, GraphShape shape,
                       const EngineChoice *engine) {
    const Plan *plan = plan_for(gpu, describe, shape, engine);
    if (plan)
        return plan;
    if (path->unfused && !gpu->device.planning) /* the reason is known */
        return NULL;
    if (!gpu->graphs) {
        note_unfused(path, why_cudnn_is_off(gpu));
        return NULL;
    }
    char reason[sizeof path->reason];
    if (!has_nvrtc())
        snprintf(reason, sizeof reason, "cuDNN has no engine for %s without %s, which was not found", what,
                 nvrtc_name().chars);
    else
        snprintf(reason, sizeof reason, "cuDNN has no suitable engine for %s at this shape%s", what,
                 gpu->options.deterministic ? "; run.deterministic=false admits more engines" : "");
    note_unfused(path, reason);
    path->no_engine = true;
    return NULL;
}

static StringList list_engines(Device *device, const Question *question) {
    return list_alternatives(((Gpu *)device)->graphs, question->subject);
}

static bool adopt_engine(Device *device, const Question *question, const char *answer) {
    Graphs *graphs = ((Gpu *)device)->graphs;
    const Plan *plan = question->subject;
    if (!*answer && !plan->is_alternative)
        return true;
    Plan *other = plan_alternative(graphs, plan, answer);
    if (other)
        plan_replace(graphs, other);
    return other != NULL;
}

void ask_about_plan(Gpu *gpu, const Plan *plan, OpKind kind, const void *op) {
    const QuestionListener listener = gpu->device.questions;
    if (!listener.call || !plan || plan->is_prescribed)
        return;
    const GraphShape s = plan->shape;
    Question question = {.kind = kind,
                         .op = op,
                         .is_slow_to_try = kind == OP_attention || kind == OP_attention_backward,
                         .subject = plan,
                         .list_answers = list_engines,
                         .adopt = adopt_engine};
    snprintf(question.name, sizeof question.name,
             "%s, %" PRId64 " x %" PRId64 " x %" PRId64 " in %" PRId64 ", taps %" PRId64 ", dropout %g%s",
             plan->graph.name, s.clips, s.frames, s.width, s.parts, s.taps, s.dropout,
             gpu->options.deterministic ? ", deterministic" : "");
    listener.call(listener.context, &question);
}

Tensor new_workspace(Gpu *gpu, const Plan *plan) {
    return scratch_tensor(gpu, TYPE_F32, 1,
                          ceil_div(plan->workspace_bytes, sizeof(float)) + 1); /* never empty */
}

void run_fused(Gpu *gpu, OpPath *path, const Plan *plan, void *const *arguments, Tensor workspace) {
    path->fused = true;
    Error error;
    if (gpu->device.planning || plan_run(gpu->graphs, plan, arguments, workspace.data, &error))
        return;
    const char *way_on = path == &gpu->device.attention_path ? "conv" : "attention";
    if (!gpu->device.is_on_trial)
        fatal("%s. To go on without it, set run.cudnn=%s (for w2v-eval, --cudnn %s)", error.message, way_on,
              way_on);
    snprintf(gpu->device.failure, sizeof gpu->device.failure, "%s", error.message);
}
