/* Keeps a plan for each graph and shape, and runs it. */
#include "kernels/cuda/engines.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

static bool succeeded(cudnnStatus_t status, const char *call, Error *error) {
    if (status == CUDNN_STATUS_SUCCESS)
        return true;
    char detail[512] = "";
    cudnnGetLastErrorString(detail, sizeof detail);
    return FAIL(error, "%s: %s%s%s", call, cudnnGetErrorString(status), *detail ? ": " : "", detail);
}

void check_cudnn(cudnnStatus_t status, const char *call) {
    Error error;
    if (!succeeded(status, call, &error))
        fatal("%s. run.cudnn=none does without cuDNN", error.message);
}

Descriptor create_descriptor(cudnnBackendDescriptorType_t type) {
    Descriptor descriptor;
    CUDNN(cudnnBackendCreateDescriptor(type, &descriptor));
    return descriptor;
}

Graphs *graphs_open(cudaStream_t stream, bool deterministic, Error *error) {
    cudnnHandle_t handle;
    if (!succeeded(cudnnCreate(&handle), "cuDNN cannot start", error))
        return NULL;
    CUDNN(cudnnSetStream(handle, stream));
    Graphs *graphs = NEW(Graphs, 1);
    *graphs = (Graphs){.handle = handle, .deterministic = deterministic};
    return graphs;
}

#if CUDNN_VERSION >= 90800
Graphs *graphs_open_for(const char *device_properties, bool deterministic) {
    Graphs *graphs = NEW(Graphs, 1);
    *graphs = (Graphs){.device = create_descriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR),
                       .deterministic = deterministic};
    CUDNN(cudnnBackendSetAttribute(graphs->device, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                                   (int64_t)strlen(device_properties), device_properties));
    CUDNN(cudnnBackendFinalize(graphs->device));
    return graphs;
}
#endif

Plan *plan_create(const Graphs *graphs, Describe *describe, GraphShape shape, const EngineChoice *engine) {
    Plan *plan = NEW(Plan, 1);
    plan->describe = describe;
    plan->shape = shape;
    describe(&plan->graph, shape);
    find_engine(graphs, plan, engine);
    return plan;
}

void plan_destroy(Plan *plan) {
    graph_destroy(&plan->graph);
    free(plan);
}

void graphs_close(Graphs *graphs) {
    if (!graphs)
        return;
    for (int64_t i = 0; i < graphs->count; i++)
        plan_destroy(graphs->plans[i]);
    if (graphs->handle)
        CUDNN(cudnnDestroy(graphs->handle));
    else
        CUDNN(cudnnBackendDestroyDescriptor(graphs->device));
    free(graphs->plans);
    free(graphs);
}

static Plan *find_attempt(const Graphs *graphs, Describe *describe, GraphShape s) {
    for (int64_t i = 0; i < graphs->count; i++) {
        const GraphShape t = graphs->plans[i]->shape;
        if (graphs->plans[i]->describe == describe && s.clips == t.clips && s.frames == t.frames &&
            s.width == t.width && s.parts == t.parts && s.taps == t.taps && s.dropout == t.dropout)
            return graphs->plans[i];
    }
    return NULL;
}

const Plan *plan_find(const Graphs *graphs, Describe *describe, GraphShape shape) {
    const Plan *plan = find_attempt(graphs, describe, shape);
    return plan && plan->plan ? plan : NULL;
}

const Plan *plan_build(Graphs *graphs, Describe *describe, GraphShape shape, const EngineChoice *engine) {
    if (!find_attempt(graphs, describe, shape)) {
        Plan *plan = plan_create(graphs, describe, shape, engine);
        plan->is_prescribed = engine != NULL;
        graphs->plans = reserve(graphs->plans, &graphs->capacity, graphs->count + 1, sizeof(Plan *));
        graphs->plans[graphs->count++] = plan;
    }
    return plan_find(graphs, describe, shape);
}

void plan_replace(Graphs *graphs, Plan *other) {
    Plan *kept = find_attempt(graphs, other->describe, other->shape);
    REQUIRE(kept);
    graph_destroy(&kept->graph);
    *kept = *other;
    free(other);
}

bool plan_run(const Graphs *graphs, const Plan *plan, void *const *arguments, void *workspace, Error *error) {
    const int64_t count = plan->graph.argument_count;
    int64_t ids[MAX_GRAPH_ARGUMENTS];
    void *pointers[MAX_GRAPH_ARGUMENTS];
    for (int64_t i = 0; i < count; i++) {
        ids[i] = 1 + plan->graph.arguments[i];
        pointers[i] = arguments[plan->graph.arguments[i]];
    }
    Descriptor pack = create_descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    CUDNN(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, count, ids));
    CUDNN(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, count,
                                   pointers));
    CUDNN(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1,
                                   &workspace));
    CUDNN(cudnnBackendFinalize(pack));
    const bool ok = succeeded(cudnnBackendExecute(graphs->handle, plan->plan, pack),
                              "cuDNN failed to run a graph", error);
    CUDNN(cudnnBackendDestroyDescriptor(pack));
    return ok;
}
