/* The Gumbel quantizer. Each warp has one codebook of one row. */
#include "kernels/cuda/grid.cuh"

typedef struct {
    int64_t row, group, frame;
    int64_t entries, first; /* the codebook's columns */
} Place;

DEVICE Place own_place(const QuantizeOp &op) {
    const int64_t row = own_warp_row() / op.codes.cols, group = own_warp_row() % op.codes.cols;
    const int64_t entries = op.logits.cols / op.codes.cols;
    return Place{row, group, masked_frame(op.masked, row), entries, group * entries};
}

#define FOR_ENTRIES(v, place) for (int64_t v = threadIdx.x; (v) < (place).entries; (v) += WARP)

DEVICE int64_t entry_index(const QuantizeOp &op, const Place &at, int64_t v) {
    return at.row * op.logits.cols + at.first + v;
}

/* The logit, with Gumbel noise if asked. */
DEVICE float logit_of(const QuantizeOp &op, const Place &at, int64_t v, bool noisy) {
    const float logit = load_one(op.logits, entry_index(op, at, v));
    if (!noisy)
        return logit;
    if (tensor_present(op.given_noise))
        return logit + load_one(op.given_noise, at.frame * op.logits.cols + at.first + v);
    const int64_t first_word = 4 * (int64_t)gumbel_block(at.frame, at.group, op.codes.cols, at.entries);
    return logit - logf(-logf(random_unit(op.stream, first_word + v)));
}

typedef struct {
    float value;
    int index;
} Largest;

/* Ties go to the lowest index, and NaN gives entry 0. */
DEVICE Largest largest_logit(const QuantizeOp &op, const Place &at, bool noisy) {
    Largest best = {-INFINITY, 0};
    FOR_ENTRIES (v, at) {
        const float value = logit_of(op, at, v, noisy);
        if (value > best.value)
            best = Largest{value, (int)v};
    }
    FOR_BUTTERFLY (distance) {
        const Largest other = {__shfl_xor_sync(~0u, best.value, distance),
                               __shfl_xor_sync(~0u, best.index, distance)};
        if (other.value > best.value || (other.value == best.value && other.index < best.index))
            best = other;
    }
    return best;
}

/* `usage` is [N, 2·G·V]: the row's softmax, then its one-hot argmax. */
KERNEL(BLOCK) quantize_kernel(QuantizeOp op, Tensor usage) {
    const Place at = own_place(op);
    if (at.row >= op.logits.rows)
        return;
    const bool filler = at.frame < 0;
    const Largest plain = largest_logit(op, at, false);
    float sum = 0;
    FOR_ENTRIES (v, at)
        sum += expf(logit_of(op, at, v, false) - plain.value);
    sum = warp_sum(sum);
    FOR_ENTRIES (v, at) {
        const int64_t index = at.row * usage.cols + at.first + v;
        store_one(usage, index, filler ? 0 : expf(logit_of(op, at, v, false) - plain.value) / sum);
        store_one(usage, index + op.logits.cols, !filler && v == plain.index ? 1 : 0);
    }

    const int code = filler ? -1
                     : tensor_present(op.given_codes)
                         ? ((const int32_t *)op.given_codes.data)[at.frame * op.codes.cols + at.group]
                     : op.noisy ? largest_logit(op, at, true).index
                                : plain.index;
    if (threadIdx.x == 0)
        ((int32_t *)op.codes.data)[own_warp_row()] = code;
    const int64_t width = op.codebook.cols;
    for (int64_t i = threadIdx.x; i < width; i += WARP)
        store_one(op.quantized, own_warp_row() * width + i,
                  filler ? 0 : load_one(op.codebook, (at.first + code) * width + i));
}

DEVICE double perplexity(const float *sums, int64_t entries, double frames) {
    double entropy = 0;
    for (int64_t v = threadIdx.x; v < entries; v += WARP)
        entropy += entropy_term(sums[v] / frames);
    FOR_BUTTERFLY (distance)
        entropy += __shfl_xor_sync(~0u, entropy, distance);
    return exp(entropy);
}

/* One warp, from the column sums of the usage. */
KERNEL(WARP) measure_usage(QuantizeOp op, const float *sums) {
    const int64_t all = op.logits.cols, entries = all / op.codes.cols;
    const double frames = (double)masked_total(op.masked), weight = op.diversity_weight / (double)all;
    double *totals = (double *)op.totals.data;
    for (int64_t first = 0; first < all; first += entries) {
        const double soft = perplexity(sums + first, entries, frames),
                     hard = perplexity(sums + all + first, entries, frames);
        for (int64_t v = first + threadIdx.x; v < first + entries; v += WARP)
            store_one(op.slopes, v, (float)(weight * soft * entropy_slope(sums[v] / frames)));
        if (threadIdx.x == 0) {
            totals[QUANTIZE_PROB_PERPLEXITY] += soft;
            totals[QUANTIZE_CODE_PERPLEXITY] += hard;
            totals[QUANTIZE_LOSS] += weight * frames * ((double)entries - soft);
        }
    }
    for (int64_t i = threadIdx.x; i < op.usage.rows * op.usage.cols; i += WARP)
        ((double *)op.usage.data)[i] += sums[i];
}

static void quantize(Device *device, const QuantizeOp *op) {
    Gpu *gpu = begin_op(device);
    const Tensor usage = scratch_tensor(gpu, TYPE_F32, op->logits.rows, 2 * op->logits.cols);
    const Tensor sums = scratch_tensor(gpu, TYPE_F32, 1, usage.cols);
    launch(gpu, quantize_kernel, warp_grid(tensor_count(op->codes)), *op, usage);
    gpu_write_column_sums(gpu, sums, usage);
    launch(gpu, measure_usage, block_grid(1, WARP), *op, (const float *)sums.data);
}

/* p = softmax(scale·logit), and the mean under p of what flows back into it. */
typedef struct {
    bool noisy;
    float scale, largest, sum, expected;
} Softmax;

DEVICE float unnormalised(const QuantizeOp &op, const Place &at, const Softmax &s, int64_t v) {
    return expf((logit_of(op, at, v, s.noisy) - s.largest) * s.scale);
}

DEVICE Softmax softmax_of(const QuantizeOp &op, const Place &at, bool noisy, const float *d_p) {
    Softmax s = {noisy, noisy ? 1 / op.temperature : 1, largest_logit(op, at, noisy).value, 0, 0};
    FOR_ENTRIES (v, at) {
        const float power = unnormalised(op, at, s, v);
        s.sum += power;
        s.expected += power * d_p[v];
    }
    s.sum = warp_sum(s.sum);
    s.expected = warp_sum(s.expected) / s.sum;
    return s;
}

DEVICE float logit_gradient(const QuantizeOp &op, const Place &at, const Softmax &s, int64_t v,
                            const float *d_p) {
    return s.scale * unnormalised(op, at, s, v) / s.sum * (d_p[v] - s.expected);
}

KERNEL(BLOCK) quantize_backward_kernel(QuantizeBackwardOp op) {
    const QuantizeOp &forward = op.forward;
    const Place at = own_place(forward);
    if (at.row >= forward.logits.rows)
        return;
    const int code = ((const int32_t *)forward.codes.data)[own_warp_row()];
    FOR_ENTRIES (v, at)
        store_one(op.one_hot, entry_index(forward, at, v), v == code ? 1 : 0);
    if (at.frame < 0) {
        FOR_ENTRIES (v, at)
            store_one(op.d_logits, entry_index(forward, at, v), 0);
        return;
    }
    const float *d_choice = (const float *)op.d_choice.data + entry_index(forward, at, 0);
    const float *slopes = (const float *)forward.slopes.data + at.first;
    const Softmax noisy = softmax_of(forward, at, true, d_choice),
                  plain = softmax_of(forward, at, false, slopes);
    FOR_ENTRIES (v, at)
        store_one(op.d_logits, entry_index(forward, at, v),
                  logit_gradient(forward, at, noisy, v, d_choice) +
                      logit_gradient(forward, at, plain, v, slopes));
}

static void quantize_backward(Device *device, const QuantizeBackwardOp *op) {
    REQUIRE(op->forward.noisy);
    launch(begin_op(device), quantize_backward_kernel, warp_grid(tensor_count(op->forward.codes)), *op);
}

void install_quantizer(OpTable *ops) {
    ops->quantize = quantize;
    ops->quantize_backward = quantize_backward;
}
