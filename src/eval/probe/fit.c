#include "src/eval/probe/fit.h"

#include "base/alloc.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PEAK_RATE 0.05
#define BETA1 0.9
#define BETA2 0.99
#define ADAM_EPSILON 1e-8f
#define RELATIVE_VARIANCE_FLOOR 1e-8
#define VARIANCE_FLOOR 1e-20

enum { BATCH_ROWS = 1024, FEWEST_STEPS = 500, FEWEST_PASSES = 4 };
enum { HOLD_OUT_EVERY = 8, FEWEST_HELD_OUT = 5 };

/* x ← (x − mean)·scale for each column. */
typedef struct {
    double *mean, *scale;
} Standard;

/* A column that varies by little more than its rounding is not blown up. */
static Standard standardise(float *features, int64_t rows, int64_t width) {
    const Standard standard = {NEW(double, width), NEW(double, width)};
    for (const float *row = features; row < features + rows * width; row += width)
        for (int64_t i = 0; i < width; i++) {
            standard.mean[i] += row[i];
            standard.scale[i] += (double)row[i] * row[i];
        }
    for (int64_t i = 0; i < width; i++) {
        const double mean = standard.mean[i] /= (double)rows, square = standard.scale[i] / (double)rows;
        standard.scale[i] =
            1 / sqrt(square - mean * mean + RELATIVE_VARIANCE_FLOOR * square + VARIANCE_FLOOR);
    }
    for (float *row = features; row < features + rows * width; row += width)
        for (int64_t i = 0; i < width; i++)
            row[i] = (float)((row[i] - standard.mean[i]) * standard.scale[i]);
    return standard;
}

typedef struct {
    Device *host;
    const Examples *examples;
    Tensor features;
    AdamOp adam; /* each of its tensors is the weight [classes, width], and then the bias */
    int64_t classes;
    Tensor inputs, logits, d_logits; /* room for a batch */
    float penalty;                   /* λ */
    int64_t drawn;                   /* examples so far */
} Fit;

static Tensor weight_in(const Fit *fit, Tensor flat) {
    return tensor_view(flat, 0, fit->classes, fit->features.cols, fit->features.cols);
}

static Tensor bias_in(const Fit *fit, Tensor flat) {
    return tensor_cols(flat, fit->classes * fit->features.cols, fit->classes);
}

/* The examples are shuffled anew for every pass. */
static const Example *example_at(const Examples *examples, int64_t place) {
    const RandomStream order = random_stream(random_key(0, place / examples->count, 0), RANDOM_CLIP_ORDER, 0);
    return &examples->items[random_permute(order, place % examples->count, examples->count)];
}

static int64_t row_count(const Example *example) {
    return example->rows.end - example->rows.begin;
}

static float *row_at(Tensor tensor, int64_t row) {
    return (float *)tensor.data + row * tensor.cols;
}

static Tensor logits_of(const Fit *fit, Tensor inputs) {
    const Tensor logits = tensor_rows(fit->logits, 0, inputs.rows), flat = fit->adam.weights;
    op_gemm(fit->host, &(GemmOp){.c = logits,
                                 .a = inputs,
                                 .b = weight_in(fit, flat),
                                 .transpose_b = true,
                                 .bias = bias_in(fit, flat)});
    return logits;
}

static Tensor features_of(const Fit *fit, const Example *example) {
    return tensor_rows(fit->features, example->rows.begin, row_count(example));
}

double ctc_loss(Device *host, Tensor logits, Targets targets, Tensor d_logits) {
    double totals[CTC_TOTALS] = {0};
    int32_t count = (int32_t)targets.count;
    op_ctc(host, &(CtcOp){.d_logits = d_logits,
                          .logits = logits,
                          .labels = tensor_at(targets.items, TYPE_I32, 1, count),
                          .label_counts = tensor_at(&count, TYPE_I32, 1, 1),
                          .blank = CTC_BLANK,
                          .totals = tensor_at(totals, TYPE_F64, 1, CTC_TOTALS)});
    return totals[CTC_LOSS];
}

/* Leaves the gradient of the next batch's share of the objective, and returns its rows. */
static int64_t add_gradient(Fit *fit) {
    const int64_t first = fit->drawn;
    int64_t rows = 0;
    while (rows < min64(BATCH_ROWS, fit->examples->rows)) {
        const Example *example = example_at(fit->examples, fit->drawn++);
        const Tensor own = features_of(fit, example);
        memcpy(row_at(fit->inputs, rows), own.data, (size_t)tensor_bytes(own));
        rows += own.rows;
    }
    const Tensor inputs = tensor_rows(fit->inputs, 0, rows), logits = logits_of(fit, inputs);
    const Tensor d_logits = tensor_rows(fit->d_logits, 0, rows);
    const Tensor weight = weight_in(fit, fit->adam.weights), d_weight = weight_in(fit, fit->adam.gradients);
    for (int64_t place = first, row = 0; place < fit->drawn; place++) {
        const Example *example = example_at(fit->examples, place);
        ctc_loss(fit->host, tensor_rows(logits, row, row_count(example)), example->targets,
                 tensor_rows(d_logits, row, row_count(example)));
        row += row_count(example);
    }
    const float share = fit->penalty * (float)rows / (float)fit->examples->rows;
    for (int64_t i = 0; i < tensor_count(weight); i++)
        row_at(d_weight, 0)[i] = share * row_at(weight, 0)[i];
    op_gemm(fit->host,
            &(GemmOp){.c = d_weight, .a = d_logits, .b = inputs, .transpose_a = true, .accumulate = true});
    op_column_sums(fit->host, &(ColumnSumsOp){.sums = bias_in(fit, fit->adam.gradients), .input = d_logits});
    return rows;
}

/* From the weights as they are, with a rate that falls in a line to 0. */
static void descend(Fit *fit, const Examples *examples, float penalty) {
    fit->examples = examples;
    fit->penalty = penalty;
    op_zero(fit->host, &(ZeroOp){.output = fit->adam.first_moments});
    op_zero(fit->host, &(ZeroOp){.output = fit->adam.second_moments});
    const int64_t steps = max64(FEWEST_STEPS, FEWEST_PASSES * fit->examples->rows / BATCH_ROWS);
    double totals[OPTIMIZER_TOTALS] = {0};
    fit->adam.totals = tensor_at(totals, TYPE_F64, 1, OPTIMIZER_TOTALS);
    for (int64_t step = 1; step <= steps; step++) {
        const double rate = PEAK_RATE * (double)(steps + 1 - step) / (double)steps;
        totals[TOTAL_DIVISOR] = (double)add_gradient(fit);
        fit->adam.step = (float)(rate * sqrt(1 - pow(BETA2, (double)step)) / (1 - pow(BETA1, (double)step)));
        op_adam(fit->host, &fit->adam);
    }
}

static double loss_on(const Fit *fit, const Examples *examples) {
    double loss = 0;
    for (const Example *example = examples->items; example < examples->items + examples->count; example++)
        loss += ctc_loss(fit->host, logits_of(fit, features_of(fit, example)), example->targets, (Tensor){0});
    return loss;
}

/* Eases the penalty for as long as that lowers the loss on examples that are held out. With too few for that,
 * it is 1. */
static float choose_penalty(Fit *fit, const Examples *all, double *held_out_loss) {
    static const float PENALTIES[] = {100, 10, 1, 0.1f};
    enum { USUAL = 2 };
    const bool has_few = all->count < (int64_t)HOLD_OUT_EVERY * FEWEST_HELD_OUT;
    const Range tried = has_few ? (Range){USUAL, USUAL + 1} : (Range){0, COUNT_OF(PENALTIES)};
    const int64_t every = max64(min64(all->count / FEWEST_HELD_OUT, HOLD_OUT_EVERY), 3);
    Examples kept = {NEW(Example, all->count)}, held_out = {NEW(Example, all->count)};
    for (int64_t i = 0; i < all->count; i++) {
        const Example *example = example_at(all, i);
        Examples *side = i % every ? &kept : &held_out;
        side->items[side->count++] = *example;
        side->rows += row_count(example);
    }
    float best = PENALTIES[tried.begin];
    double lowest = INFINITY;
    for (int64_t i = tried.begin; kept.count > 0 && i < tried.end; i++) {
        descend(fit, &kept, PENALTIES[i]);
        const double loss = loss_on(fit, &held_out);
        if (loss >= lowest)
            break;
        lowest = loss;
        best = PENALTIES[i];
    }
    *held_out_loss = lowest;
    free(kept.items);
    free(held_out.items);
    return best;
}

static Tensor new_matrix(int64_t rows, int64_t cols) {
    return tensor_at(NEW(float, rows *cols), TYPE_F32, rows, cols);
}

/* w·((x − mean)·scale) + b = (w·scale)·x + b − (w·scale)·mean */
static void fold_into(LinearHead *head, const Fit *fit, Standard standard) {
    const int64_t width = fit->features.cols;
    for (int64_t token = 0; token < head->count; token++) {
        const float *learnt = row_at(weight_in(fit, fit->adam.weights), token);
        float *weight = head->weight + token * width;
        double bias = row_at(bias_in(fit, fit->adam.weights), 0)[token];
        for (int64_t i = 0; i < width; i++) {
            weight[i] = (float)(learnt[i] * standard.scale[i]);
            bias -= weight[i] * standard.mean[i];
        }
        head->bias[token] = (float)bias;
    }
}

double fit_head(Device *host, LinearHead *head, float *features, int64_t width, const Examples *examples) {
    int64_t longest = 0;
    for (int64_t i = 0; i < examples->count; i++)
        longest = max64(longest, row_count(&examples->items[i]));
    const Standard standard = standardise(features, examples->rows, width);
    const Tensor state = new_matrix(4, head->count * (width + 1));
    Fit fit = {.host = host,
               .features = tensor_at(features, TYPE_F32, examples->rows, width),
               .adam = {.weights = tensor_rows(state, 0, 1),
                        .gradients = tensor_rows(state, 1, 1),
                        .first_moments = tensor_rows(state, 2, 1),
                        .second_moments = tensor_rows(state, 3, 1),
                        .beta1 = (float)BETA1,
                        .beta2 = (float)BETA2,
                        .epsilon = ADAM_EPSILON,
                        .decay = 1},
               .classes = head->count,
               .inputs = new_matrix(BATCH_ROWS + longest, width),
               .logits = new_matrix(BATCH_ROWS + longest, head->count),
               .d_logits = new_matrix(BATCH_ROWS + longest, head->count)};
    double held_out_loss;
    descend(&fit, examples, choose_penalty(&fit, examples, &held_out_loss));
    fold_into(head, &fit, standard);
    free(fit.inputs.data);
    free(fit.logits.data);
    free(fit.d_logits.data);
    free(state.data);
    free(standard.mean);
    free(standard.scale);
    return held_out_loss;
}
