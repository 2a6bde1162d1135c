/* Finds an engine for a graph, keeps the plan, and runs it. */
#include "kernels/cuda/graph.h"

#include "base/alloc.h"
#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CANDIDATES = 32, MAX_NOTES = 32 };
#define MAX_WORKSPACE_BYTES (INT64_C(2) << 30)

struct Graphs {
    cudnnHandle_t handle;
    Descriptor device; /* in place of the handle, with no GPU */
    bool deterministic;
    Plan **plans;
    int64_t count, capacity;
};

static bool ok(cudnnStatus_t status) {
    return status == CUDNN_STATUS_SUCCESS;
}

static void check_cudnn(cudnnStatus_t status, const char *call) {
    if (ok(status))
        return;
    char detail[512] = "";
    cudnnGetLastErrorString(detail, sizeof detail);
    fatal("%s: %s: %s", call, cudnnGetErrorString(status), detail);
}
#define CUDNN(call) check_cudnn(call, #call)

static Descriptor create(cudnnBackendDescriptorType_t type) {
    Descriptor descriptor;
    CUDNN(cudnnBackendCreateDescriptor(type, &descriptor));
    return descriptor;
}

static void link_to(Descriptor descriptor, cudnnBackendAttributeName_t name, Descriptor other) {
    CUDNN(cudnnBackendSetAttribute(descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &other));
}

Graphs *graphs_open(cudaStream_t stream, bool deterministic, Error *error) {
    cudnnHandle_t handle;
    const cudnnStatus_t status = cudnnCreate(&handle);
    if (!ok(status)) {
        error_set(error, "cuDNN cannot start: %s", cudnnGetErrorString(status));
        return NULL;
    }
    CUDNN(cudnnSetStream(handle, stream));
    Graphs *graphs = NEW(Graphs, 1);
    *graphs = (Graphs){.handle = handle, .deterministic = deterministic};
    return graphs;
}

#if CUDNN_VERSION >= 90800
Graphs *graphs_open_for(const char *device_properties, bool deterministic) {
    Graphs *graphs = NEW(Graphs, 1);
    *graphs = (Graphs){.device = create(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR), .deterministic = deterministic};
    CUDNN(cudnnBackendSetAttribute(graphs->device, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                                   (int64_t)strlen(device_properties), device_properties));
    CUDNN(cudnnBackendFinalize(graphs->device));
    return graphs;
}

static void link_device(const Graphs *graphs, Descriptor descriptor, bool is_plan) {
    link_to(descriptor, is_plan ? CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP : CUDNN_ATTR_ENGINEHEUR_DEVICEPROP,
            graphs->device);
}
#else
#define link_device(graphs, descriptor, is_plan) REQUIRE(false)
#endif

void graphs_close(Graphs *graphs) {
    if (!graphs)
        return;
    for (int64_t i = 0; i < graphs->count; i++) {
        graph_destroy(&graphs->plans[i]->graph);
        free(graphs->plans[i]);
    }
    if (graphs->handle)
        CUDNN(cudnnDestroy(graphs->handle));
    else
        CUDNN(cudnnBackendDestroyDescriptor(graphs->device));
    free(graphs->plans);
    free(graphs);
}

static bool suits(const Graphs *graphs, Descriptor configuration) {
    Descriptor engine = create(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    cudnnBackendNumericalNote_t notes[MAX_NOTES];
    int64_t engines = 0, count = 0;
    bool allowed = ok(cudnnBackendGetAttribute(configuration, CUDNN_ATTR_ENGINECFG_ENGINE,
                                               CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &engines, &engine)) &&
                   ok(cudnnBackendGetAttribute(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                               CUDNN_TYPE_NUMERICAL_NOTE, MAX_NOTES, &count, notes));
    bool tensor_cores = false;
    for (int64_t i = 0; allowed && i < min64(count, MAX_NOTES); i++) {
        tensor_cores = tensor_cores || notes[i] == CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
        allowed = notes[i] != CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION &&
                  !(notes[i] == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC && graphs->deterministic);
    }
    CUDNN(cudnnBackendDestroyDescriptor(engine));
    return allowed && tensor_cores;
}

static void adopt(Graph *graph, Descriptor descriptor) {
    REQUIRE(graph->owned_count < MAX_GRAPH_DESCRIPTORS);
    graph->owned[graph->owned_count++] = descriptor;
}

/* This is where cuDNN compiles a fused kernel. */
static bool try_configuration(const Graphs *graphs, Plan *plan, Descriptor configuration) {
    Descriptor attempt = create(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    link_to(attempt, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
    if (graphs->handle)
        CUDNN(cudnnBackendSetAttribute(attempt, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1,
                                       &graphs->handle));
    else
        link_device(graphs, attempt, true);
    int64_t count;
    if (!ok(cudnnBackendFinalize(attempt)) ||
        !ok(cudnnBackendGetAttribute(attempt, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1,
                                     &count, &plan->workspace_bytes)) ||
        plan->workspace_bytes > MAX_WORKSPACE_BYTES) {
        CUDNN(cudnnBackendDestroyDescriptor(attempt));
        return false;
    }
    adopt(&plan->graph, configuration);
    adopt(&plan->graph, attempt);
    plan->plan = attempt;
    return true;
}

/* Takes the first engine that suits, in the heuristic's order. Timing them would not be repeatable. */
static void try_heuristic(const Graphs *graphs, Plan *plan, Descriptor operations,
                          cudnnBackendHeurMode_t mode) {
    Descriptor heuristic = graph_descriptor(&plan->graph, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR),
               candidates[MAX_CANDIDATES];
    link_to(heuristic, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, operations);
    CUDNN(cudnnBackendSetAttribute(heuristic, CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode));
    if (!graphs->handle)
        link_device(graphs, heuristic, false);
    for (int i = 0; i < MAX_CANDIDATES; i++)
        candidates[i] = create(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    int64_t count = 0;
    if (!ok(cudnnBackendFinalize(heuristic)) ||
        !ok(cudnnBackendGetAttribute(heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                     MAX_CANDIDATES, &count, candidates)))
        count = 0;
    for (int i = 0; i < MAX_CANDIDATES; i++)
        if (i >= count || plan->plan || !suits(graphs, candidates[i]) ||
            !try_configuration(graphs, plan, candidates[i]))
            CUDNN(cudnnBackendDestroyDescriptor(candidates[i]));
}

static void find_engine(const Graphs *graphs, Plan *plan) {
    Graph *graph = &plan->graph;
    Descriptor operations = graph_descriptor(graph, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    if (graph->refused)
        return;
    if (graphs->handle)
        CUDNN(cudnnBackendSetAttribute(operations, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1,
                                       &graphs->handle));
    if (!ok(cudnnBackendSetAttribute(operations, CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                     graph->operation_count, graph->operations)) ||
        !ok(cudnnBackendFinalize(operations)))
        return;
    try_heuristic(graphs, plan, operations, CUDNN_HEUR_MODE_A);
    if (!plan->plan)
        try_heuristic(graphs, plan, operations, CUDNN_HEUR_MODE_FALLBACK);
}

static const Plan *find_attempt(const Graphs *graphs, Describe *describe, GraphShape s) {
    for (int64_t i = 0; graphs && i < graphs->count; i++) {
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

const Plan *plan_build(Graphs *graphs, Describe *describe, GraphShape shape) {
    if (!find_attempt(graphs, describe, shape)) {
        Plan *plan = NEW(Plan, 1);
        plan->describe = describe;
        plan->shape = shape;
        describe(&plan->graph, shape);
        find_engine(graphs, plan);
        graphs->plans = reserve(graphs->plans, &graphs->capacity, graphs->count + 1, sizeof(Plan *));
        graphs->plans[graphs->count++] = plan;
    }
    return plan_find(graphs, describe, shape);
}

void plan_run(const Graphs *graphs, const Plan *plan, void *const *arguments, void *workspace) {
    const int64_t count = plan->graph.argument_count;
    int64_t ids[MAX_GRAPH_ARGUMENTS];
    void *pointers[MAX_GRAPH_ARGUMENTS];
    for (int64_t i = 0; i < count; i++) {
        ids[i] = 1 + plan->graph.arguments[i];
        pointers[i] = arguments[plan->graph.arguments[i]];
    }
    Descriptor pack = create(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    CUDNN(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, count, ids));
    CUDNN(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, count,
                                   pointers));
    CUDNN(cudnnBackendSetAttribute(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1,
                                   &workspace));
    CUDNN(cudnnBackendFinalize(pack));
    CUDNN(cudnnBackendExecute(graphs->handle, plan->plan, pack));
    CUDNN(cudnnBackendDestroyDescriptor(pack));
}
