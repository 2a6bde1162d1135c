#include "kernels/cpu/functions.h"
#include "kernels/cpu/internal.h"
#include "kernels/cpu/random_rows.h"

static int64_t entries_of(const QuantizeOp *op) {
    return op->logits.cols / op->codes.cols;
}

static int32_t argmax(const float *values, int64_t count) {
    int32_t best = 0;
    for (int32_t i = 1; i < count; i++)
        if (values[i] > values[best])
            best = i;
    return best;
}

/* noisy = one codebook's logits + Gumbel noise. It needs words_room(entries) floats. */
static void add_noise(const QuantizeOp *op, float *noisy, int64_t row, int64_t group) {
    const int64_t entries = entries_of(op), frame = masked_frame(op->masked, row);
    const float *logits = row_of(op->logits, row) + group * entries;
    if (tensor_present(op->given_noise)) {
        FOR_VECTORS (v, entries)
            store(noisy, v, load(logits, v) + load(row_of(op->given_noise, frame) + group * entries, v));
        return;
    }
    draw_words(noisy, op->stream, gumbel_block(frame, group, op->codes.cols, entries), entries);
    FOR_VECTORS (v, entries) {
        const IntVec cell = (IntVec)load(noisy, v) >> 9 & 0x7fffff; /* as unit_from_word() */
        const Vec unit = (__builtin_convertvector(cell, Vec) + 0.5f) * 0x1p-23f;
        store(noisy, v, load(logits, v) - logarithm(-logarithm(unit)));
    }
}

/* `sums` is [2, G·V]: softmaxes and one-hots. */
static void quantize_row(const QuantizeOp *op, int64_t row, float *sums, float *work) {
    const int64_t groups = op->codes.cols, entries = entries_of(op), width = op->codebook.cols;
    const int64_t frame = masked_frame(op->masked, row);
    for (int64_t group = 0; group < groups; group++) {
        int32_t *code = (int32_t *)op->codes.data + row * groups + group;
        float *quantized = row_of(op->quantized, row) + group * width;
        if (frame < 0) {
            *code = -1;
            clear_floats(quantized, width);
            continue;
        }
        const float *logits = row_of(op->logits, row) + group * entries;
        softmax(work, logits, entries, 1);
        FOR_VECTORS (v, entries)
            add_to(sums + group * entries, v, load(work, v));
        *code = argmax(logits, entries);
        sums[(groups + group) * entries + *code] += 1;

        if (tensor_present(op->given_codes)) {
            *code = ((const int32_t *)op->given_codes.data)[frame * groups + group];
        } else if (op->noisy) {
            add_noise(op, work, row, group);
            *code = argmax(work, entries);
        }
        copy_floats(quantized, row_of(op->codebook, group * entries + *code), width);
    }
}

static double perplexity(const float *sums, int64_t entries, double frames) {
    double entropy = 0;
    for (int64_t i = 0; i < entries; i++)
        entropy += entropy_term(sums[i] / frames);
    return exp(entropy);
}

static void measure_usage(const QuantizeOp *op, const float *sums) {
    const int64_t entries = entries_of(op), all = op->logits.cols;
    const double frames = (double)masked_total(op->masked), weight = op->diversity_weight / (double)all;
    for (int64_t first = 0; first < all; first += entries) {
        const double soft = perplexity(sums + first, entries, frames);
        add_to_total(op->totals, QUANTIZE_PROB_PERPLEXITY, soft);
        add_to_total(op->totals, QUANTIZE_CODE_PERPLEXITY, perplexity(sums + all + first, entries, frames));
        add_to_total(op->totals, QUANTIZE_LOSS, weight * frames * ((double)entries - soft));
        for (int64_t i = first; i < first + entries; i++)
            row_of(op->slopes, 0)[i] = (float)(weight * soft * entropy_slope(sums[i] / frames));
    }
    for (int64_t i = 0; i < tensor_count(op->usage); i++)
        ((double *)op->usage.data)[i] += sums[i];
}

static void quantize(Device *device, const QuantizeOp *op) {
    const int64_t sum_count = 2 * op->logits.cols;
    const Scratch scratch = cpu_scratch(device, sum_count + words_room(entries_of(op)), sum_count);
    clear_thread_sums(scratch, sum_count);
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < op->logits.rows; row++)
        quantize_row(op, row, thread_scratch(scratch), thread_scratch(scratch) + sum_count);
    clear_floats(scratch.shared, sum_count);
    add_thread_sums(scratch, 0, tensor_at(scratch.shared, TYPE_F32, 1, sum_count));
    measure_usage(op, scratch.shared);
}

/* d_logits += scale·p·(d_p − ⟨p, d_p⟩) */
static void add_softmax_gradient(float *d_logits, const float *p, const float *d_p, int64_t count,
                                 float scale) {
    const float expected = dot_product(p, d_p, count);
    FOR_VECTORS (v, count)
        add_to(d_logits, v, scale * load(p, v) * (load(d_p, v) - expected));
}

static void quantize_backward(Device *device, const QuantizeBackwardOp *op) {
    const QuantizeOp *forward = &op->forward;
    const int64_t groups = forward->codes.cols, entries = entries_of(forward);
    const Scratch scratch = cpu_scratch(device, words_room(entries), 0);
    REQUIRE(forward->noisy);
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < op->d_logits.rows; row++) {
        float *p = thread_scratch(scratch), *d_logits = row_of(op->d_logits, row);
        clear_floats(d_logits, groups * entries);
        clear_floats(row_of(op->one_hot, row), groups * entries);
        if (masked_frame(forward->masked, row) < 0)
            continue;
        for (int64_t group = 0; group < groups; group++) {
            const int64_t first = group * entries;
            row_of(op->one_hot, row)[first + ((const int32_t *)forward->codes.data)[row * groups + group]] =
                1;
            add_noise(forward, p, row, group);
            softmax(p, p, entries, 1 / forward->temperature);
            add_softmax_gradient(d_logits + first, p, row_of(op->d_choice, row) + first, entries,
                                 1 / forward->temperature);
            softmax(p, row_of(forward->logits, row) + first, entries, 1);
            add_softmax_gradient(d_logits + first, p, row_of(forward->slopes, 0) + first, entries, 1);
        }
    }
}

void LEVEL_NAME(install_quantizer)(Device *device) {
    device->ops.quantize = quantize;
    device->ops.quantize_backward = quantize_backward;
}
