/* cuDNN's descriptors, heuristics and plans. */
#include "tests/cuda/host/cudnn_descriptor.h"

enum { WORKSPACE_BYTES = 4096 };

struct cudnnContext {
    cudaStream_t stream;
};

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
    *handle = new cudnnContext{};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
    delete handle;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
    handle->stream = streamId;
    return CUDNN_STATUS_SUCCESS;
}

/* Not the header's, so that the tests take the same paths whichever cuDNN is installed. */
size_t cudnnGetVersion() {
    return (size_t)setting("HOST_GPU_CUDNN", 91900);
}

const char *cudnnGetErrorString(cudnnStatus_t status) {
    return "refused";
}

void cudnnGetLastErrorString(char *message, size_t max_size) {
    *message = '\0';
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t descriptorType,
                                           cudnnBackendDescriptor_t *descriptor) {
    *descriptor = (cudnnBackendDescriptor_t) new Bag{descriptorType};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
    delete (Bag *)descriptor;
    return CUDNN_STATUS_SUCCESS;
}

static int64_t size_of(cudnnBackendAttributeType_t type) {
    const bool wide = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_DOUBLE || type == CUDNN_TYPE_VOID_PTR ||
                      type == CUDNN_TYPE_HANDLE || type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
    return wide ? 8 : type == CUDNN_TYPE_BOOLEAN || type == CUDNN_TYPE_CHAR ? 1 : 4;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType, int64_t elementCount,
                                       const void *arrayOfElements) {
    Bag *bag = (Bag *)descriptor;
    RULE(!bag->finalized);
    for (int64_t i = 0; attributeType == CUDNN_TYPE_BACKEND_DESCRIPTOR && i < elementCount; i++)
        RULE(((Bag *const *)arrayOfElements)[i]->finalized);
    const char *bytes = (const char *)arrayOfElements;
    bag->attributes[attributeName] = {attributeType, {bytes, bytes + elementCount * size_of(attributeType)}};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
    Bag *bag = (Bag *)descriptor;
    RULE(bag->type != CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR || HAS(bag, OPERATIONGRAPH_HANDLE));
    RULE(bag->type != CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR || HAS(bag, EXECUTION_PLAN_HANDLE));
    host_gpu_counts.plans_built += bag->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR;
    bag->finalized = true;
    return CUDNN_STATUS_SUCCESS;
}

static int64_t extent_of(const Bag *tensor, int axis) {
    return ALL(int64_t, tensor, TENSOR_DIMENSIONS, INT64)[axis];
}

/* As with the real tensor-core engines, heads and groups must be multiples of 8 channels. And like the H100
 * it has only one of forward and the data gradient, which depends on the group's width. */
static bool has_engine(const Bag *graph) {
    for (const Bag *operation : ALL(Bag *, graph, OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR)) {
        if (HAS(operation, OPERATION_MATMUL_ADESC))
            return extent_of(LINKED(operation, OPERATION_MATMUL_ADESC), 3) % 8 == 0;
        if (HAS(operation, OPERATION_CONVOLUTION_FORWARD_W))
            return extent_of(LINKED(operation, OPERATION_CONVOLUTION_FORWARD_W), 1) % 16 == 8;
        if (HAS(operation, OPERATION_CONVOLUTION_BWD_DATA_W))
            return extent_of(LINKED(operation, OPERATION_CONVOLUTION_BWD_DATA_W), 1) % 16 == 0;
        if (HAS(operation, OPERATION_CONVOLUTION_BWD_FILTER_DW))
            return extent_of(LINKED(operation, OPERATION_CONVOLUTION_BWD_FILTER_DW), 1) % 8 == 0;
    }
    return false;
}

/* The engines on offer, of which only the last may be taken by a deterministic run. */
enum { WITHOUT_TENSOR_CORES, NONDETERMINISTIC, SUITABLE, ENGINES };

static int64_t list_engines(const Bag *heuristic, Bag **configurations) {
    const Bag *graph = LINKED(heuristic, ENGINEHEUR_OPERATION_GRAPH);
    const int64_t count = has_engine(graph) && !has_fault("no-engine") ? ENGINES : 1;
    for (int64_t i = 0; i < count; i++) {
        configurations[i]->attributes = heuristic->attributes;
        cudnnBackendSetAttribute((cudnnBackendDescriptor_t)configurations[i], CUDNN_ATTR_ENGINE_GLOBAL_INDEX,
                                 CUDNN_TYPE_INT64, 1, &i);
        configurations[i]->finalized = true;
    }
    return count;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t const descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t requestedElementCount, int64_t *elementCount,
                                       void *arrayOfElements) {
    const Bag *bag = (const Bag *)descriptor;
    RULE(bag->finalized && requestedElementCount >= 1);
    *elementCount = 1;
    if (attributeName == CUDNN_ATTR_ENGINEHEUR_RESULTS) {
        RULE(attributeType == CUDNN_TYPE_BACKEND_DESCRIPTOR && requestedElementCount >= ENGINES);
        *elementCount = list_engines(bag, (Bag **)arrayOfElements);
    } else if (attributeName == CUDNN_ATTR_ENGINECFG_ENGINE) {
        **(Bag **)arrayOfElements = *bag;
    } else if (attributeName == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE) {
        const int64_t engine = ONE(int64_t, bag, ENGINE_GLOBAL_INDEX, INT64);
        const cudnnBackendNumericalNote_t notes[] = {CUDNN_NUMERICAL_NOTE_TENSOR_CORE,
                                                     CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC};
        *elementCount = engine == WITHOUT_TENSOR_CORES ? 0 : engine == NONDETERMINISTIC ? 2 : 1;
        memcpy(arrayOfElements, notes, *elementCount * sizeof *notes);
    } else {
        RULE(attributeName == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE && attributeType == CUDNN_TYPE_INT64);
        *(int64_t *)arrayOfElements = WORKSPACE_BYTES;
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack) {
    const Bag *plan = (const Bag *)executionPlan, *pack = (const Bag *)variantPack;
    const Bag *engine = LINKED(plan, EXECUTION_PLAN_ENGINE_CONFIG);
    RULE(plan->finalized && pack->finalized &&
         ONE(int64_t, engine, ENGINE_GLOBAL_INDEX, INT64) != WITHOUT_TENSOR_CORES);
    void *workspace = ONE(void *, pack, VARIANT_PACK_WORKSPACE, VOID_PTR);
    RULE((uintptr_t)workspace % 16 == 0);
    cudaMemsetAsync(workspace, 0xff, WORKSPACE_BYTES, handle->stream);

    const auto ids = ALL(int64_t, pack, VARIANT_PACK_UNIQUE_IDS, INT64);
    const auto addresses = ALL(void *, pack, VARIANT_PACK_DATA_POINTERS, VOID_PTR);
    std::map<int64_t, void *> pointers;
    for (size_t i = 0; i < ids.size(); i++)
        RULE(addresses.at(i) && pointers.emplace(ids[i], addresses[i]).second);
    host_gpu_counts.graph_runs++;
    host_gpu_counts.nondeterministic_runs +=
        ONE(int64_t, engine, ENGINE_GLOBAL_INDEX, INT64) == NONDETERMINISTIC;
    run_graph(LINKED(engine, ENGINEHEUR_OPERATION_GRAPH), pointers, handle->stream);
    return CUDNN_STATUS_SUCCESS;
}
