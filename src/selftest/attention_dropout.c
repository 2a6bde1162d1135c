#include "src/selftest/checks.h"

#include "base/alloc.h"
#include "base/bf16.h"
#include "src/selftest/mirror.h"

#include <stdlib.h>

/* As many frames as a head has channels, so that V can be the identity. */
enum { SIZE = 96, HEADS = 2, WIDTH = HEADS * SIZE, QKV = 3 * WIDTH };

typedef struct {
    double qkv[SIZE][QKV], d_output[SIZE][WIDTH];
    double output[SIZE][WIDTH], d_qkv[SIZE][QKV]; /* expected */
    int64_t dropped;
} Problem;

static Tensor new_tensor(Device *device, DataType type, int64_t rows, int64_t cols, const double *values) {
    const Rig rig = {.device = device};
    const Tensor tensor = rig_tensor(&rig, type, rows, cols, NULL);
    float *floats = NEW(float, rows *cols);
    for (int64_t i = 0; values && i < rows * cols; i++)
        floats[i] = (float)values[i];
    Tensor staged = rig_tensor(&rig, TYPE_F32, rows, cols, floats);
    op_convert(device, &(ConvertOp){tensor, staged});
    tensor_destroy(device, &staged);
    free(floats);
    return tensor;
}

static double random_value(int64_t position) {
    const RandomStream stream = random_stream(random_key(1, 0, 0), RANDOM_TEST_DATA, 0);
    return float_from_bf16(bf16_from_float(3 * random_unit(stream, position) - 1.5f));
}

/* `found` is the device's output row for this query and head: zero where it dropped a key. */
static void solve_query(Problem *p, int query, int first, const double *found, double keep) {
    double weights[SIZE], sum = 0, expected = 0;
    for (int key = 0; key < SIZE; key++) {
        double score = 0;
        for (int i = first; i < first + SIZE; i++)
            score += p->qkv[query][i] * p->qkv[key][WIDTH + i];
        sum += weights[key] = exp(score / sqrt(SIZE));
    }
    for (int key = 0; key < SIZE; key++) {
        p->dropped += found[key] == 0;
        p->output[query][first + key] = found[key] == 0 ? 0 : weights[key] / sum / keep;
        expected += p->output[query][first + key] * p->d_output[query][first + key];
    }
    for (int key = 0; key < SIZE; key++) {
        const double kept = p->output[query][first + key];
        const double d_score =
            (kept * p->d_output[query][first + key] - weights[key] / sum * expected) / sqrt(SIZE);
        for (int i = first; i < first + SIZE; i++) {
            p->d_qkv[query][i] += d_score * p->qkv[key][WIDTH + i];
            p->d_qkv[key][WIDTH + i] += d_score * p->qkv[query][i];
            p->d_qkv[key][2 * WIDTH + i] += kept * p->d_output[query][i];
        }
    }
}

static void run_attention(Device *device, const AttentionBackwardOp *op) {
    Error error;
    for (int planning = 1; planning >= 0; planning--) {
        device->planning = planning;
        op_attention(device, &op->forward);
        op_attention_backward(device, op);
        device->planning = false;
        if (!device->runtime.commit_plans(device, &error))
            fatal("%s", error.message);
    }
}

double check_attention_dropout(Device *device, double probability, double *dropped_share) {
    Problem *p = NEW(Problem, 1);
    for (int64_t row = 0; row < SIZE; row++) {
        for (int64_t col = 0; col < QKV; col++)
            p->qkv[row][col] = col < QKV - WIDTH ? random_value(row * QKV + col) : col % SIZE == row;
        for (int64_t col = 0; col < WIDTH; col++)
            p->d_output[row][col] = random_value((SIZE + row) * QKV + col);
    }
    const DataType type = device->compute_type;
    AttentionBackwardOp op = {.forward = {.output = new_tensor(device, type, SIZE, WIDTH, NULL),
                                          .qkv = new_tensor(device, type, SIZE, QKV, (double *)p->qkv),
                                          .log_sums = new_tensor(device, TYPE_F32, HEADS, SIZE, NULL),
                                          .clips = 1,
                                          .heads = HEADS,
                                          .dropout = {(float)probability}},
                              .d_qkv = new_tensor(device, type, SIZE, QKV, NULL),
                              .d_output = new_tensor(device, type, SIZE, WIDTH, (double *)p->d_output)};
    run_attention(device, &op);
    double *output = tensor_values(device, op.forward.output), *d_qkv = tensor_values(device, op.d_qkv);
    for (int query = 0; query < SIZE; query++)
        for (int first = 0; first < WIDTH; first += SIZE)
            solve_query(p, query, first, output + (int64_t)query * WIDTH + first, 1 - probability);
    *dropped_share = (double)p->dropped / (SIZE * WIDTH);
    const double error = fmax(relative_error(output, (double *)p->output, tensor_count(op.d_output)),
                              relative_error(d_qkv, (double *)p->d_qkv, tensor_count(op.d_qkv)));
    Tensor *tensors[] = {&op.forward.output, &op.forward.qkv, &op.forward.log_sums, &op.d_qkv, &op.d_output};
    for (int64_t i = 0; i < COUNT_OF(tensors); i++)
        tensor_destroy(device, tensors[i]);
    free(output);
    free(d_qkv);
    free(p);
    return error;
}
