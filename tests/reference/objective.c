/* The quantizer, the contrastive loss and the optimizer. Recorded draws are the fixtures' business, not
 * theirs. */
#include "tests/reference/reference.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

#define TOTAL(op, which) DOUBLE_AT((op)->totals, 0, which)

/* The softmax of one codebook's logits: plain, or with noise and temperature. Returns the argmax. */
static int32_t code_softmax(const QuantizeOp *op, int64_t frame, int64_t group, bool noisy, double *p) {
    const int64_t groups = op->codes.cols, entries = op->logits.cols / groups;
    const int64_t first_word = 4 * (int64_t)gumbel_block(frame, group, groups, entries);
    int32_t best = 0;
    LOOP (v, entries) {
        p[v] = AT(op->logits, masked_row(op->masked, frame), group * entries + v);
        if (noisy)
            p[v] = (p[v] - log(-log(random_unit(op->stream, first_word + v)))) / op->temperature;
        best = p[v] > p[best] ? v : best;
    }
    reference_softmax(p, entries);
    return best;
}

static double perplexity(const double *shares, int64_t count) {
    double entropy = 0;
    LOOP (v, count)
        entropy -= shares[v] * log(shares[v] + 1e-7);
    return exp(entropy);
}

static void quantize(Device *device, const QuantizeOp *op) {
    const int64_t groups = op->codes.cols, entries = op->logits.cols / groups, width = op->codebook.cols;
    const int64_t frames = masked_total(op->masked);
    memset(op->quantized.data, 0, tensor_bytes(op->quantized));
    memset(op->codes.data, -1, tensor_bytes(op->codes));
    LOOP (g, groups) {
        double *p = NEW(double, 3 * entries), *soft = p + entries, *hard = soft + entries;
        LOOP (frame, frames) {
            const int64_t row = masked_row(op->masked, frame);
            const int32_t code = INT_AT(op->codes, row, g) = code_softmax(op, frame, g, op->noisy, p);
            LOOP (i, width)
                AT(op->quantized, row, g * width + i) = AT(op->codebook, g * entries + code, i);
            hard[code_softmax(op, frame, g, false, p)] += 1.0 / frames;
            LOOP (v, entries)
                soft[v] += p[v] / frames;
        }
        const double weight = op->diversity_weight / (double)(groups * entries);
        TOTAL(op, QUANTIZE_PROB_PERPLEXITY) += perplexity(soft, entries);
        TOTAL(op, QUANTIZE_CODE_PERPLEXITY) += perplexity(hard, entries);
        TOTAL(op, QUANTIZE_LOSS) += weight * frames * (entries - perplexity(soft, entries));
        LOOP (v, entries) {
            AT(op->slopes, 0, g * entries + v) =
                weight * perplexity(soft, entries) * (log(soft[v] + 1e-7) + soft[v] / (soft[v] + 1e-7));
            if (tensor_present(op->usage)) {
                DOUBLE_AT(op->usage, 0, g * entries + v) += soft[v] * frames;
                DOUBLE_AT(op->usage, 1, g * entries + v) += hard[v] * frames;
            }
        }
        free(p);
    }
}

static void softmax_backward(float *d_logits, const double *p, const float *d_p, int64_t count,
                             double scale) {
    double expected = 0;
    LOOP (v, count)
        expected += p[v] * d_p[v];
    LOOP (v, count)
        d_logits[v] += scale * p[v] * (d_p[v] - expected);
}

static void quantize_backward(Device *device, const QuantizeBackwardOp *op) {
    const QuantizeOp *f = &op->forward;
    const int64_t groups = f->codes.cols, entries = f->logits.cols / groups;
    double *p = NEW(double, entries);
    memset(op->d_logits.data, 0, tensor_bytes(op->d_logits));
    memset(op->one_hot.data, 0, tensor_bytes(op->one_hot));
    LOOP (frame, masked_total(f->masked))
        LOOP (g, groups) {
            const int64_t row = masked_row(f->masked, frame), first = g * entries;
            AT(op->one_hot, row, first + INT_AT(f->codes, row, g)) = 1;
            code_softmax(f, frame, g, true, p);
            softmax_backward(&AT(op->d_logits, row, first), p, &AT(op->d_choice, row, first), entries,
                             1 / f->temperature);
            code_softmax(f, frame, g, false, p);
            softmax_backward(&AT(op->d_logits, row, first), p, &AT(f->slopes, 0, first), entries, 1);
        }
    free(p);
}

static double row_product(Tensor a, Tensor b, int64_t row) {
    double sum = 0;
    LOOP (c, a.cols)
        sum += (double)AT(a, row, c) * AT(b, row, c);
    return sum;
}

static void unit_rows(Device *device, const UnitRowsOp *op) {
    LOOP (r, op->input.rows) {
        AT(op->inverse_norms, 0, r) = 1 / fmax(sqrt(row_product(op->input, op->input, r)), 1e-8);
        LOOP (c, op->input.cols)
            AT(op->output, r, c) = AT(op->input, r, c) * AT(op->inverse_norms, 0, r);
    }
}

static void unit_rows_backward(Device *device, const UnitRowsBackwardOp *op) {
    LOOP (r, op->d_input.rows) {
        const double along = row_product(op->forward.output, op->d_output, r);
        LOOP (c, op->d_input.cols)
            AT(op->d_input, r, c) = (AT(op->d_output, r, c) - along * AT(op->forward.output, r, c)) *
                                    AT(op->forward.inverse_norms, 0, r);
    }
}

static int64_t candidate(const InfoNceOp *op, int64_t frame, int64_t slot) {
    if (slot == 0)
        return frame;
    if (tensor_present(op->given_negatives))
        return INT_AT(op->given_negatives, frame, slot - 1);
    const uint32_t word =
        random_word(op->negatives.stream, 4 * (int64_t)negatives_block(op->negatives, frame) + slot - 1);
    return negative_from_word(op->negatives, op->masked, frame, slot - 1, word);
}

static void contrast_frame(const InfoNceOp *op, int64_t frame, double *logits, float *gradient) {
    const int64_t slots = 1 + negatives_count(op->negatives), row = masked_row(op->masked, frame);
    const int64_t first_candidate = op->negatives.any_clip ? 0 : row - row % op->masked.pitch;
    bool is_highest = true;
    LOOP (j, slots) {
        const int64_t other = masked_row(op->masked, candidate(op, frame, j));
        bool same = j > 0;
        LOOP (g, op->codes.cols)
            same = same && INT_AT(op->codes, other, g) == INT_AT(op->codes, row, g);
        logits[j] = same ? -INFINITY : AT(op->cosines, row, other - first_candidate) / op->temperature;
        is_highest = is_highest && (j == 0 || logits[0] > logits[j]);
        TOTAL(op, INFO_NCE_EQUAL_NEGATIVES) += same / (slots - 1.0);
    }
    TOTAL(op, INFO_NCE_CORRECT) += is_highest;
    reference_softmax(logits, slots);
    TOTAL(op, INFO_NCE_LOSS) -= log(logits[0]);
    LOOP (j, slots)
        gradient[masked_row(op->masked, candidate(op, frame, j)) - first_candidate] +=
            (logits[j] - (j == 0)) / op->temperature;
}

static void info_nce(Device *device, const InfoNceOp *op) {
    double *logits = NEW(double, 1 + negatives_count(op->negatives));
    float *gradients = NEW(float, tensor_count(op->cosines));
    LOOP (frame, masked_total(op->masked))
        contrast_frame(op, frame, logits, gradients + masked_row(op->masked, frame) * op->cosines.cols);
    memcpy(op->cosines.data, gradients, tensor_bytes(op->cosines));
    TOTAL(op, INFO_NCE_FRAMES) += masked_total(op->masked);
    TOTAL(op, INFO_NCE_CALLS) += 1;
    TOTAL(op, INFO_NCE_CLIP_FRAMES) += op->clip_frames;
    free(logits);
    free(gradients);
}

static void gradient_squares(Device *device, const GradientSquaresOp *op) {
    TOTAL(op, TOTAL_GRADIENT_SQUARES) += row_product(op->gradients, op->gradients, 0);
}

/* g over the summed gradient. NaN if the update is skipped. */
static double clipped_share(const double *totals, float clip_norm) {
    const double divisor = totals[TOTAL_DIVISOR], norm = sqrt(totals[TOTAL_GRADIENT_SQUARES]) / divisor;
    const double clipping = clip_norm > 0 ? fmin(1, clip_norm / (norm + 1e-6)) : 1;
    return isfinite(norm) ? clipping / divisor : NAN;
}

static void adam(Device *device, const AdamOp *op) {
    const double share = clipped_share(op->totals.data, op->clip_norm);
    LOOP (i, isnan(share) ? 0 : op->weights.cols) {
        const double g = AT(op->gradients, 0, i) * share;
        const double m = op->beta1 * (double)AT(op->first_moments, 0, i) + (1 - op->beta1) * g;
        const double v = op->beta2 * (double)AT(op->second_moments, 0, i) + (1 - op->beta2) * g * g;
        AT(op->first_moments, 0, i) = m;
        AT(op->second_moments, 0, i) = v;
        AT(op->weights, 0, i) = AT(op->weights, 0, i) * op->decay - op->step * m / (sqrt(v) + op->epsilon);
        if (tensor_present(op->rounded_weights))
            AT(op->rounded_weights, 0, i) = AT(op->weights, 0, i);
    }
    memset(op->gradients.data, 0, tensor_bytes(op->gradients));
}

static void nesterov(Device *device, const NesterovOp *op) {
    const double share = clipped_share(op->totals.data, op->clip_norm);
    LOOP (i, op->gradients.cols) {
        const double g = AT(op->gradients, 0, i) * share;
        const double m = op->beta * (double)AT(op->momenta, 0, i) + (1 - op->beta) * g;
        AT(op->momenta, 0, i) = isnan(share) ? AT(op->momenta, 0, i) : m;
        AT(op->gradients, 0, i) = isnan(share) ? 0 : op->beta * m + (1 - op->beta) * g;
    }
    const double norm = fmax(sqrt(row_product(op->gradients, op->gradients, 0)), 1e-7);
    LOOP (i, op->gradients.cols)
        AT(op->direction, 0, i) = AT(op->gradients, 0, i) / norm;
}

static void descend(Device *device, const DescendOp *op) {
    LOOP (i, isnan(clipped_share(op->totals.data, 0)) ? 0 : op->weights.cols) {
        AT(op->weights, 0, i) =
            (double)AT(op->weights, 0, i) * op->decay - (double)op->step * AT(op->direction, 0, i);
        if (tensor_present(op->rounded_weights))
            AT(op->rounded_weights, 0, i) = AT(op->weights, 0, i);
    }
    memset(op->gradients.data, 0, tensor_bytes(op->gradients));
}

void install_objective_references(OpTable *ops) {
    ops->quantize = quantize;
    ops->quantize_backward = quantize_backward;
    ops->unit_rows = unit_rows;
    ops->unit_rows_backward = unit_rows_backward;
    ops->info_nce = info_nce;
    ops->gradient_squares = gradient_squares;
    ops->adam = adam;
    ops->nesterov = nesterov;
    ops->descend = descend;
}
