#include "kernels/cuda/model_graphs.h"

#define BF16 CUDNN_DATA_BFLOAT16
#define FP32 CUDNN_DATA_FLOAT
#define BOOLEAN CUDNN_DATA_BOOLEAN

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

static Node minus(Graph *graph, Node a, Node b) {
    return apply(graph, CUDNN_POINTWISE_SUB, a, b);
}

static Node exp_of(Graph *graph, Node a) {
    return apply(graph, CUDNN_POINTWISE_EXP, a, NONE);
}

static Node over_keys(Graph *graph, GraphShape s, cudnnReduceTensorOp_t reduction, Node input) {
    return graph_reduce(graph, reduction, graph_virtual(graph, FP32, rows_layout(s)), input);
}

typedef struct {
    Node query_lengths, key_lengths, masked_score;
} Padding;

static Padding padding_of(Graph *graph, GraphShape s) {
    const Layout by_clip = packed_layout(s.clips, 1, 1, 1);
    Padding padding;
    padding.query_lengths = graph_argument(graph, ARG_QUERY_LENGTHS, CUDNN_DATA_INT32, by_clip);
    padding.key_lengths = graph_argument(graph, ARG_KEY_LENGTHS, CUDNN_DATA_INT32, by_clip);
    padding.masked_score = graph_scalar(graph, ARG_MASKED_SCORE);
    return padding;
}

/* −∞ where the query or the key is padding. */
static Node mask_padding(Graph *graph, const Padding *padding, Node scores) {
    enum { QUERY_AXIS = 2, KEY_AXIS = 3 };
    const Layout layout = scores.layout;
    const Node query =
        graph_position(graph, graph_virtual(graph, CUDNN_DATA_INT32, layout), scores, QUERY_AXIS);
    const Node key = graph_position(graph, graph_virtual(graph, CUDNN_DATA_INT32, layout), scores, KEY_AXIS);
    const Node is_query = graph_pointwise(
        graph, CUDNN_POINTWISE_CMP_LT, graph_virtual(graph, BOOLEAN, layout), query, padding->query_lengths);
    const Node is_key = graph_pointwise(graph, CUDNN_POINTWISE_CMP_LT, graph_virtual(graph, BOOLEAN, layout),
                                        key, padding->key_lengths);
    const Node counts = graph_pointwise(graph, CUDNN_POINTWISE_LOGICAL_AND,
                                        graph_virtual(graph, BOOLEAN, layout), is_query, is_key);
    return graph_select(graph, graph_virtual(graph, FP32, layout), counts, scores, padding->masked_score);
}

/* [queries, keys] from a row for each query and a column for each key. */
static Node frame_products(Graph *graph, GraphShape s, const Padding *padding, Node a, Node b_transposed) {
    return graph_matmul(graph, graph_virtual(graph, FP32, scores_layout(s)), a, b_transposed,
                        (ValidExtents){.rows = padding->query_lengths, .cols = padding->key_lengths});
}

/* For each query, a weighted sum of the keys' rows. */
static Node sum_over_keys(Graph *graph, const Padding *padding, Node output, Node weights, Node rows) {
    return graph_matmul(graph, output, weights, rows,
                        (ValidExtents){.rows = padding->query_lengths, .depth = padding->key_lengths});
}

/* For each key, a weighted sum of the queries' rows: weightsᵀ·rows, with the weights rounded to bf16. */
static void sum_over_queries(Graph *graph, const Padding *padding, Node output, Node weights, Node rows) {
    const Node by_key =
        graph_reshape(graph, graph_virtual(graph, BF16, transposed_layout(weights.layout)), weights);
    graph_matmul(graph, output, by_key, rows,
                 (ValidExtents){.rows = padding->key_lengths, .depth = padding->query_lengths});
}

static Node masked_scores(Graph *graph, GraphShape s, const Padding *padding, Node queries, Node keys_t,
                          Node scale) {
    return mask_padding(graph, padding,
                        times(graph, frame_products(graph, s, padding, queries, keys_t), scale));
}

static Node dropout_mask(Graph *graph, GraphShape s) {
    const Node seed = graph_argument(graph, ARG_SEED, CUDNN_DATA_INT64, packed_layout(1, 1, 1, 1));
    const Node offset = graph_argument(graph, ARG_OFFSET, CUDNN_DATA_INT64, packed_layout(1, 1, 1, 1));
    return graph_bernoulli(graph, graph_virtual(graph, FP32, scores_layout(s)), 1 - s.dropout, seed, offset);
}

/* S = Q·Kᵀ·scale;  P = softmax(S);  O = (P·mask/keep)·V */
void attention_forward_graph(Graph *graph, GraphShape s) {
    graph->name = "attention";
    const Node queries = graph_argument(graph, ARG_QUERIES, BF16, heads_layout(s, 3));
    const Node keys_t = graph_argument(graph, ARG_KEYS, BF16, transposed_layout(heads_layout(s, 3)));
    const Node values = graph_argument(graph, ARG_VALUES, BF16, heads_layout(s, 3));
    const Node scale = graph_scalar(graph, ARG_SCALE);
    const Padding padding = padding_of(graph, s);

    const Node scores = masked_scores(graph, s, &padding, queries, keys_t, scale);
    const Node largest = over_keys(graph, s, CUDNN_REDUCE_TENSOR_MAX, scores);
    const Node powers = exp_of(graph, minus(graph, scores, largest));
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
    sum_over_keys(graph, &padding, graph_argument(graph, ARG_OUTPUT, BF16, heads_layout(s, 1)), weights,
                  values);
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
    const Padding padding = padding_of(graph, s);

    const Node products = graph_pointwise(graph, CUDNN_POINTWISE_MUL, graph_virtual(graph, FP32, dense_heads),
                                          d_output, output);
    graph_pointwise(graph, CUDNN_POINTWISE_MUL, row_sums,
                    over_keys(graph, s, CUDNN_REDUCE_TENSOR_ADD, products), keep);
    Node log_p = minus(graph, masked_scores(graph, s, &padding, queries, keys_t, scale), log_sums);
    if (cudnnGetVersion() <
        91000) /* as cudnn-frontend does: these versions mask before the log sums arrive */
        log_p = mask_padding(graph, &padding, log_p);
    const Node p = exp_of(graph, log_p);
    sum_over_queries(graph, &padding, graph_argument(graph, ARG_D_VALUES, BF16, heads_layout(s, 3)),
                     dropping ? times(graph, times(graph, p, mask), inverse_keep) : p, d_output);

    Node d = frame_products(graph, s, &padding, d_output, values_t);
    d = dropping ? times(graph, d, mask) : d;
    d = times(graph, minus(graph, d, row_sums), p);
    d = times(graph, dropping ? times(graph, d, inverse_keep) : d, scale);
    sum_over_queries(graph, &padding, graph_argument(graph, ARG_D_KEYS, BF16, heads_layout(s, 3)), d,
                     queries);

    const Node keys = graph_reshape(graph, graph_virtual(graph, FP32, heads_layout(s, 3)), keys_t);
    const Node d_queries = graph_argument(graph, ARG_D_QUERIES, BF16, heads_layout(s, 3));
    if (atomic) {
        const Node sums = graph_argument(graph, ARG_QUERY_SUMS, FP32, dense_heads);
        graph_pointwise(graph, CUDNN_POINTWISE_IDENTITY, d_queries,
                        sum_over_keys(graph, &padding, sums, d, keys), NONE);
    } else {
        sum_over_keys(graph, &padding, d_queries, d, keys);
    }
}

void attention_backward_graph(Graph *graph, GraphShape shape) {
    graph->name = "attention backward";
    attention_backward(graph, shape, false);
}

void attention_backward_atomic_graph(Graph *graph, GraphShape shape) {
    graph->name = "attention backward with atomics";
    attention_backward(graph, shape, true);
}

/* On sm_100 and sm_103 the heuristics answer with a kernel for sm_80, so cudnn-frontend names the card's own,
 * with tiles of 128 × 128. Version 9.23 changed how that is said. */
const EngineChoice *attention_backward_engine(int architecture) {
    enum { STAGES = 14, KERNEL_CFG = 24, TILE_CGA_M = 27, STREAM_K = 38, TILE_M = 40, TILE_N = 41 };
    static const EngineChoice BEFORE_9_23 = {5, 2, {{KERNEL_CFG, 31}, {STAGES, 2}}};
    static const EngineChoice FROM_9_23 = {
        5, 6, {{TILE_M, 3}, {TILE_N, 2}, {KERNEL_CFG, 2}, {STREAM_K, 0}, {TILE_CGA_M, 0}, {STAGES, 2}}};
    if (architecture != 100 && architecture != 103)
        return NULL;
    return cudnnGetVersion() < 92300 ? &BEFORE_9_23 : &FROM_9_23;
}

/* [outer, channels, 1, length], with channels last in memory. */
static Layout channels_last(int64_t outer, int64_t channels, int64_t length) {
    return (Layout){{outer, channels, 1, length}, {length * channels, 1, length * channels, channels}};
}

static void convolution(Graph *graph, GraphShape s, ConvDirection direction, int64_t pad_before) {
    const Layout frames = channels_last(s.clips, s.width, s.frames);
    const Node x = graph_argument(graph, ARG_CONV_INPUT, BF16, frames);
    const Node w =
        graph_argument(graph, ARG_CONV_FILTER, BF16, channels_last(s.width, s.width / s.parts, s.taps));
    const Node y = graph_argument(graph, ARG_CONV_OUTPUT, BF16, frames);
    /* For the gradients, the search through all engines has crashed cuDNN 9.10, and works in 9.19. */
    graph->any_engine = direction == CONV_WRITES_Y || cudnnGetVersion() >= 91900;
    graph_convolution(graph, direction, x, w, y, pad_before, s.taps - 1 - pad_before);
}

void conv_forward_graph(Graph *graph, GraphShape shape) {
    graph->name = "convolution";
    convolution(graph, shape, CONV_WRITES_Y, shape.taps / 2);
}

void conv_data_gradient_graph(Graph *graph, GraphShape shape) {
    graph->name = "convolution data gradient";
    convolution(graph, shape, CONV_WRITES_X, shape.taps / 2);
}

void conv_filter_gradient_graph(Graph *graph, GraphShape shape) {
    graph->name = "convolution filter gradient";
    convolution(graph, shape, CONV_WRITES_W, shape.taps / 2);
}

void conv_flipped_graph(Graph *graph, GraphShape shape) {
    graph->name = "convolution flipped";
    convolution(graph, shape, CONV_WRITES_Y, shape.taps - 1 - shape.taps / 2);
}
