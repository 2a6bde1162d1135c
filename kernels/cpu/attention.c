/* Attention for one head and one block of queries at a time. The probabilities stay in a core's cache and
 * are never stored: backward computes them again from the log-sum-exp. */
#include "kernels/cpu/blas.h"
#include "kernels/cpu/functions.h"
#include "kernels/cpu/internal.h"
#include "kernels/cpu/random_rows.h"

enum { QUERIES, KEYS, VALUES };

typedef struct {
    int64_t frames, heads, head_size;
    int64_t blocks, block_rows; /* of queries */
    int64_t score_stride;
    float scale;
} Shape;

static Shape shape_of(const AttentionOp *op) {
    enum { BLOCK_SCORES = 64 * 1024, MIN_BLOCK_ROWS = 64 };
    Shape s = {.frames = op->log_sums.cols, .heads = op->heads, .head_size = op->output.cols / op->heads};
    s.blocks = ceil_div(s.frames, max64(BLOCK_SCORES / s.frames, MIN_BLOCK_ROWS));
    s.block_rows = ceil_div(s.frames, s.blocks);
    s.score_stride = round_up(s.frames, LANES);
    s.scale = 1 / sqrtf((float)s.head_size);
    return s;
}

/* Some frames of head number `head` = clip·heads + h, in a tensor whose rows are `part`s of width D. */
static Tensor head_rows(const Shape *s, Tensor tensor, int64_t part, int64_t head, Range frames) {
    const Tensor rows =
        tensor_rows(tensor, head / s->heads * s->frames + frames.begin, frames.end - frames.begin);
    return tensor_cols(rows, (part * s->heads + head % s->heads) * s->head_size, s->head_size);
}

static Tensor score_block(const Shape *s, float *memory, Range queries) {
    return (Tensor){memory, TYPE_F32, queries.end - queries.begin, s->frames, s->score_stride};
}

static void attention(Device *device, const AttentionOp *op) {
    const Shape s = shape_of(op);
    const Range all = {0, s.frames};
    const int64_t block_size = s.block_rows * s.score_stride;
    const Scratch scratch = cpu_scratch(device, block_size + dropout_room(s.frames), 0);
#pragma omp parallel for schedule(static)
    for (int64_t task = 0; task < op->log_sums.rows * s.blocks; task++) {
        const int64_t head = task / s.blocks;
        const Range queries = share_of(s.frames, task % s.blocks, s.blocks);
        float *own = thread_scratch(scratch);
        const Tensor scores = score_block(&s, own, queries);
        blas_multiply(scores, as_is(head_rows(&s, op->qkv, QUERIES, head, queries)),
                      transposed(head_rows(&s, op->qkv, KEYS, head, all)), 1, false);
        for (int64_t query = queries.begin; query < queries.end; query++) {
            float *p = row_of(scores, query - queries.begin);
            row_of(op->log_sums, head)[query] = softmax(p, p, s.frames, s.scale);
            const DropoutRow kept =
                draw_dropout(own + block_size, op->dropout, head * s.frames + query, s.frames);
            FOR_VECTORS (v, kept.halves ? s.frames : 0)
                store(p, v, drop(kept, v, load(p, v)));
        }
        blas_multiply(head_rows(&s, op->output, 0, head, queries), as_is(scores),
                      as_is(head_rows(&s, op->qkv, VALUES, head, all)), 1, false);
    }
}

/* dV += drop(P)ᵀ·dO;  dS = P·(drop(dO·Vᵀ) − ⟨dO, O⟩)/√d;  dK += dSᵀ·Q;  dQ = dS·K */
static void backward_block(const Shape *s, const AttentionBackwardOp *op, float *own, int64_t head,
                           Range queries) {
    const AttentionOp *forward = &op->forward;
    const Range all = {0, s->frames};
    const int64_t block_size = s->block_rows * s->score_stride;
    const Tensor q = head_rows(s, forward->qkv, QUERIES, head, queries);
    const Tensor k = head_rows(s, forward->qkv, KEYS, head, all);
    const Tensor output = head_rows(s, forward->output, 0, head, queries);
    const Tensor d_output = head_rows(s, op->d_output, 0, head, queries);
    const Tensor scores = score_block(s, own, queries), d_scores = score_block(s, own + block_size, queries);

    blas_multiply(scores, as_is(q), transposed(k), 1, false);
    blas_multiply(d_scores, as_is(d_output), transposed(head_rows(s, forward->qkv, VALUES, head, all)), 1,
                  false);
    for (int64_t i = 0; i < scores.rows; i++) {
        const int64_t query = queries.begin + i;
        const float log_sum = row_of(forward->log_sums, head)[query];
        const float expected = dot_product(row_of(d_output, i), row_of(output, i), s->head_size);
        const DropoutRow kept =
            draw_dropout(own + 2 * block_size, forward->dropout, head * s->frames + query, s->frames);
        float *score = row_of(scores, i), *d_score = row_of(d_scores, i);
        FOR_VECTORS (v, s->frames) {
            const Vec p = exponential(load(score, v) * s->scale - log_sum);
            store(score, v, drop(kept, v, p));
            store(d_score, v, p * (drop(kept, v, load(d_score, v)) - expected) * s->scale);
        }
    }
    const bool accumulate = queries.begin > 0;
    blas_multiply(head_rows(s, op->d_qkv, VALUES, head, all), transposed(scores), as_is(d_output), 1,
                  accumulate);
    blas_multiply(head_rows(s, op->d_qkv, KEYS, head, all), transposed(d_scores), as_is(q), 1, accumulate);
    blas_multiply(head_rows(s, op->d_qkv, QUERIES, head, queries), as_is(d_scores), as_is(k), 1, false);
}

static void attention_backward(Device *device, const AttentionBackwardOp *op) {
    const Shape s = shape_of(&op->forward);
    const Scratch scratch =
        cpu_scratch(device, 2 * s.block_rows * s.score_stride + dropout_room(s.frames), 0);
#pragma omp parallel for schedule(static)
    for (int64_t head = 0; head < op->forward.log_sums.rows; head++)
        for (int64_t block = 0; block < s.blocks; block++)
            backward_block(&s, op, thread_scratch(scratch), head, share_of(s.frames, block, s.blocks));
}

void LEVEL_NAME(install_attention)(OpTable *ops) {
    ops->attention = attention;
    ops->attention_backward = attention_backward;
}
