/* Evaluates a cuDNN graph one operation at a time. The real cuDNN plans a graph whose mathematics is wrong as
 * readily as a right one, so this is what checks it. */
#include "tests/cuda/host/cudnn_descriptor.h"

#include "base/bf16.h"
#include "base/random.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <memory>
#include <numeric>

typedef std::array<int64_t, 4> Index;

/* Virtual tensors and scalars have memory of their own, with the strides that they were given. Their
 * integers and booleans are kept as floats. */
struct Value {
    Index extents, strides;
    cudnnDataType_t type;
    void *data;
    std::shared_ptr<std::vector<float>> own;

    int64_t span() const {
        int64_t last = 0;
        for (int axis = 0; axis < 4; axis++)
            last += (extents[axis] - 1) * strides[axis];
        return last + 1;
    }

    /* An axis of length 1 has a stride of 0, and so is broadcast. */
    int64_t offset(const Index &at) const {
        return at[0] * strides[0] + at[1] * strides[1] + at[2] * strides[2] + at[3] * strides[3];
    }

    float at_offset(int64_t place) const {
        return type == CUDNN_DATA_BFLOAT16        ? float_from_bf16(((const uint16_t *)data)[place])
               : type == CUDNN_DATA_INT32 && !own ? (float)((const int32_t *)data)[place]
                                                  : ((const float *)data)[place];
    }

    float operator[](const Index &at) const {
        return at_offset(offset(at));
    }

    void set(const Index &at, float value) const {
        if (type == CUDNN_DATA_BFLOAT16)
            ((uint16_t *)data)[offset(at)] = bf16_from_float(value);
        else
            ((float *)data)[offset(at)] = value;
    }

    template <typename Formula> void fill(Formula formula) const {
        Index at;
        for (at[0] = 0; at[0] < extents[0]; at[0]++)
            for (at[1] = 0; at[1] < extents[1]; at[1]++)
                for (at[2] = 0; at[2] < extents[2]; at[2]++)
                    for (at[3] = 0; at[3] < extents[3]; at[3]++)
                        set(at, formula(at));
    }
};

typedef std::map<const Bag *, Value> Values;
#define VALUE(name) values.at(LINKED(operation, OPERATION_##name))

static Value bind(const Bag *tensor, const std::map<int64_t, void *> &pointers, size_t &bound) {
    Value value = {{}, {}, ONE(cudnnDataType_t, tensor, TENSOR_DATA_TYPE, DATA_TYPE)};
    std::copy_n(ALL(int64_t, tensor, TENSOR_DIMENSIONS, INT64).begin(), 4, value.extents.begin());
    std::copy_n(ALL(int64_t, tensor, TENSOR_STRIDES, INT64).begin(), 4, value.strides.begin());
    for (int axis = 0; axis < 4; axis++)
        value.strides[axis] *= value.extents[axis] > 1;
    if (ONE(char, tensor, TENSOR_IS_VIRTUAL, BOOLEAN)) {
        value.own = std::make_shared<std::vector<float>>(is_dry() ? 0 : value.span(), NAN);
        value.data = value.own->data();
        return value;
    }
    bound++;
    value.data = pointers.at(ONE(int64_t, tensor, TENSOR_UNIQUE_ID, INT64));
    RULE((uintptr_t)value.data % ONE(int64_t, tensor, TENSOR_BYTE_ALIGNMENT, INT64) == 0);
    if (ONE(char, tensor, TENSOR_IS_BY_VALUE, BOOLEAN)) {
        RULE(!on_device(value.data, 1) && value.span() == 1 && value.type == CUDNN_DATA_FLOAT);
        value.own = std::make_shared<std::vector<float>>(1, *(float *)value.data);
        value.data = value.own->data();
        return value;
    }
    const int64_t size = value.type == CUDNN_DATA_BFLOAT16 ? 2 : value.type == CUDNN_DATA_INT64 ? 8 : 4;
    RULE(on_device(value.data, value.span() * size) && value.span() <= INT32_MAX);
    return value;
}

static void pointwise(const Bag *operation, const Values &values) {
    const Bag *kind = LINKED(operation, OPERATION_POINTWISE_PW_DESCRIPTOR);
    const auto mode = ONE(cudnnPointwiseMode_t, kind, POINTWISE_MODE, POINTWISE_MODE);
    const bool unary = mode == CUDNN_POINTWISE_EXP || mode == CUDNN_POINTWISE_LOG ||
                       mode == CUDNN_POINTWISE_IDENTITY || mode == CUDNN_POINTWISE_GEN_INDEX;
    const bool logical = mode == CUDNN_POINTWISE_CMP_LT || mode == CUDNN_POINTWISE_LOGICAL_AND;
    const Value &x = VALUE(POINTWISE_XDESC), &y = VALUE(POINTWISE_YDESC),
                &b = unary ? x : VALUE(POINTWISE_BDESC),
                &condition = mode == CUDNN_POINTWISE_BINARY_SELECT ? VALUE(POINTWISE_TDESC) : x;
    const int64_t axis = mode == CUDNN_POINTWISE_GEN_INDEX ? ONE(int64_t, kind, POINTWISE_AXIS, INT64) : 0;
    RULE(x.extents == y.extents && unary == !HAS(operation, OPERATION_POINTWISE_BDESC));
    RULE(ONE(cudnnDataType_t, kind, POINTWISE_MATH_PREC, DATA_TYPE) == (logical ? CUDNN_DATA_BOOLEAN
                                                                        : mode == CUDNN_POINTWISE_GEN_INDEX
                                                                            ? CUDNN_DATA_INT32
                                                                            : CUDNN_DATA_FLOAT));
    RULE(mode != CUDNN_POINTWISE_BINARY_SELECT ||
         b[{}] == (cudnnGetVersion() < 91000 ? -FLT_MAX : -INFINITY));
    y.fill([&](const Index &at) {
        switch (mode) {
        case CUDNN_POINTWISE_ADD:
            return x[at] + b[at];
        case CUDNN_POINTWISE_SUB:
            return x[at] - b[at];
        case CUDNN_POINTWISE_MUL:
            return x[at] * b[at];
        case CUDNN_POINTWISE_DIV:
            return x[at] / b[at];
        case CUDNN_POINTWISE_CMP_LT:
            return (float)(x[at] < b[at]);
        case CUDNN_POINTWISE_LOGICAL_AND:
            return (float)(x[at] != 0 && b[at] != 0);
        case CUDNN_POINTWISE_BINARY_SELECT:
            return condition[at] != 0 ? x[at] : b[at];
        case CUDNN_POINTWISE_GEN_INDEX:
            return (float)at[axis];
        case CUDNN_POINTWISE_EXP:
            return expf(x[at]);
        case CUDNN_POINTWISE_LOG:
            return logf(x[at]);
        default:
            RULE(mode == CUDNN_POINTWISE_IDENTITY);
            return x[at];
        }
    });
}

/* How much of an axis of one clip's product is not padding. */
static int64_t valid_extent(const Bag *operation, const Values &values, cudnnBackendAttributeName_t name,
                            int64_t clip, int64_t whole) {
    if (!operation->attributes.count(name))
        return whole;
    const Value &lengths = values.at(operation->all<Bag *>(name, CUDNN_TYPE_BACKEND_DESCRIPTOR)[0]);
    const int64_t length = (int64_t)lengths[{clip, 0, 0, 0}];
    RULE(lengths.type == CUDNN_DATA_INT32 && length >= 1 && length <= whole);
    return length;
}

/* `count` rows, or columns, of one head's matrix, each as a run of `depth` floats. */
static std::vector<float> runs_of(const Value &matrix, Index at, int axis, int64_t count, int64_t depth) {
    const int other_axis = axis == 2 ? 3 : 2;
    std::vector<float> runs(count * depth);
    for (at[axis] = 0; at[axis] < count; at[axis]++)
        for (at[other_axis] = 0; at[other_axis] < depth; at[other_axis]++)
            runs[at[axis] * depth + at[other_axis]] = matrix[at];
    return runs;
}

/* The results' padding becomes NaN. The real kernels multiply whole tiles, so the padding of b must be
 * finite. */
static void matmul(const Bag *operation, const Values &values) {
    const Value &a = VALUE(MATMUL_ADESC), &b = VALUE(MATMUL_BDESC), &c = VALUE(MATMUL_CDESC);
    RULE(a.extents[3] == b.extents[2] && c.extents[2] == a.extents[2] && c.extents[3] == b.extents[3]);
    c.fill([](const Index &) { return NAN; });
    for (Index at = {}; at[0] < c.extents[0]; at[0]++) {
#define VALID(AXIS, whole) \
    valid_extent(operation, values, CUDNN_ATTR_OPERATION_MATMUL_GEMM_##AXIS##_OVERRIDE_DESC, at[0], whole)
        const int64_t rows = VALID(M, c.extents[2]), cols = VALID(N, c.extents[3]),
                      depth = VALID(K, b.extents[2]);
#undef VALID
        for (at[1] = 0; at[1] < c.extents[1]; at[1]++) {
            const std::vector<float> left = runs_of(a, at, 2, rows, depth),
                                     right = runs_of(b, at, 3, cols, b.extents[2]);
            for (at[3] = 0; at[3] < cols; at[3]++) {
                const float *column = &right[at[3] * b.extents[2]];
                const float from_padding = 0 * std::accumulate(column + depth, column + b.extents[2], 0.0f);
                for (at[2] = 0; at[2] < rows; at[2]++)
                    c.set(at, dot(&left[at[2] * depth], column, depth) + from_padding);
            }
        }
    }
}

static void reduce(const Bag *operation, const Values &values) {
    const auto kind = ONE(cudnnReduceTensorOp_t, LINKED(operation, OPERATION_REDUCTION_DESC),
                          REDUCTION_OPERATOR, REDUCTION_OPERATOR_TYPE);
    const Value &x = VALUE(REDUCTION_XDESC), &y = VALUE(REDUCTION_YDESC);
    RULE(y.extents == (Index{x.extents[0], x.extents[1], x.extents[2], 1}));
    RULE(kind == CUDNN_REDUCE_TENSOR_ADD || kind == CUDNN_REDUCE_TENSOR_MAX);
    y.fill([&](Index at) {
        float result = x[at];
        for (at[3] = 1; at[3] < x.extents[3]; at[3]++)
            result = kind == CUDNN_REDUCE_TENSOR_ADD ? result + x[at] : fmaxf(result, x[at]);
        return result;
    });
}

/* The same memory under other strides. */
static void reshape(const Bag *operation, const Values &values) {
    const Value &x = VALUE(RESHAPE_XDESC), &y = VALUE(RESHAPE_YDESC);
    RULE(x.span() == y.span());
    y.fill([&](Index at) { return x.at_offset(y.offset(at)); });
}

static void bernoulli(const Bag *operation, const Values &values) {
    double chance =
        ONE(double, LINKED(operation, OPERATION_RNG_DESC), RNG_BERNOULLI_DIST_PROBABILITY, DOUBLE);
    if (has_fault("coarse-dropout") || (architecture() / 10 == 10 && cudnnGetVersion() < 92700))
        chance = round(16 * chance) / 16;
    const Value &seed = VALUE(RNG_SEED), &offset = VALUE(RNG_OFFSET_DESC), &y = VALUE(RNG_YDESC);
    RULE(seed.type == CUDNN_DATA_INT64 && offset.type == CUDNN_DATA_INT64 && *(int64_t *)offset.data >= 0 &&
         *(int64_t *)seed.data >= 0);
    const RandomStream stream = {{*(uint64_t *)seed.data, *(uint64_t *)offset.data}, 0};
    y.fill([&](Index at) { return random_unit(stream, y.offset(at)) < chance ? 1.0f : 0.0f; });
}

/* y[n, o, t] = Σ w[o, i, j]·x[n, i of o's group, t + j − padding]; this fills y, or the gradient of x or of
 * w. */
static void convolution(const Bag *conv, const Value &x, const Value &w, const Value &y,
                        const Value &result) {
    const int64_t before = ALL(int64_t, conv, CONVOLUTION_PRE_PADDINGS, INT64)[1], taps = w.extents[3];
    const int64_t after = ALL(int64_t, conv, CONVOLUTION_POST_PADDINGS, INT64)[1], length = x.extents[3];
    const int64_t inputs = w.extents[1], outputs = w.extents[0] / (x.extents[1] / inputs);
    RULE(ONE(cudnnConvolutionMode_t, conv, CONVOLUTION_CONV_MODE, CONVOLUTION_MODE) ==
         CUDNN_CROSS_CORRELATION);
    RULE(y.extents == (Index{x.extents[0], w.extents[0], 1, length + before + after - taps + 1}));
    if (&result == &y)
        y.fill([&](Index at) {
            float sum = 0;
            for (int64_t t = std::max<int64_t>(at[3] - before, 0); t < at[3] - before + taps && t < length;
                 t++)
                for (int64_t i = 0; i < inputs; i++)
                    sum +=
                        w[{at[1], i, 0, t - at[3] + before}] * x[{at[0], at[1] / outputs * inputs + i, 0, t}];
            return sum;
        });
    else if (&result == &x)
        x.fill([&](Index at) {
            float sum = 0;
            for (int64_t t = std::max<int64_t>(at[3] + before - taps + 1, 0);
                 t <= at[3] + before && t < y.extents[3]; t++)
                for (int64_t o = at[1] / inputs * outputs; o < (at[1] / inputs + 1) * outputs; o++)
                    sum += y[{at[0], o, 0, t}] * w[{o, at[1] % inputs, 0, at[3] + before - t}];
            return sum;
        });
    else
        w.fill([&](Index at) {
            float sum = 0;
            for (int64_t n = 0; n < x.extents[0]; n++)
                for (int64_t t = std::max<int64_t>(before - at[3], 0);
                     t < y.extents[3] && t + at[3] - before < length; t++)
                    sum +=
                        y[{n, at[0], 0, t}] * x[{n, at[0] / outputs * inputs + at[1], 0, t + at[3] - before}];
            return sum;
        });
}

#define CONVOLUTION(NAME, X, W, Y, RESULT)                                          \
    (RULE(ONE(float, operation, OPERATION_CONVOLUTION_##NAME##_ALPHA, FLOAT) == 1), \
     RULE(ONE(float, operation, OPERATION_CONVOLUTION_##NAME##_BETA, FLOAT) == 0),  \
     convolution(LINKED(operation, OPERATION_CONVOLUTION_##NAME##_CONV_DESC),       \
                 VALUE(CONVOLUTION_##NAME##_##X), VALUE(CONVOLUTION_##NAME##_##W),  \
                 VALUE(CONVOLUTION_##NAME##_##Y), VALUE(CONVOLUTION_##NAME##_##RESULT)))

static void evaluate(const Bag *operation, const Values &values) {
    switch (operation->type) {
    case CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR:
        return pointwise(operation, values);
    case CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR:
        return matmul(operation, values);
    case CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR:
        return reduce(operation, values);
    case CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR:
        return reshape(operation, values);
    case CUDNN_BACKEND_OPERATION_RNG_DESCRIPTOR:
        return bernoulli(operation, values);
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR:
        return CONVOLUTION(FORWARD, X, W, Y, Y);
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
        return CONVOLUTION(BWD_DATA, DX, W, DY, DX);
    default:
        return CONVOLUTION(BWD_FILTER, X, DW, DY, DW);
    }
}

static void lose_first_row(const Bag *operation, const Values &values) {
    for (const auto name :
         {CUDNN_ATTR_OPERATION_MATMUL_CDESC, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW}) {
        if (!operation->attributes.count(name))
            continue;
        const Value &result = values.at(operation->all<Bag *>(name, CUDNN_TYPE_BACKEND_DESCRIPTOR)[0]);
        const int time_axis = name == CUDNN_ATTR_OPERATION_MATMUL_CDESC ? 2 : 3;
        result.fill([&](Index at) { return at[0] == 0 && at[time_axis] == 0 ? 0 : result[at]; });
    }
}

void run_graph(const Bag *graph, const std::map<int64_t, void *> &pointers, cudaStream_t stream,
               bool goes_wrong) {
    const auto operations = ALL(Bag *, graph, OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR);
    Values values;
    size_t bound = 0;
    for (const Bag *operation : operations)
        for (const auto &[name, attribute] : operation->attributes) {
            const Bag *linked = attribute.first == CUDNN_TYPE_BACKEND_DESCRIPTOR
                                    ? operation->all<Bag *>(name, attribute.first)[0]
                                    : nullptr;
            if (linked && linked->type == CUDNN_BACKEND_TENSOR_DESCRIPTOR && !values.count(linked))
                values[linked] = bind(linked, pointers, bound);
        }
    RULE(bound == pointers.size());
    if (!is_dry())
        enqueue(stream, [operations, values, goes_wrong] {
            for (const Bag *operation : operations)
                evaluate(operation, values);
            if (goes_wrong)
                lose_first_row(operations.back(), values);
        });
}
