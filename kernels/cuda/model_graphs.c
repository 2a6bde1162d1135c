#include "kernels/cuda/model_graphs.h"

#define BF16 CUDNN_DATA_BFLOAT16
#define FP32 CUDNN_DATA_FLOAT

static const Node NONE = {0};

/* [clips, heads, frames, head size] within rows of `sections`·D. */
static Layout heads_layout(GraphShape s, int64_t sections) {
    const int64_t size = s.width / s.parts, row = sections * s.width;
    return (Layout){{s.clips, s.parts, s.frames, size}, {s.frames * row, size, row, 1}};
}

static Layout scores_layout(GraphShape s) {
    return packed_layout(s.clips, s.parts, s.frames, s.frames);
}

static Layout rows_layout(GraphShape s) {
    return packed_layout(s.clips, s.parts, s.frames, 1);
}

/* Into a new intermediate of a's shape. */
static Node apply(Graph *graph, cudnnPointwiseMode_t mode, Node a, Node b) {
    return graph_pointwise(graph, mode, graph_virtual(graph, FP32, a.layout), a, b);
}

static Node times(Graph *graph, Node a, Node b) {
    return apply(graph, CUDNN_POINTWISE_MUL, a, b);
}

static Node exp_of_difference(Graph *graph, Node a, Node b) {
    return apply(graph, CUDNN_POINTWISE_EXP, apply(graph, CUDNN_POINTWISE_SUB, a, b), NONE);
}

static Node over_keys(Graph *graph, GraphShape s, cudnnReduceTensorOp_t reduction, Node input) {
    return graph_reduce(graph, reduction, graph_virtual(graph, FP32, rows_layout(s)), input);
}

static Node frame_products(Graph *graph, GraphShape s, Node a, Node b_transposed) {
    return graph_matmul(graph, graph_virtual(graph, FP32, scores_layout(s)), a, b_transposed);
}

static Node dropout_mask(Graph *graph, GraphShape s) {
    const Node seed = graph_argument(graph, ARG_SEED, CUDNN_DATA_INT64, packed_layout(1, 1, 1, 1));
    const Node offset = graph_argument(graph, ARG_OFFSET, CUDNN_DATA_INT64, packed_layout(1, 1, 1, 1));
    return graph_bernoulli(graph, graph_virtual(graph, FP32, scores_layout(s)), 1 - s.dropout, seed, offset);
}

/* S = Q·Kᵀ·scale;  P = softmax(S);  O = (P·mask/keep)·V */
void attention_forward_graph(Graph *graph, GraphShape s) {
    const Node queries = graph_argument(graph, ARG_QUERIES, BF16, heads_layout(s, 3));
    const Node keys_t = graph_argument(graph, ARG_KEYS, BF16, transposed_layout(heads_layout(s, 3)));
    const Node values = graph_argument(graph, ARG_VALUES, BF16, heads_layout(s, 3));
    const Node scale = graph_scalar(graph, ARG_SCALE);

    const Node scores = times(graph, frame_products(graph, s, queries, keys_t), scale);
    const Node largest = over_keys(graph, s, CUDNN_REDUCE_TENSOR_MAX, scores);
    const Node powers = exp_of_difference(graph, scores, largest);
    const Node sums = over_keys(graph, s, CUDNN_REDUCE_TENSOR_ADD, powers);
    const Node log_sums = graph_argument(graph, ARG_LOG_SUMS, FP32, rows_layout(s));
    graph_pointwise(graph, CUDNN_POINTWISE_ADD, log_sums, largest,
                    apply(graph, CUDNN_POINTWISE_LOG, sums, NONE));

    const Node weights = graph_virtual(graph, BF16, scores_layout(s));
    if (s.dropout > 0) {
        const Node p = apply(graph, CUDNN_POINTWISE_DIV, powers, sums);
        const Node masked = times(graph, p, dropout_mask(graph, s));
        graph_pointwise(graph, CUDNN_POINTWISE_MUL, weights, masked, graph_scalar(graph, ARG_INVERSE_KEEP));
    } else {
        graph_pointwise(graph, CUDNN_POINTWISE_DIV, weights, powers, sums);
    }
    graph_matmul(graph, graph_argument(graph, ARG_OUTPUT, BF16, heads_layout(s, 1)), weights, values);
}

/* output = aᵀ·b, with `a` rounded to bf16 on the way. */
static void transposed_product(Graph *graph, GraphShape s, int output, Node a, Node b) {
    const Node a_t = graph_reshape(graph, graph_virtual(graph, BF16, transposed_layout(a.layout)), a);
    graph_matmul(graph, graph_argument(graph, output, BF16, heads_layout(s, 3)), a_t, b);
}

/* r = ⟨dO, O⟩·keep;  dV = (P·mask/keep)ᵀ·dO;  dS = (dO·Vᵀ·mask − r)·P/keep·scale;  dK = dSᵀ·Q;  dQ = dS·K */
static void attention_backward(Graph *graph, GraphShape s, bool atomic) {
    const Layout dense_heads = packed_layout(s.clips, s.parts, s.frames, s.width / s.parts);
    const Node queries = graph_argument(graph, ARG_QUERIES, BF16, heads_layout(s, 3));
    const Node keys_t = graph_argument(graph, ARG_KEYS, BF16, transposed_layout(heads_layout(s, 3)));
    const Node values_t = graph_argument(graph, ARG_VALUES, BF16, transposed_layout(heads_layout(s, 3)));
    const Node output = graph_argument(graph, ARG_OUTPUT, BF16, heads_layout(s, 1));
    const Node d_output = graph_argument(graph, ARG_D_OUTPUT, BF16, heads_layout(s, 1));
    const Node log_sums = graph_argument(graph, ARG_LOG_SUMS, FP32, rows_layout(s));
    const Node row_sums = graph_argument(graph, ARG_ROW_SUMS, FP32, rows_layout(s));
    const Node scale = graph_scalar(graph, ARG_SCALE), keep = graph_scalar(graph, ARG_KEEP);
    const bool dropping = s.dropout > 0;
    const Node inverse_keep = dropping ? graph_scalar(graph, ARG_INVERSE_KEEP) : NONE;
    const Node mask = dropping ? dropout_mask(graph, s) : NONE;

    const Node products = graph_pointwise(graph, CUDNN_POINTWISE_MUL, graph_virtual(graph, FP32, dense_heads),
                                          d_output, output);
    graph_pointwise(graph, CUDNN_POINTWISE_MUL, row_sums,
                    over_keys(graph, s, CUDNN_REDUCE_TENSOR_ADD, products), keep);
    const Node p =
        exp_of_difference(graph, times(graph, frame_products(graph, s, queries, keys_t), scale), log_sums);
    transposed_product(graph, s, ARG_D_VALUES,
                       dropping ? times(graph, times(graph, p, mask), inverse_keep) : p, d_output);

    Node d = frame_products(graph, s, d_output, values_t);
    d = dropping ? times(graph, d, mask) : d;
    d = times(graph, apply(graph, CUDNN_POINTWISE_SUB, d, row_sums), p);
    d = times(graph, dropping ? times(graph, d, inverse_keep) : d, scale);
    transposed_product(graph, s, ARG_D_KEYS, d, queries);

    const Node keys = graph_reshape(graph, graph_virtual(graph, FP32, heads_layout(s, 3)), keys_t);
    const Node d_queries = graph_argument(graph, ARG_D_QUERIES, BF16, heads_layout(s, 3));
    if (atomic)
        graph_pointwise(
            graph, CUDNN_POINTWISE_IDENTITY, d_queries,
            graph_matmul(graph, graph_argument(graph, ARG_QUERY_SUMS, FP32, dense_heads), d, keys), NONE);
    else
        graph_matmul(graph, d_queries, d, keys);
}

void attention_backward_graph(Graph *graph, GraphShape shape) {
    attention_backward(graph, shape, false);
}

void attention_backward_atomic_graph(Graph *graph, GraphShape shape) {
    attention_backward(graph, shape, true);
}

/* [outer, channels, 1, length], with channels last in memory. */
static Layout channels_last(int64_t outer, int64_t channels, int64_t length) {
    return (Layout){{outer, channels, 1, length}, {length * channels, 1, length * channels, channels}};
}

static void convolution(Graph *graph, GraphShape s, ConvDirection direction, bool flipped) {
    const Layout frames = channels_last(s.clips, s.width, s.frames);
    const Node x = graph_argument(graph, direction == CONV_WRITES_X ? ARG_RESULT : ARG_INPUT, BF16, frames);
    const Node w = graph_argument(graph, ARG_FILTER, BF16, channels_last(s.width, s.width / s.parts, s.taps));
    const Node y = graph_argument(graph, direction == CONV_WRITES_X ? ARG_INPUT : ARG_RESULT, BF16, frames);
    const int64_t before = flipped ? s.taps - 1 - s.taps / 2 : s.taps / 2;
    graph_convolution(graph, direction, x, w, y, before, s.taps - 1 - before);
}

void conv_forward_graph(Graph *graph, GraphShape shape) {
    convolution(graph, shape, CONV_WRITES_Y, false);
}

void conv_forward_flipped_graph(Graph *graph, GraphShape shape) {
    convolution(graph, shape, CONV_WRITES_X, true);
}

void conv_data_gradient_graph(Graph *graph, GraphShape shape) {
    convolution(graph, shape, CONV_WRITES_X, false);
}

void conv_data_gradient_flipped_graph(Graph *graph, GraphShape shape) {
    convolution(graph, shape, CONV_WRITES_Y, true);
}

void conv_filter_gradient_graph(Graph *graph, GraphShape shape) {
    convolution(graph, shape, CONV_WRITES_W, false);
}
