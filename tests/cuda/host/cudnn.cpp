/* cuDNN's descriptors, heuristics and plans. */
#include "tests/cuda/host/cudnn_descriptor.h"

#include "base/numbers.h"

#include <algorithm>
#include <string>

static int64_t live_descriptors;

struct cudnnContext {
    cudaStream_t stream;
};

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
    if (has_fault("no-cudnn"))
        return CUDNN_STATUS_NOT_INITIALIZED;
    *handle = new cudnnContext{};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
    RULE(live_descriptors == 0);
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

size_t cudnnGetCudartVersion() {
    return has_fault("other-cuda") ? 99000 : CUDART_VERSION;
}

/* The back end looks for NVRTC, which the stand-in does not need. */
extern "C" __attribute__((visibility("hidden"))) void *dlopen(const char *file, int) {
    RULE(strncmp(file, "libnvrtc.so.", strlen("libnvrtc.so.")) == 0);
    return has_fault("no-nvrtc") ? nullptr : &live_descriptors;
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
    live_descriptors++;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
    delete (Bag *)descriptor;
    live_descriptors--;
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
        if (!((Bag *const *)arrayOfElements)[i]->finalized)
            return CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED;
    const char *bytes = (const char *)arrayOfElements;
    bag->attributes[attributeName] = {attributeType, {bytes, bytes + elementCount * size_of(attributeType)}};
    return CUDNN_STATUS_SUCCESS;
}

static int64_t extent_of(const Bag *tensor, int axis) {
    return ALL(int64_t, tensor, TENSOR_DIMENSIONS, INT64)[axis];
}

static std::vector<Bag *> operations_of(const Bag *graph) {
    return ALL(Bag *, graph, OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR);
}

/* What a graph is, by the kinds of operation in it. */
struct Traits {
    const Bag *scores = nullptr; /* attention's first product */
    int64_t channels = 0;        /* of a head or a group */
    int products = 0;
    bool drops = false, has_padding_mask = false, atomic = false, convolves_forward = false,
         is_data_gradient = false;

    explicit Traits(const Bag *graph) {
        for (const Bag *operation : operations_of(graph)) {
            if (HAS(operation, OPERATION_MATMUL_ADESC) && products++ == 0) {
                scores = LINKED(operation, OPERATION_MATMUL_CDESC);
                channels = extent_of(LINKED(operation, OPERATION_MATMUL_ADESC), 3);
                has_padding_mask = HAS(operation, OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC);
            }
            for (const auto filter :
                 {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                  CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW})
                if (operation->attributes.count(filter))
                    channels = extent_of(operation->all<Bag *>(filter, CUDNN_TYPE_BACKEND_DESCRIPTOR)[0], 1);
            convolves_forward |= HAS(operation, OPERATION_CONVOLUTION_FORWARD_W) != 0;
            is_data_gradient |= HAS(operation, OPERATION_CONVOLUTION_BWD_DATA_W) != 0;
            drops |= HAS(operation, OPERATION_RNG_DESC) != 0;
        }
        atomic = is_attention_backward() && !HAS(operations_of(graph).back(), OPERATION_MATMUL_ADESC);
    }

    bool is_attention_backward() const {
        return scores && products > 2;
    }
};

/* The engines, by their index. A deterministic run may take only the last three. The heuristics never offer
 * Blackwell's own for attention's backward. */
enum {
    WITHOUT_TENSOR_CORES,
    REDUCED_PRECISION,
    NONDETERMINISTIC,
    NOT_COMPILING,
    SUITABLE,
    BLACKWELL,
    SECOND,
    ENGINES
};

/* As with the real tensor-core engines, heads and groups must be multiples of 8 channels. Groups of just 8
 * play the versions that have no engine for the data gradient. */
static bool has_tensor_cores(const Traits &traits) {
    if (has_fault("no-nvrtc") && traits.scores)
        return false;
    if (has_fault("no-forward") && traits.scores && !traits.is_attention_backward())
        return false;
    if (has_fault("no-backward") && (traits.scores ? traits.is_attention_backward()
                                                   : !traits.convolves_forward && !traits.is_data_gradient))
        return false;
    return traits.channels % 8 == 0 && !(traits.is_data_gradient && traits.channels == 8) &&
           !has_fault("no-engine");
}

/* Like the H100's, they pass over the tensor cores for forward convolutions of some widths. */
static int64_t list_engines(const Bag *heuristic, Bag **configurations) {
    Bag *graph = LINKED(heuristic, ENGINEHEUR_OPERATION_GRAPH);
    const Traits traits(graph);
    const bool offers_all =
        has_tensor_cores(traits) && !(traits.convolves_forward && traits.channels % 16 == 0);
    const int64_t count = offers_all ? ENGINES - 1 : 1;
    for (int64_t i = 0; i < count; i++) {
        const int64_t index = i + (i >= BLACKWELL);
        const auto configuration = (cudnnBackendDescriptor_t)configurations[i];
        cudnnBackendSetAttribute(configuration, CUDNN_ATTR_ENGINE_OPERATION_GRAPH,
                                 CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &graph);
        cudnnBackendSetAttribute(configuration, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1, &index);
        configurations[i]->finalized = true;
    }
    return count;
}

/* A configuration from the heuristics holds its engine's attributes itself. */
static const Bag *engine_of(const Bag *configuration) {
    return HAS(configuration, ENGINECFG_ENGINE) ? LINKED(configuration, ENGINECFG_ENGINE) : configuration;
}

static int64_t index_of(const Bag *engine) {
    return ONE(int64_t, engine, ENGINE_GLOBAL_INDEX, INT64);
}

static Traits traits_of(const Bag *engine) {
    return Traits(LINKED(engine, ENGINE_OPERATION_GRAPH));
}

/* −1 if none was chosen. Only the second engine has one to choose. */
static int64_t tile_of(const Bag *configuration) {
    if (!HAS(configuration, ENGINECFG_KNOB_CHOICES))
        return -1;
    const Bag *knob = LINKED(configuration, ENGINECFG_KNOB_CHOICES);
    return ONE(cudnnBackendKnobType_t, knob, KNOB_CHOICE_KNOB_TYPE, KNOB_TYPE) == CUDNN_KNOB_TYPE_TILE_SIZE
               ? ONE(int64_t, knob, KNOB_CHOICE_KNOB_VALUE, INT64)
               : -1;
}

static bool engine_exists(const Bag *engine) {
    const Traits traits = traits_of(engine);
    if (index_of(engine) == BLACKWELL)
        return has_tensor_cores(traits) && traits.is_attention_backward() && architecture() / 10 == 10;
    return index_of(engine) == WITHOUT_TENSOR_CORES ||
           (index_of(engine) < ENGINES && has_tensor_cores(traits));
}

/* What the evaluator takes for granted must have been asked for: the real defaults are not all documented. */
static void check_assumptions(const Bag *bag) {
    const std::vector<int64_t> ones = {1, 1};
    if (bag->type == CUDNN_BACKEND_MATMUL_DESCRIPTOR)
        RULE(ONE(cudnnDataType_t, bag, MATMUL_COMP_TYPE, DATA_TYPE) == CUDNN_DATA_FLOAT);
    if (bag->type == CUDNN_BACKEND_REDUCTION_DESCRIPTOR)
        RULE(ONE(cudnnDataType_t, bag, REDUCTION_COMP_TYPE, DATA_TYPE) == CUDNN_DATA_FLOAT);
    if (bag->type == CUDNN_BACKEND_RNG_DESCRIPTOR)
        RULE(ONE(cudnnRngDistribution_t, bag, RNG_DISTRIBUTION, RNG_DISTRIBUTION) ==
             CUDNN_RNG_DISTRIBUTION_BERNOULLI);
    if (bag->type == CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
        RULE(ONE(cudnnDataType_t, bag, CONVOLUTION_COMP_TYPE, DATA_TYPE) == CUDNN_DATA_FLOAT &&
             ONE(int64_t, bag, CONVOLUTION_SPATIAL_DIMS, INT64) == 2 &&
             ALL(int64_t, bag, CONVOLUTION_DILATIONS, INT64) == ones &&
             ALL(int64_t, bag, CONVOLUTION_FILTER_STRIDES, INT64) == ones);
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
    Bag *bag = (Bag *)descriptor;
    check_assumptions(bag);
    RULE(bag->type != CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR || HAS(bag, OPERATIONGRAPH_HANDLE));
    if (has_fault(("refuses-" + std::to_string(bag->type)).c_str()))
        return CUDNN_STATUS_NOT_SUPPORTED;
    if (bag->type == CUDNN_BACKEND_ENGINE_DESCRIPTOR && !engine_exists(bag))
        return CUDNN_STATUS_NOT_SUPPORTED;
    if (bag->type == CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR)
        RULE(HAS(bag, KNOB_CHOICE_KNOB_TYPE) && HAS(bag, KNOB_CHOICE_KNOB_VALUE));
    if (bag->type == CUDNN_BACKEND_ENGINECFG_DESCRIPTOR && index_of(engine_of(bag)) == BLACKWELL)
        RULE(ALL(Bag *, bag, ENGINECFG_KNOB_CHOICES, BACKEND_DESCRIPTOR).size() ==
             (cudnnGetVersion() < 92300 ? 2 : 6));
    if (bag->type == CUDNN_BACKEND_ENGINECFG_DESCRIPTOR &&
        tile_of(bag) > (index_of(engine_of(bag)) == SECOND ? 0 : -1))
        return CUDNN_STATUS_NOT_SUPPORTED;
    if (bag->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) {
        RULE(HAS(bag, EXECUTION_PLAN_HANDLE));
        if (index_of(engine_of(LINKED(bag, EXECUTION_PLAN_ENGINE_CONFIG))) == NOT_COMPILING)
            return CUDNN_STATUS_NOT_SUPPORTED;
        host_gpu_counts.plans_built++;
    }
    bag->finalized = true;
    return CUDNN_STATUS_SUCCESS;
}

/* Attention's deterministic backward keeps dS in bf16, in whole tiles: 89 MB for BASE, as the real one. */
static int64_t workspace_bytes(const Bag *engine) {
    const Traits traits = traits_of(engine);
    if (!traits.is_attention_backward() || traits.atomic)
        return index_of(engine) == SECOND && !traits.scores ? 2 << 20 : 4096;
    const int64_t frames = extent_of(traits.scores, 3);
    return 2 * extent_of(traits.scores, 0) * extent_of(traits.scores, 1) * round_up(frames, 64) *
           round_up(frames, 128);
}

static std::vector<cudnnBackendNumericalNote_t> notes_of(const Bag *engine) {
    if (index_of(engine) == WITHOUT_TENSOR_CORES)
        return {};
    if (index_of(engine) == REDUCED_PRECISION)
        return {CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION, CUDNN_NUMERICAL_NOTE_TENSOR_CORE};
    if (index_of(engine) == NONDETERMINISTIC || traits_of(engine).atomic)
        return {CUDNN_NUMERICAL_NOTE_TENSOR_CORE, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC};
    return {CUDNN_NUMERICAL_NOTE_TENSOR_CORE, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS};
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
        RULE(HAS(bag, ENGINEHEUR_MODE));
        *elementCount = list_engines(bag, (Bag **)arrayOfElements);
    } else if (attributeName == CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT) {
        *(int64_t *)arrayOfElements = ENGINES;
    } else if (attributeName == CUDNN_ATTR_ENGINECFG_ENGINE) {
        **(Bag **)arrayOfElements = *engine_of(bag);
    } else if (attributeName == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE) {
        const auto notes = notes_of(bag);
        *elementCount = (int64_t)notes.size();
        std::copy(notes.begin(), notes.end(), (cudnnBackendNumericalNote_t *)arrayOfElements);
    } else {
        RULE(attributeName == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE && attributeType == CUDNN_TYPE_INT64);
        *(int64_t *)arrayOfElements = workspace_bytes(engine_of(LINKED(bag, EXECUTION_PLAN_ENGINE_CONFIG)));
    }
    return CUDNN_STATUS_SUCCESS;
}

/* Attention that is known to go wrong, and must never be run. */
static void check_attention(const Traits &traits, int64_t engine) {
    const size_t version = cudnnGetVersion();
    const int64_t family = architecture() / 10;
    RULE(traits.has_padding_mask && version != 91000 && version != 91001);
    RULE(family != 12 || version >= 91801);
    if (!traits.is_attention_backward())
        return;
    RULE(family != 9 || extent_of(traits.scores, 3) % 128 != 64);
    RULE(family != 12 || traits.atomic);
    RULE(family != 10 || traits.atomic || (engine == BLACKWELL && !traits.drops && version >= 91801));
}

/* Every engine leaves junk in its workspace. One needs to find zeros there. */
static void use_workspace(const Bag *engine, char *workspace, cudaStream_t stream) {
    const Traits traits = traits_of(engine);
    const int64_t bytes = workspace_bytes(engine);
    RULE((uintptr_t)workspace % 16 == 0 && on_device(workspace, bytes));
    const bool needs_zeros =
        traits.is_attention_backward() && architecture() == 90 && cudnnGetVersion() < 91800;
    if (!is_dry())
        enqueue(stream, [=] {
            RULE(!needs_zeros || std::count(workspace, workspace + bytes, 0) == bytes);
            memset(workspace, 0xff, bytes);
        });
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack) {
    const Bag *plan = (const Bag *)executionPlan, *pack = (const Bag *)variantPack;
    const Bag *engine = engine_of(LINKED(plan, EXECUTION_PLAN_ENGINE_CONFIG));
    const Traits traits = traits_of(engine);
    RULE(plan->finalized && pack->finalized && index_of(engine) > REDUCED_PRECISION);
    if (has_fault(traits.scores ? "attention" : "conv"))
        return CUDNN_STATUS_EXECUTION_FAILED;
    if (traits.scores)
        check_attention(traits, index_of(engine));
    use_workspace(engine, (char *)ONE(void *, pack, VARIANT_PACK_WORKSPACE, VOID_PTR), handle->stream);

    const auto ids = ALL(int64_t, pack, VARIANT_PACK_UNIQUE_IDS, INT64);
    const auto addresses = ALL(void *, pack, VARIANT_PACK_DATA_POINTERS, VOID_PTR);
    std::map<int64_t, void *> pointers;
    for (size_t i = 0; i < ids.size(); i++)
        RULE(addresses.at(i) && pointers.emplace(ids[i], addresses[i]).second);
    host_gpu_counts.graph_runs++;
    host_gpu_counts.nondeterministic_runs += index_of(engine) == NONDETERMINISTIC || traits.atomic;
    const bool is_fastest = (index_of(engine) == SECOND) == (fastest_choice() > 0);
    const bool has_best_tile = tile_of(LINKED(plan, EXECUTION_PLAN_ENGINE_CONFIG)) == 0;
    host_gpu_counts.fastest_runs += is_fastest;
    spend(handle->stream, (is_fastest ? 0.5 : 1) * (has_best_tile ? 0.8 : 1));
    run_graph(LINKED(engine, ENGINE_OPERATION_GRAPH), pointers, handle->stream,
              has_fault(traits.scores ? "wrong-attention" : "wrong-conv") ||
                  (is_fastest && has_fault("wrong-fastest")));
    return CUDNN_STATUS_SUCCESS;
}
