#include "kernels/cuda/graph.h"

/* Attribute and type names without their prefixes. */
#define SET(descriptor, attribute, type, count, values) \
    note(graph,                                         \
         cudnnBackendSetAttribute(descriptor, CUDNN_ATTR_##attribute, CUDNN_TYPE_##type, count, values))
#define LINK(descriptor, attribute, other) SET(descriptor, attribute, BACKEND_DESCRIPTOR, 1, &(other))
#define CREATE(type) graph_descriptor(graph, CUDNN_BACKEND_##type##_DESCRIPTOR)

static const cudnnDataType_t FP32 = CUDNN_DATA_FLOAT;

static void note(Graph *graph, cudnnStatus_t status) {
    graph->refused = graph->refused || status != CUDNN_STATUS_SUCCESS;
}

Descriptor graph_descriptor(Graph *graph, cudnnBackendDescriptorType_t type) {
    REQUIRE(graph->owned_count < MAX_GRAPH_DESCRIPTORS);
    Descriptor descriptor = NULL;
    note(graph, cudnnBackendCreateDescriptor(type, &descriptor));
    if (descriptor)
        graph->owned[graph->owned_count++] = descriptor;
    return descriptor;
}

void graph_destroy(Graph *graph) {
    while (graph->owned_count > 0)
        cudnnBackendDestroyDescriptor(graph->owned[--graph->owned_count]);
}

Layout packed_layout(int64_t a, int64_t b, int64_t c, int64_t d) {
    return (Layout){{a, b, c, d}, {b * c * d, c * d, d, 1}};
}

Layout transposed_layout(Layout l) {
    return (Layout){{l.extents[0], l.extents[1], l.extents[3], l.extents[2]},
                    {l.strides[0], l.strides[1], l.strides[3], l.strides[2]}};
}

static Node new_tensor(Graph *graph, int64_t id, cudnnDataType_t type, Layout layout, bool by_value) {
    const bool is_virtual = id > MAX_GRAPH_ARGUMENTS;
    const int64_t alignment = by_value ? 4 : CUDNN_ALIGNMENT;
    Descriptor tensor = CREATE(TENSOR);
    SET(tensor, TENSOR_UNIQUE_ID, INT64, 1, &id);
    SET(tensor, TENSOR_DATA_TYPE, DATA_TYPE, 1, &type);
    SET(tensor, TENSOR_DIMENSIONS, INT64, 4, layout.extents);
    SET(tensor, TENSOR_STRIDES, INT64, 4, layout.strides);
    SET(tensor, TENSOR_BYTE_ALIGNMENT, INT64, 1, &alignment);
    SET(tensor, TENSOR_IS_VIRTUAL, BOOLEAN, 1, &is_virtual);
    SET(tensor, TENSOR_IS_BY_VALUE, BOOLEAN, 1, &by_value);
    note(graph, cudnnBackendFinalize(tensor));
    if (!is_virtual)
        graph->arguments[graph->argument_count++] = id - 1;
    return (Node){tensor, layout};
}

Node graph_argument(Graph *graph, int argument, cudnnDataType_t type, Layout layout) {
    REQUIRE(argument < MAX_GRAPH_ARGUMENTS);
    return new_tensor(graph, 1 + argument, type, layout, false);
}

Node graph_scalar(Graph *graph, int argument) {
    return new_tensor(graph, 1 + argument, FP32, packed_layout(1, 1, 1, 1), true);
}

Node graph_virtual(Graph *graph, cudnnDataType_t type, Layout layout) {
    return new_tensor(graph, 1 + MAX_GRAPH_ARGUMENTS + graph->owned_count, type, layout, false);
}

static Node add_operation(Graph *graph, Descriptor operation, Node output) {
    REQUIRE(graph->operation_count < MAX_GRAPH_OPERATIONS);
    note(graph, cudnnBackendFinalize(operation));
    graph->operations[graph->operation_count++] = operation;
    return output;
}

/* Without its output and its other inputs. An axis of −1 is none. */
static Descriptor start_pointwise(Graph *graph, cudnnPointwiseMode_t mode, cudnnDataType_t precision,
                                  int64_t axis, Node input) {
    Descriptor kind = CREATE(POINTWISE), operation = CREATE(OPERATION_POINTWISE);
    SET(kind, POINTWISE_MODE, POINTWISE_MODE, 1, &mode);
    SET(kind, POINTWISE_MATH_PREC, DATA_TYPE, 1, &precision);
    if (axis >= 0)
        SET(kind, POINTWISE_AXIS, INT64, 1, &axis);
    note(graph, cudnnBackendFinalize(kind));
    LINK(operation, OPERATION_POINTWISE_PW_DESCRIPTOR, kind);
    LINK(operation, OPERATION_POINTWISE_XDESC, input.descriptor);
    return operation;
}

static Node finish_pointwise(Graph *graph, Descriptor operation, Node output) {
    LINK(operation, OPERATION_POINTWISE_YDESC, output.descriptor);
    return add_operation(graph, operation, output);
}

Node graph_pointwise(Graph *graph, cudnnPointwiseMode_t mode, Node output, Node a, Node b) {
    const bool logical = mode == CUDNN_POINTWISE_CMP_LT || mode == CUDNN_POINTWISE_LOGICAL_AND;
    Descriptor operation = start_pointwise(graph, mode, logical ? CUDNN_DATA_BOOLEAN : FP32, -1, a);
    if (b.descriptor)
        LINK(operation, OPERATION_POINTWISE_BDESC, b.descriptor);
    return finish_pointwise(graph, operation, output);
}

Node graph_position(Graph *graph, Node output, Node like, int64_t axis) {
    return finish_pointwise(
        graph, start_pointwise(graph, CUDNN_POINTWISE_GEN_INDEX, CUDNN_DATA_INT32, axis, like), output);
}

Node graph_select(Graph *graph, Node output, Node condition, Node if_true, Node if_false) {
    Descriptor operation = start_pointwise(graph, CUDNN_POINTWISE_BINARY_SELECT, FP32, -1, if_true);
    LINK(operation, OPERATION_POINTWISE_BDESC, if_false.descriptor);
    LINK(operation, OPERATION_POINTWISE_TDESC, condition.descriptor);
    return finish_pointwise(graph, operation, output);
}

Node graph_matmul(Graph *graph, Node output, Node a, Node b, ValidExtents valid) {
    Descriptor kind = CREATE(MATMUL), operation = CREATE(OPERATION_MATMUL);
    SET(kind, MATMUL_COMP_TYPE, DATA_TYPE, 1, &FP32);
    note(graph, cudnnBackendFinalize(kind));
    LINK(operation, OPERATION_MATMUL_DESC, kind);
    LINK(operation, OPERATION_MATMUL_ADESC, a.descriptor);
    LINK(operation, OPERATION_MATMUL_BDESC, b.descriptor);
    LINK(operation, OPERATION_MATMUL_CDESC, output.descriptor);
    if (valid.rows.descriptor)
        LINK(operation, OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC, valid.rows.descriptor);
    if (valid.cols.descriptor)
        LINK(operation, OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC, valid.cols.descriptor);
    if (valid.depth.descriptor)
        LINK(operation, OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC, valid.depth.descriptor);
    return add_operation(graph, operation, output);
}

Node graph_reduce(Graph *graph, cudnnReduceTensorOp_t reduction, Node output, Node input) {
    Descriptor kind = CREATE(REDUCTION), operation = CREATE(OPERATION_REDUCTION);
    SET(kind, REDUCTION_COMP_TYPE, DATA_TYPE, 1, &FP32);
    SET(kind, REDUCTION_OPERATOR, REDUCTION_OPERATOR_TYPE, 1, &reduction);
    note(graph, cudnnBackendFinalize(kind));
    LINK(operation, OPERATION_REDUCTION_DESC, kind);
    LINK(operation, OPERATION_REDUCTION_XDESC, input.descriptor);
    LINK(operation, OPERATION_REDUCTION_YDESC, output.descriptor);
    return add_operation(graph, operation, output);
}

Node graph_reshape(Graph *graph, Node output, Node input) {
    Descriptor operation = CREATE(OPERATION_RESHAPE);
    LINK(operation, OPERATION_RESHAPE_XDESC, input.descriptor);
    LINK(operation, OPERATION_RESHAPE_YDESC, output.descriptor);
    return add_operation(graph, operation, output);
}

Node graph_bernoulli(Graph *graph, Node output, double probability, Node seed, Node offset) {
    const cudnnRngDistribution_t distribution = CUDNN_RNG_DISTRIBUTION_BERNOULLI;
    Descriptor kind = CREATE(RNG), operation = CREATE(OPERATION_RNG);
    SET(kind, RNG_DISTRIBUTION, RNG_DISTRIBUTION, 1, &distribution);
    SET(kind, RNG_BERNOULLI_DIST_PROBABILITY, DOUBLE, 1, &probability);
    note(graph, cudnnBackendFinalize(kind));
    LINK(operation, OPERATION_RNG_DESC, kind);
    LINK(operation, OPERATION_RNG_SEED, seed.descriptor);
    LINK(operation, OPERATION_RNG_OFFSET_DESC, offset.descriptor);
    LINK(operation, OPERATION_RNG_YDESC, output.descriptor);
    return add_operation(graph, operation, output);
}

static Descriptor correlation(Graph *graph, int64_t pad_before, int64_t pad_after) {
    const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    const int64_t axes = 2, ones[] = {1, 1}, before[] = {0, pad_before}, after[] = {0, pad_after};
    Descriptor kind = CREATE(CONVOLUTION);
    SET(kind, CONVOLUTION_COMP_TYPE, DATA_TYPE, 1, &FP32);
    SET(kind, CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, 1, &mode);
    SET(kind, CONVOLUTION_SPATIAL_DIMS, INT64, 1, &axes);
    SET(kind, CONVOLUTION_PRE_PADDINGS, INT64, axes, before);
    SET(kind, CONVOLUTION_POST_PADDINGS, INT64, axes, after);
    SET(kind, CONVOLUTION_DILATIONS, INT64, axes, ones);
    SET(kind, CONVOLUTION_FILTER_STRIDES, INT64, axes, ones);
    note(graph, cudnnBackendFinalize(kind));
    return kind;
}

void graph_convolution(Graph *graph, ConvDirection direction, Node x, Node w, Node y, int64_t pad_before,
                       int64_t pad_after) {
    const float alpha = 1, beta = 0;
    Descriptor kind = correlation(graph, pad_before, pad_after), operation;
#define CONNECT(NAME, X, W, Y)                                              \
    LINK(operation, OPERATION_CONVOLUTION_##NAME##_CONV_DESC, kind);        \
    LINK(operation, OPERATION_CONVOLUTION_##NAME##_##X, x.descriptor);      \
    LINK(operation, OPERATION_CONVOLUTION_##NAME##_##W, w.descriptor);      \
    LINK(operation, OPERATION_CONVOLUTION_##NAME##_##Y, y.descriptor);      \
    SET(operation, OPERATION_CONVOLUTION_##NAME##_ALPHA, FLOAT, 1, &alpha); \
    SET(operation, OPERATION_CONVOLUTION_##NAME##_BETA, FLOAT, 1, &beta)
    if (direction == CONV_WRITES_Y) {
        operation = CREATE(OPERATION_CONVOLUTION_FORWARD);
        CONNECT(FORWARD, X, W, Y);
    } else if (direction == CONV_WRITES_X) {
        operation = CREATE(OPERATION_CONVOLUTION_BACKWARD_DATA);
        CONNECT(BWD_DATA, DX, W, DY);
    } else {
        operation = CREATE(OPERATION_CONVOLUTION_BACKWARD_FILTER);
        CONNECT(BWD_FILTER, X, DW, DY);
    }
#undef CONNECT
    add_operation(graph, operation, y);
}
