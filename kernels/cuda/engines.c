/* Finds the engine for a graph: the one that is asked for, or else the first that suits. */
#include "kernels/cuda/engines.h"

#include "kernels/gpu_limits.h"

enum { MAX_CANDIDATES = 32, MAX_NOTES = 32 };

/* Attribute and type names without their prefixes. */
#define SET(descriptor, attribute, type, count, values) \
    CUDNN(cudnnBackendSetAttribute(descriptor, CUDNN_ATTR_##attribute, CUDNN_TYPE_##type, count, values))
#define LINK(descriptor, attribute, other) SET(descriptor, attribute, BACKEND_DESCRIPTOR, 1, &(other))
#define GET(descriptor, attribute, type, most, count, values) \
    ok(cudnnBackendGetAttribute(descriptor, CUDNN_ATTR_##attribute, CUDNN_TYPE_##type, most, count, values))
#define CREATE(type) create_descriptor(CUDNN_BACKEND_##type##_DESCRIPTOR)
#define DESTROY(descriptor) CUDNN(cudnnBackendDestroyDescriptor(descriptor))

/* With no GPU, its properties stand in for the handle. */
#if CUDNN_VERSION >= 90800
#define LINK_DEVICE(descriptor, attribute) \
    (graphs->handle ? (void)0 : LINK(descriptor, attribute##_DEVICEPROP, graphs->device))
#else
#define LINK_DEVICE(descriptor, attribute) REQUIRE(graphs->handle)
#endif

static bool ok(cudnnStatus_t status) {
    return status == CUDNN_STATUS_SUCCESS;
}

/* The plan's graph destroys it in the end. */
static void adopt(Plan *plan, Descriptor descriptor) {
    REQUIRE(plan->graph.owned_count < MAX_GRAPH_DESCRIPTORS);
    plan->graph.owned[plan->graph.owned_count++] = descriptor;
}

/* On tensor cores, with sums in fp32, and deterministic if that is asked for. */
static bool suits(const Graphs *graphs, Descriptor configuration) {
    Descriptor engine = CREATE(ENGINE);
    cudnnBackendNumericalNote_t notes[MAX_NOTES];
    int64_t engines = 0, count = 0;
    bool allowed = GET(configuration, ENGINECFG_ENGINE, BACKEND_DESCRIPTOR, 1, &engines, &engine) &&
                   GET(engine, ENGINE_NUMERICAL_NOTE, NUMERICAL_NOTE, MAX_NOTES, &count, notes);
    bool tensor_cores = false;
    for (int64_t i = 0; allowed && i < min64(count, MAX_NOTES); i++) {
        tensor_cores = tensor_cores || notes[i] == CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
        allowed = notes[i] != CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION &&
                  !(notes[i] == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC && graphs->deterministic);
    }
    DESTROY(engine);
    return allowed && tensor_cores;
}

/* This is where cuDNN compiles a fused kernel. If it succeeds, the plan owns the configuration. */
static bool try_configuration(const Graphs *graphs, Plan *plan, Descriptor configuration) {
    if (!suits(graphs, configuration))
        return false;
    Descriptor attempt = CREATE(EXECUTION_PLAN);
    LINK(attempt, EXECUTION_PLAN_ENGINE_CONFIG, configuration);
    if (graphs->handle)
        SET(attempt, EXECUTION_PLAN_HANDLE, HANDLE, 1, &graphs->handle);
    LINK_DEVICE(attempt, EXECUTION_PLAN);
    int64_t count;
    if (!ok(cudnnBackendFinalize(attempt)) ||
        !GET(attempt, EXECUTION_PLAN_WORKSPACE_SIZE, INT64, 1, &count, &plan->workspace_bytes) ||
        plan->workspace_bytes > MOST_CUDNN_WORKSPACE) {
        DESTROY(attempt);
        return false;
    }
    adopt(plan, configuration);
    adopt(plan, attempt);
    plan->plan = attempt;
    return true;
}

/* Tries only the engine at `place`, or with 0 all in turn. */
static bool try_heuristic(const Graphs *graphs, Plan *plan, Descriptor operations,
                          cudnnBackendHeurMode_t mode, int64_t place) {
    Descriptor heuristic = CREATE(ENGINEHEUR), candidates[MAX_CANDIDATES];
    adopt(plan, heuristic);
    LINK(heuristic, ENGINEHEUR_OPERATION_GRAPH, operations);
    SET(heuristic, ENGINEHEUR_MODE, HEUR_MODE, 1, &mode);
    LINK_DEVICE(heuristic, ENGINEHEUR);
    for (int i = 0; i < MAX_CANDIDATES; i++)
        candidates[i] = CREATE(ENGINECFG);
    int64_t count = 0;
    if (!ok(cudnnBackendFinalize(heuristic)) ||
        !GET(heuristic, ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, MAX_CANDIDATES, &count, candidates))
        count = 0;
    for (int i = 0; i < MAX_CANDIDATES; i++) {
        const bool is_wanted = i < count && !plan->plan && (place == 0 || place == i + 1);
        if (!is_wanted || !try_configuration(graphs, plan, candidates[i]))
            DESTROY(candidates[i]);
        else if (mode == CUDNN_HEUR_MODE_A)
            plan->place = i + 1;
    }
    if (mode == CUDNN_HEUR_MODE_A)
        plan->offered = min64(count, MAX_CANDIDATES);
    return plan->plan != NULL;
}

static bool set_knobs(Plan *plan, Descriptor configuration, const EngineChoice *choice) {
    Descriptor knobs[MAX_KNOBS];
    bool accepted = true;
    for (int64_t i = 0; i < choice->knob_count; i++) {
        adopt(plan, knobs[i] = CREATE(KNOB_CHOICE));
        const cudnnBackendKnobType_t type = (cudnnBackendKnobType_t)choice->knobs[i].type;
        SET(knobs[i], KNOB_CHOICE_KNOB_TYPE, KNOB_TYPE, 1, &type);
        SET(knobs[i], KNOB_CHOICE_KNOB_VALUE, INT64, 1, &choice->knobs[i].value);
        accepted = accepted && ok(cudnnBackendFinalize(knobs[i]));
    }
    return accepted &&
           (choice->knob_count == 0 ||
            ok(cudnnBackendSetAttribute(configuration, CUDNN_ATTR_ENGINECFG_KNOB_CHOICES,
                                        CUDNN_TYPE_BACKEND_DESCRIPTOR, choice->knob_count, knobs)));
}

static bool try_engine(const Graphs *graphs, Plan *plan, Descriptor operations, const EngineChoice *choice) {
    Descriptor engine = CREATE(ENGINE), configuration = CREATE(ENGINECFG);
    LINK(engine, ENGINE_OPERATION_GRAPH, operations);
    SET(engine, ENGINE_GLOBAL_INDEX, INT64, 1, &choice->index);
    LINK_DEVICE(engine, ENGINE);
    if (ok(cudnnBackendFinalize(engine))) {
        LINK(configuration, ENGINECFG_ENGINE, engine);
        if (set_knobs(plan, configuration, choice) && ok(cudnnBackendFinalize(configuration)) &&
            try_configuration(graphs, plan, configuration)) {
            adopt(plan, engine);
            return true;
        }
    }
    DESTROY(configuration);
    DESTROY(engine);
    return false;
}

/* The heuristics pass over some engines: for several widths of the positional convolution, over all that use
 * an H100's tensor cores. */
static void try_every_engine(const Graphs *graphs, Plan *plan, Descriptor operations) {
    for (int64_t index = 0; index < plan->engines; index++)
        if (try_engine(graphs, plan, operations, &(EngineChoice){.index = index}))
            return;
}

void find_engine(const Graphs *graphs, Plan *plan, const EngineChoice *engine) {
    Graph *graph = &plan->graph;
    Descriptor operations = graph_descriptor(graph, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    if (graph->refused)
        return;
    if (graphs->handle)
        SET(operations, OPERATIONGRAPH_HANDLE, HANDLE, 1, &graphs->handle);
    if (!ok(cudnnBackendSetAttribute(operations, CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                     graph->operation_count, graph->operations)) ||
        !ok(cudnnBackendFinalize(operations)))
        return;
    int64_t count;
    if (graph->any_engine &&
        !GET(operations, OPERATIONGRAPH_ENGINE_GLOBAL_COUNT, INT64, 1, &count, &plan->engines))
        plan->engines = 0;
    if (engine && engine->place > 0)
        try_heuristic(graphs, plan, operations, CUDNN_HEUR_MODE_A, engine->place);
    else if (engine)
        try_engine(graphs, plan, operations, engine);
    else if (!try_heuristic(graphs, plan, operations, CUDNN_HEUR_MODE_A, 0) &&
             !try_heuristic(graphs, plan, operations, CUDNN_HEUR_MODE_FALLBACK, 0))
        try_every_engine(graphs, plan, operations);
}
