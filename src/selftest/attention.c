/* Attention as BASE trains with it: heads of 64, several clips, and more keys than one tile holds. cuDNN
 * draws its own dropout mask, so the mask is read back from the device, and the answer is worked out under
 * it. */
#include "src/selftest/checks.h"

#include "base/alloc.h"
#include "base/bf16.h"
#include "src/selftest/mirror.h"

#include <stdlib.h>

enum { CLIPS = 4, FRAMES = 200, HEADS = 2, SIZE = 64, WIDTH = HEADS * SIZE };
static const int32_t LENGTHS[CLIPS] = {FRAMES, 131, 64, 192};

typedef double Rows[CLIPS][FRAMES][HEADS][SIZE];
typedef double QkvRows[CLIPS][FRAMES][QKV_SECTIONS][HEADS][SIZE];

typedef struct {
    bool dropped[CLIPS][HEADS][FRAMES][FRAMES]; /* by query, then key */
} Mask;

typedef struct {
    QkvRows qkv;
    Rows d_output;
    Mask mask;

    /* The answer. */
    Rows output;
    double log_sums[CLIPS][HEADS][FRAMES];
    QkvRows d_qkv;
} Problem;

/* ---- On the device ---- */

static AttentionBackwardOp plan_op(Device *device, Dropout dropout) {
    const Rig rig = {.device = device};
    const DataType type = device->compute_type;
    const int64_t rows = (int64_t)CLIPS * FRAMES, qkv_cols = (int64_t)QKV_SECTIONS * WIDTH;
    const AttentionBackwardOp op = {
        .forward = {.output = rig_tensor(&rig, type, rows, WIDTH, NULL),
                    .qkv = rig_tensor(&rig, type, rows, qkv_cols, NULL),
                    .log_sums = rig_tensor(&rig, TYPE_F32, (int64_t)CLIPS * HEADS, FRAMES, NULL),
                    .clips = CLIPS,
                    .heads = HEADS,
                    .dropout = dropout,
                    .lengths = rig_tensor(&rig, TYPE_I32, 1, CLIPS, LENGTHS)},
        .d_qkv = rig_tensor(&rig, type, rows, qkv_cols, NULL),
        .d_output = rig_tensor(&rig, type, rows, WIDTH, NULL)};
    device->planning = true;
    op_attention(device, &op.forward);
    op_attention_backward(device, &op);
    device->planning = false;
    Error error;
    if (!device->runtime.commit_plans(device, &error))
        fatal("%s", error.message);
    return op;
}

static void destroy_op(Device *device, AttentionBackwardOp *op) {
    Tensor *tensors[] = {&op->forward.output,  &op->forward.qkv, &op->forward.log_sums,
                         &op->forward.lengths, &op->d_qkv,       &op->d_output};
    for (int64_t i = 0; i < COUNT_OF(tensors); i++)
        tensor_destroy(device, tensors[i]);
}

/* From doubles; NULL writes NaN. */
static void write_values(Device *device, Tensor tensor, const void *values) {
    float *floats = NEW(float, tensor_count(tensor));
    for (int64_t i = 0; i < tensor_count(tensor); i++)
        floats[i] = values ? (float)((const double *)values)[i] : NAN;
    Tensor staged = rig_tensor(&(Rig){.device = device}, TYPE_F32, tensor.rows, tensor.cols, floats);
    op_convert(device, &(ConvertOp){.output = tensor, .input = staged});
    tensor_destroy(device, &staged);
    free(floats);
}

/* For SIZE keys from `first_key` on. With Q and K zero, and those rows of V an identity matrix, the output is
 * the dropped probabilities themselves. */
static void read_mask(Device *device, const AttentionOp *op, int first_key, Mask *mask) {
    QkvRows *qkv = allocate(1, sizeof *qkv);
    for (int clip = 0; clip < CLIPS; clip++)
        for (int head = 0; head < HEADS; head++)
            for (int key = first_key; key < min64(first_key + SIZE, FRAMES); key++)
                (*qkv)[clip][key][QKV_VALUES][head][key - first_key] = 1;
    write_values(device, op->qkv, qkv);
    op_attention(device, op);
    Rows *output = (Rows *)tensor_values(device, op->output);
    for (int clip = 0; clip < CLIPS; clip++)
        for (int head = 0; head < HEADS; head++)
            for (int query = 0; query < LENGTHS[clip]; query++)
                for (int key = first_key; key < min64(first_key + SIZE, LENGTHS[clip]); key++)
                    mask->dropped[clip][head][query][key] =
                        (*output)[clip][query][head][key - first_key] == 0;
    free(output);
    free(qkv);
}

/* ---- The mask's statistics ---- */

static double dropped_share(const Mask *mask) {
    double dropped = 0, count = 0;
    for (int clip = 0; clip < CLIPS; clip++)
        for (int head = 0; head < HEADS; head++)
            for (int query = 0; query < LENGTHS[clip]; query++)
                for (int key = 0; key < LENGTHS[clip]; key++, count++)
                    dropped += mask->dropped[clip][head][query][key];
    return dropped / count;
}

/* Of what the first head of `first` drops in its first SIZE × SIZE scores, the share that this head drops
 * too. */
static double overlap(const Mask *first, const Mask *other, int clip, int head) {
    double dropped = 0, in_both = 0;
    for (int query = 0; query < SIZE; query++)
        for (int key = 0; key < SIZE; key++) {
            dropped += first->dropped[0][0][query][key];
            in_both += first->dropped[0][0][query][key] && other->dropped[clip][head][query][key];
        }
    return in_both / dropped;
}

static RandomStream stream_for(uint64_t seed, int64_t update, int64_t micro_batch, int64_t layer) {
    return random_stream(random_key(seed, update, micro_batch), RANDOM_DROPOUT_ATTENTION, layer);
}

/* `mask` is that of stream_for(0, 0, 0, 0). */
static double largest_overlap(Device *device, AttentionOp op, const Mask *mask) {
    const RandomStream others[] = {stream_for(1, 0, 0, 0), stream_for(0, 1, 0, 0), stream_for(0, 0, 1, 0),
                                   stream_for(0, 0, 0, 1)};
    double largest = fmax(overlap(mask, mask, 1, 0), overlap(mask, mask, 0, 1));
    Mask *other = NEW(Mask, 1);
    for (int64_t i = 0; i < COUNT_OF(others); i++) {
        op.dropout.stream = others[i];
        read_mask(device, &op, 0, other);
        largest = fmax(largest, overlap(mask, other, 0, 0));
    }
    free(other);
    return largest;
}

/* ---- On the host ---- */

static void draw_values(double *values, int64_t count, int64_t instance) {
    const RandomStream stream = random_stream(random_key(1, 0, 0), RANDOM_TEST_DATA, instance);
    for (int64_t i = 0; i < count; i++)
        values[i] = float_from_bf16(bf16_from_float(3 * random_unit(stream, i) - 1.5f));
}

/* In three clips, one head's scores lie near −100, where a key that should have been masked overflows exp(0 −
 * log sum). */
static void draw_inputs(Problem *p) {
    draw_values((double *)p->qkv, sizeof p->qkv / sizeof(double), 0);
    draw_values((double *)p->d_output, sizeof p->d_output / sizeof(double), 1);
    for (int clip = 0; clip < CLIPS; clip++)
        for (int frame = 0; frame < FRAMES && LENGTHS[clip] % 8 == 0; frame++) {
            p->qkv[clip][frame][QKV_QUERIES][1][0] = 28;
            p->qkv[clip][frame][QKV_KEYS][1][0] = -28;
        }
}

static double dot(const double *a, const double *b) {
    double sum = 0;
    for (int i = 0; i < SIZE; i++)
        sum += a[i] * b[i];
    return sum;
}

static void add_scaled(double *sum, double scale, const double *row) {
    for (int i = 0; i < SIZE; i++)
        sum[i] += scale * row[i];
}

/* O = drop(P)·V;  dV += drop(P)ᵀ·dO;  dS = (drop(P)·⟨dO, V⟩ − P·⟨dO, O⟩)/√d;  dQ = dS·K;  dK += dSᵀ·Q */
static void solve_query(Problem *p, int clip, int head, int query, double keep) {
    const double *q = p->qkv[clip][query][QKV_QUERIES][head], *d_output = p->d_output[clip][query][head];
    double *output = p->output[clip][query][head], weights[FRAMES], kept[FRAMES], sum = 0;
    for (int key = 0; key < LENGTHS[clip]; key++)
        sum += weights[key] = exp(dot(q, p->qkv[clip][key][QKV_KEYS][head]) / sqrt(SIZE));
    p->log_sums[clip][head][query] = log(sum);
    for (int key = 0; key < LENGTHS[clip]; key++) {
        weights[key] /= sum;
        kept[key] = p->mask.dropped[clip][head][query][key] ? 0 : weights[key] / keep;
        add_scaled(output, kept[key], p->qkv[clip][key][QKV_VALUES][head]);
    }
    for (int key = 0; key < LENGTHS[clip]; key++) {
        const double d_score = (kept[key] * dot(d_output, p->qkv[clip][key][QKV_VALUES][head]) -
                                weights[key] * dot(d_output, output)) /
                               sqrt(SIZE);
        add_scaled(p->d_qkv[clip][query][QKV_QUERIES][head], d_score, p->qkv[clip][key][QKV_KEYS][head]);
        add_scaled(p->d_qkv[clip][key][QKV_KEYS][head], d_score, q);
        add_scaled(p->d_qkv[clip][key][QKV_VALUES][head], kept[key], d_output);
    }
}

static double error_of(Device *device, Tensor found, const void *expected) {
    double *values = tensor_values(device, found);
    const double error = error_of_rows(values, expected, tensor_count(found), found.cols);
    free(values);
    return error;
}

static double worst_error(Device *device, const AttentionBackwardOp *op, Problem *p) {
    draw_inputs(p);
    for (int clip = 0; clip < CLIPS; clip++)
        for (int head = 0; head < HEADS; head++)
            for (int query = 0; query < LENGTHS[clip]; query++)
                solve_query(p, clip, head, query, 1 - (double)op->forward.dropout.probability);

    write_values(device, op->forward.qkv, p->qkv);
    write_values(device, op->d_output, p->d_output);
    write_values(device, op->forward.output, NULL);
    write_values(device, op->forward.log_sums, NULL);
    write_values(device, op->d_qkv, NULL);
    op_attention(device, &op->forward);
    op_attention_backward(device, op);
    return fmax(fmax(error_of(device, op->forward.output, p->output),
                     error_of(device, op->forward.log_sums, p->log_sums)),
                error_of(device, op->d_qkv, p->d_qkv));
}

AttentionErrors check_attention(Device *device, float dropout) {
    Problem *problem = NEW(Problem, 1);
    AttentionBackwardOp op = plan_op(device, (Dropout){dropout, stream_for(0, 0, 0, 0)});
    AttentionErrors errors = {0};
    if (dropout > 0) {
        for (int first_key = 0; first_key < FRAMES; first_key += SIZE)
            read_mask(device, &op.forward, first_key, &problem->mask);
        errors.dropped_share = fabs(dropped_share(&problem->mask) - dropout);
        errors.overlap = largest_overlap(device, op.forward, &problem->mask) - dropout;
    }
    errors.results = worst_error(device, &op, problem);
    destroy_op(device, &op);
    free(problem);
    return errors;
}
