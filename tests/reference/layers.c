/* Matrix products, the positional convolution and attention. */
#include "tests/reference/reference.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

static double factor_at(Tensor stored, bool transposed, int64_t offset, int64_t row, int64_t col) {
    return transposed ? AT(stored, col, row + offset) : AT(stored, row, col + offset);
}

static void gemm(Device *device, const GemmOp *op) {
    LOOP (batch, gemm_batches(op))
        LOOP (m, op->c.rows)
            LOOP (n, op->c.cols) {
                double sum = 0;
                LOOP (k, gemm_depth(op))
                    sum += factor_at(op->a, op->transpose_a, batch * op->a_step, m, k) *
                           factor_at(op->b, op->transpose_b, batch * op->b_step, k, n);
                float *c = &AT(op->c, m, n + batch * op->c_step);
                *c = gemm_scale(op) * sum + (tensor_present(op->bias) ? AT(op->bias, 0, n) : 0) +
                     (op->accumulate ? *c : 0);
            }
}

/* Element i of tap j of a filter [outputs, taps·inputs], with i running over both channel axes. */
static float *tap_element(Tensor filter, int64_t taps, int64_t j, int64_t i) {
    const int64_t inputs = filter.cols / taps;
    return &AT(filter, i / inputs, j * inputs + i % inputs);
}

static void weight_norm(Device *device, const WeightNormOp *op) {
    const int64_t taps = op->gain.cols, size = tensor_count(op->weight) / taps;
    LOOP (j, taps) {
        double squares = 0;
        LOOP (i, size)
            squares += pow(*tap_element(op->direction, taps, j, i), 2);
        AT(op->norms, 0, j) = sqrt(squares);
        LOOP (i, size)
            *tap_element(op->weight, taps, j, i) =
                AT(op->gain, 0, j) * *tap_element(op->direction, taps, j, i) / sqrt(squares);
    }
}

static void weight_norm_backward(Device *device, const WeightNormBackwardOp *op) {
    const WeightNormOp *f = &op->forward;
    const int64_t taps = f->gain.cols, size = tensor_count(f->weight) / taps;
    LOOP (j, taps) {
        const double norm = AT(f->norms, 0, j);
        double d_gain = 0;
        LOOP (i, size)
            d_gain += *tap_element(op->d_weight, taps, j, i) / norm * *tap_element(f->direction, taps, j, i);
        AT(op->d_gain, 0, j) += d_gain;
        LOOP (i, size)
            *tap_element(op->d_direction, taps, j, i) +=
                AT(f->gain, 0, j) / norm *
                (*tap_element(op->d_weight, taps, j, i) -
                 d_gain * *tap_element(f->direction, taps, j, i) / norm);
    }
}

/* The input that column k of the weight multiplies for an output, as an index; −1 outside the clip. */
static int64_t conv_source(const GroupConvOp *op, int64_t row, int64_t output, int64_t k) {
    const int64_t frames = op->input.rows / op->clips, width = op->input.cols / op->groups;
    const int64_t shift = k / width - op->taps / 2, t = row % frames + shift;
    return t < 0 || t >= frames ? -1 : (row + shift) * op->input.cols + output / width * width + k % width;
}

static void group_conv(Device *device, const GroupConvOp *op) {
    LOOP (r, op->output.rows)
        LOOP (o, op->output.cols) {
            double sum = AT(op->bias, 0, o);
            LOOP (k, op->weight.cols) {
                const int64_t source = conv_source(op, r, o, k);
                sum += source < 0 ? 0 : (double)AT(op->weight, o, k) * AT(op->input, 0, source);
            }
            AT(op->output, r, o) = sum;
        }
}

static void group_conv_backward(Device *device, const GroupConvBackwardOp *op) {
    const GroupConvOp *f = &op->forward;
    LOOP (r, op->d_output.rows)
        LOOP (o, op->d_output.cols)
            LOOP (k, f->weight.cols) {
                const int64_t source = conv_source(f, r, o, k);
                if (source < 0)
                    continue;
                AT(op->d_weight, o, k) += AT(op->d_output, r, o) * AT(f->input, 0, source);
                AT(op->d_input, 0, source) += AT(op->d_output, r, o) * AT(f->weight, o, k);
            }
}

typedef struct {
    int64_t frames, width, size; /* T, D and d */
    int64_t row, first_row, col; /* the query's row, its clip's first row, and its head's first column */
    int64_t keys;                /* the clip's length, or 0 for a query in the padding */
} Query;

/* Query number (clip·heads + head)·T + t, and its probabilities. Returns the log-sum-exp. */
static double attend(const AttentionOp *op, int64_t number, Query *q, double *p) {
    const int64_t frames = op->log_sums.cols, size = op->output.cols / op->heads, head = number / frames;
    *q = (Query){frames,
                 op->output.cols,
                 size,
                 head / op->heads * frames + number % frames,
                 head / op->heads * frames,
                 head % op->heads * size,
                 tensor_present(op->lengths) ? INT_AT(op->lengths, 0, head / op->heads) : frames};
    if (number % frames >= q->keys) {
        q->keys = 0;
        return 0;
    }
    LOOP (key, q->keys) {
        p[key] = 0;
        LOOP (i, size)
            p[key] += AT(op->qkv, q->row, q->col + i) / sqrt(size) *
                      AT(op->qkv, q->first_row + key, q->width + q->col + i);
    }
    return reference_softmax(p, q->keys);
}

static void attention(Device *device, const AttentionOp *op) {
    double *p = NEW(double, op->log_sums.cols);
    Query q;
    LOOP (number, tensor_count(op->log_sums)) {
        AT(op->log_sums, 0, number) = attend(op, number, &q, p);
        LOOP (key, q.keys)
            p[key] *= dropout_factor(op->dropout, number, key, q.frames);
        LOOP (i, q.size) {
            double sum = 0;
            LOOP (key, q.keys)
                sum += p[key] * AT(op->qkv, q.first_row + key, 2 * q.width + q.col + i);
            AT(op->output, q.row, q.col + i) = sum;
        }
    }
    free(p);
}

static void attention_backward(Device *device, const AttentionBackwardOp *op) {
    const AttentionOp *f = &op->forward;
    double *p = NEW(double, f->log_sums.cols), *d_p = NEW(double, f->log_sums.cols);
    Query q;
    memset(op->d_qkv.data, 0, tensor_bytes(op->d_qkv));
    LOOP (number, tensor_count(f->log_sums)) {
        attend(f, number, &q, p);
        double expected = 0;
        LOOP (key, q.keys) {
            const double kept = dropout_factor(f->dropout, number, key, q.frames);
            d_p[key] = 0;
            LOOP (i, q.size) {
                const double d_output = kept * AT(op->d_output, q.row, q.col + i);
                d_p[key] += d_output * AT(f->qkv, q.first_row + key, 2 * q.width + q.col + i);
                AT(op->d_qkv, q.first_row + key, 2 * q.width + q.col + i) += p[key] * d_output;
            }
            expected += p[key] * d_p[key];
        }
        LOOP (key, q.keys)
            LOOP (i, q.size) {
                const double d_score = p[key] * (d_p[key] - expected) / sqrt(q.size);
                AT(op->d_qkv, q.row, q.col + i) +=
                    d_score * AT(f->qkv, q.first_row + key, q.width + q.col + i);
                AT(op->d_qkv, q.first_row + key, q.width + q.col + i) +=
                    d_score * AT(f->qkv, q.row, q.col + i);
            }
    }
    free(p);
    free(d_p);
}

void install_layer_references(OpTable *ops) {
    ops->gemm = gemm;
    ops->weight_norm = weight_norm;
    ops->weight_norm_backward = weight_norm_backward;
    ops->group_conv = group_conv;
    ops->group_conv_backward = group_conv_backward;
    ops->attention = attention;
    ops->attention_backward = attention_backward;
}
