/* Attention for one head and one block of queries at a time. The probabilities stay in a core's cache and
 * are never stored: backward computes them again from the log-sum-exp.
 *
 * A head's keys and values are packed once. Everything in scratch is padded to whole tiles, so the
 * multiplications have no edges; what they make of the padding is never read.
 *
 * In bf16 the keys are centred over time before they are rounded. A query's scores then all lose q·mean,
 * which the softmax ignores. In a trained model that part can be a thousand times the rest, and would take
 * all bits. */
#include "kernels/cpu/bf16_factors.h"
#include "kernels/cpu/functions.h"
#include "kernels/cpu/random_rows.h"

enum { BLOCK_ROWS = 16 * TILE_ROWS };

typedef struct {
    int64_t frames, heads, head_size;
    int64_t width, length; /* head_size and frames, padded */
    float scale;
    Precision precision;
} Shape;

static Shape shape_of(const Device *device, const AttentionOp *op) {
    const int64_t frames = op->log_sums.cols, head_size = op->output.cols / op->heads;
    return (Shape){frames,
                   op->heads,
                   head_size,
                   round_up(head_size, TILE_COLS),
                   spread_stride(round_up(round_up(frames, TILE_ROWS), TILE_COLS)),
                   1 / sqrtf((float)head_size),
                   cpu_factors(device)};
}

/* Some frames of head number `head` = clip·heads + h, in a tensor whose rows are `part`s of width D. */
static Tensor head_rows(const Shape *s, Tensor tensor, int64_t part, int64_t head, Range frames) {
    const Tensor rows =
        tensor_rows(tensor, head / s->heads * s->frames + frames.begin, frames.end - frames.begin);
    return tensor_cols(rows, (part * s->heads + head % s->heads) * s->head_size, s->head_size);
}

/* The frames of this head's clip that are not padding. */
static Range clip_frames(const Shape *s, const AttentionOp *op, int64_t head) {
    return (Range){0, clip_length(op->lengths, head / s->heads, s->frames)};
}

/* Zeroes the padding of a tensor that holds `cols` values for each frame, in `runs` runs of T frames. */
static void clear_padding(const AttentionOp *op, Tensor tensor, int64_t runs, int64_t cols) {
    const int32_t *lengths = op->lengths.data;
    const int64_t frames = op->log_sums.cols;
    for (int64_t run = 0; lengths && run < runs; run++) {
        const int64_t length = lengths[run * op->clips / runs];
        memset((float *)tensor.data + (run * frames + length) * cols, 0,
               (size_t)((frames - length) * cols) * sizeof(float));
    }
}

/* ---- A thread's scratch ---- */

typedef struct {
    float *keys_across, *values_across; /* panels of the transposes */
    float *keys, *values;               /* panels */
    Tensor d_keys, d_values;            /* [length, width] */
    Tensor queries, d_outputs, results; /* of a block: [BLOCK_ROWS, width] */
    float *block_panels;
    Tensor scores, d_scores; /* [BLOCK_ROWS, length] */
    float *words;            /* a left factor of a block, in bf16 */
    float *mean_key;         /* what the keys have lost: [width] */
    float *dropout;
} Room;

static int64_t words_a_row(const Shape *s) {
    return s->precision == PRECISION_BF16 ? spread_stride(max64(s->length, s->width) / 2) : 0;
}

static Scratch attention_scratch(Device *device, const Shape *s) {
    return cpu_scratch(device,
                       (6 * s->length + 4 * (int64_t)BLOCK_ROWS + 1) * s->width +
                           BLOCK_ROWS * (2 * s->length + words_a_row(s)) + dropout_room(s->frames),
                       0);
}

static Tensor take_matrix(float **unused, int64_t rows, int64_t cols) {
    const Tensor matrix = tensor_at(*unused, TYPE_F32, rows, cols);
    *unused += rows * cols;
    return matrix;
}

static Room own_room(const Shape *s, Scratch scratch) {
    float *unused = thread_scratch(scratch);
    Room room;
    room.keys_across = take_matrix(&unused, s->length, s->width).data;
    room.values_across = take_matrix(&unused, s->length, s->width).data;
    room.keys = take_matrix(&unused, s->length, s->width).data;
    room.values = take_matrix(&unused, s->length, s->width).data;
    room.d_keys = take_matrix(&unused, s->length, s->width);
    room.d_values = take_matrix(&unused, s->length, s->width);
    room.queries = take_matrix(&unused, BLOCK_ROWS, s->width);
    room.d_outputs = take_matrix(&unused, BLOCK_ROWS, s->width);
    room.results = take_matrix(&unused, BLOCK_ROWS, s->width);
    room.block_panels = take_matrix(&unused, BLOCK_ROWS, s->width).data;
    room.scores = take_matrix(&unused, BLOCK_ROWS, s->length);
    room.d_scores = take_matrix(&unused, BLOCK_ROWS, s->length);
    room.words = take_matrix(&unused, BLOCK_ROWS, words_a_row(s)).data;
    room.mean_key = take_matrix(&unused, 1, s->width).data;
    room.dropout = unused;
    return room;
}

/* As much as both have. */
static void copy_rows(Tensor to, Tensor from) {
    for (int64_t row = 0; row < min64(to.rows, from.rows); row++)
        copy_floats(row_of(to, row), row_of(from, row), min64(to.cols, from.cols));
}

static void fetch_rows(Tensor upcoming) {
    for (int64_t row = 0; row < upcoming.rows; row++)
        for (int64_t col = 0; col < upcoming.cols; col += CACHE_LINE_FLOATS)
            prefetch_far(row_of(upcoming, row) + col);
}

/* The head's keys as they are multiplied. Centred ones take the place of their gradient. */
static Tensor keys_to_pack(const Shape *s, const Room *room, Tensor keys) {
    if (s->precision == PRECISION_FP32)
        return keys;
    const Tensor centred = block_of(room->d_keys, (Range){0, keys.rows}, (Range){0, keys.cols});
    copy_rows(centred, keys);
    FOR_VECTORS (v, keys.cols) {
        Vec sum = {0};
        for (int64_t row = 0; row < keys.rows; row++)
            sum += load(row_of(centred, row), v);
        const Vec mean = sum / (float)keys.rows;
        store(room->mean_key, v, mean);
        for (int64_t row = 0; row < keys.rows; row++)
            add_to(row_of(centred, row), v, -mean);
    }
    return centred;
}

/* What that has taken from the log-sum-exp of one of the block's queries. */
static float lost_by_centring(const Shape *s, const Room *room, int64_t query) {
    return s->precision == PRECISION_FP32
               ? 0
               : s->scale * dot_product(row_of(room->queries, query), room->mean_key, s->head_size);
}

/* ---- Multiplying whole tiles ---- */

static void pack_factor(const Shape *s, float *panels, Factor b) {
    if (s->precision == PRECISION_BF16)
        round_panels(panels, b);
    else
        pack_panels(panels, b);
}

INLINE void multiply_panel(Precision precision, Tensor c, Tensor a, const float *panel, int64_t vectors) {
    for (int64_t row = 0; row < c.rows; row += TILE_ROWS) {
        const TileRows band = tile_rows(row_of(a, row), TILE_ROWS, a.stride, 1);
        Sums sums;
        clear_tile(sums);
        add_tile_product(precision, sums, &band, panel, (Range){0, a.cols}, vectors);
        store_whole_tile(row_of(c, row), c.stride, sums);
    }
}

/* a is [rows, words]. */
INLINE void multiply_panels(Precision precision, Tensor c, int64_t cols, Tensor a, const float *panels) {
    for (int64_t col = 0; col < cols; col += TILE_COLS) {
        const Tensor part = block_of(c, (Range){0, a.rows}, (Range){col, col + TILE_COLS});
        if (2 * (cols - col) <= TILE_COLS)
            multiply_panel(precision, part, a, panels + col * a.cols, TILE_VECTORS / 2);
        else
            multiply_panel(precision, part, a, panels + col * a.cols, TILE_VECTORS);
    }
}

/* c = a·panels, for the first `rows` and `cols` of c. */
static __attribute__((noinline)) void multiply(const Shape *s, const Room *room, Tensor c, int64_t rows,
                                               int64_t cols, Tensor a, const float *panels, int64_t depth) {
    const Tensor values = block_of(a, (Range){0, rows}, (Range){0, depth});
    if (s->precision == PRECISION_FP32) {
        multiply_panels(PRECISION_FP32, c, cols, values, panels);
        return;
    }
    const int64_t count = depth_in_words(PRECISION_BF16, depth);
    const Tensor words = {room->words, TYPE_F32, rows, count, spread_stride(count)};
    round_along(words, values);
    multiply_panels(PRECISION_BF16, c, cols, words, panels);
}

/* a is [words, rows]. */
INLINE void add_transposed_panels(Precision precision, Tensor c, int64_t cols, Tensor a,
                                  const float *panels) {
    for (int64_t row = 0; row < a.cols; row += TILE_ROWS)
        for (int64_t col = 0; col < cols; col += TILE_COLS) {
            const TileRows band = tile_rows(row_of(a, 0) + row, TILE_ROWS, 1, a.stride);
            Sums sums;
            load_whole_tile(sums, row_of(c, row) + col, c.stride);
            add_tile_product(precision, sums, &band, panels + col * a.rows, (Range){0, a.rows}, TILE_VECTORS);
            store_whole_tile(row_of(c, row) + col, c.stride, sums);
        }
}

/* c += aᵀ·b, for the first `rows` of c, over the rows of b. */
static __attribute__((noinline)) void add_transposed_product(const Shape *s, const Room *room, Tensor c,
                                                             int64_t rows, Tensor a, Tensor b) {
    const Tensor values = block_of(a, (Range){0, b.rows}, (Range){0, rows});
    pack_factor(s, room->block_panels, as_is(b));
    if (s->precision == PRECISION_FP32) {
        add_transposed_panels(PRECISION_FP32, c, b.cols, values, room->block_panels);
        return;
    }
    const Tensor words = {room->words, TYPE_F32, depth_in_words(PRECISION_BF16, b.rows), rows, a.stride};
    round_down(words, values);
    add_transposed_panels(PRECISION_BF16, c, b.cols, words, room->block_panels);
}

/* ---- Forward ---- */

/* Turns scores into drop(exp(score − largest)), and returns the factor that makes probabilities of those. */
static float exponentiate_row(const Shape *s, float *scores, int64_t keys, DropoutRow kept, float *log_sum) {
    const float scale = s->scale, shift = scale * largest_of(scores, keys);
    Vec sums = {0};
    FOR_VECTORS (v, keys) {
        const Vec power = within(v, exponential(load_whole(scores + v.at) * scale - shift), 0);
        store_whole(scores + v.at, drop(kept, v, power));
        sums += power;
    }
    const float sum = sum_lanes(sums);
    *log_sum = shift + logf(sum);
    return 1 / sum;
}

static void forward_block(const Shape *s, const AttentionOp *op, const Room *room, int64_t head,
                          Range queries) {
    const int64_t keys = clip_frames(s, op, head).end, rows = queries.end - queries.begin;
    const Tensor output = head_rows(s, op->output, 0, head, queries);
    float factors[BLOCK_ROWS];
    copy_rows(room->queries, head_rows(s, op->qkv, QKV_QUERIES, head, queries));
    multiply(s, room, room->scores, rows, keys, room->queries, room->keys_across, s->head_size);
    for (int64_t i = 0, query = queries.begin; i < rows; i++, query++) {
        const DropoutRow kept = draw_dropout(room->dropout, op->dropout, head * s->frames + query, s->frames);
        fetch_rows(tensor_rows(output, i, 1));
        if (query + BLOCK_ROWS < keys)
            fetch_rows(head_rows(s, op->qkv, QKV_QUERIES, head,
                                 (Range){query + BLOCK_ROWS, query + BLOCK_ROWS + 1}));
        float *log_sum = row_of(op->log_sums, head) + query;
        factors[i] = exponentiate_row(s, row_of(room->scores, i), keys, kept, log_sum);
        *log_sum += lost_by_centring(s, room, i);
    }
    multiply(s, room, room->results, rows, s->head_size, room->scores, room->values, keys);
    for (int64_t i = 0; i < rows; i++)
        FOR_VECTORS (v, s->head_size)
            store(row_of(output, i), v, factors[i] * load(row_of(room->results, i), v));
}

static void forward_head(const Shape *s, const AttentionOp *op, Scratch scratch, int64_t head, int64_t part,
                         int64_t parts) {
    const Range all = clip_frames(s, op, head), queries = aligned_share(all.end, part, parts, BLOCK_ROWS);
    if (queries.begin == queries.end)
        return;
    const Room room = own_room(s, scratch);
    pack_factor(s, room.keys_across,
                transposed(keys_to_pack(s, &room, head_rows(s, op->qkv, QKV_KEYS, head, all))));
    pack_factor(s, room.values, as_is(head_rows(s, op->qkv, QKV_VALUES, head, all)));
    for (int64_t first = queries.begin; first < queries.end; first += BLOCK_ROWS)
        forward_block(s, op, &room, head, (Range){first, min64(first + BLOCK_ROWS, queries.end)});
}

/* A head is cut into parts only where the threads would otherwise lack work. */
static void attention(Device *device, const AttentionOp *op) {
    enum { TASKS_A_THREAD = 4 };
    const Shape s = shape_of(device, op);
    const Scratch scratch = attention_scratch(device, &s);
    const int64_t heads = op->log_sums.rows, parts = ceil_div(TASKS_A_THREAD * scratch.threads, heads);
#pragma omp parallel for schedule(dynamic)
    for (int64_t task = 0; task < heads * parts; task++)
        forward_head(&s, op, scratch, task / parts, task % parts, parts);
    clear_padding(op, op->output, op->clips, op->output.cols);
    clear_padding(op, op->log_sums, op->log_sums.rows, 1);
}

/* ---- Backward ---- */

/* Turns scores into drop(P), and dO·Vᵀ into dS = P·(drop(dO·Vᵀ) − ⟨dO, O⟩)/√d. */
static void differentiate_row(const Shape *s, float *scores, float *d_scores, int64_t keys, DropoutRow kept,
                              float log_sum, float expected) {
    const float scale = s->scale, scaled_expected = scale * expected;
    for (Span v = {0, LANES}; v.at < keys; v.at += LANES) {
        const Vec p = exponential(load(scores, v) * scale - log_sum), dropped = drop(kept, v, p);
        store(scores, v, dropped);
        store(d_scores, v, dropped * scale * load(d_scores, v) - p * scaled_expected);
    }
}

/* dV += drop(P)ᵀ·dO;  dK += dSᵀ·Q;  dQ = dS·K */
static void backward_block(const Shape *s, const AttentionBackwardOp *op, const Room *room, int64_t head,
                           Range queries) {
    const AttentionOp *forward = &op->forward;
    const int64_t keys = clip_frames(s, forward, head).end, rows = queries.end - queries.begin;
    const Tensor q = head_rows(s, forward->qkv, QKV_QUERIES, head, queries),
                 output = head_rows(s, forward->output, 0, head, queries),
                 d_output = head_rows(s, op->d_output, 0, head, queries),
                 d_q = head_rows(s, op->d_qkv, QKV_QUERIES, head, queries);
    copy_rows(room->queries, q);
    copy_rows(room->d_outputs, d_output);
    multiply(s, room, room->scores, rows, keys, room->queries, room->keys_across, s->head_size);
    multiply(s, room, room->d_scores, rows, keys, room->d_outputs, room->values_across, s->head_size);
    for (int64_t i = 0, query = queries.begin; i < rows; i++, query++) {
        const DropoutRow kept =
            draw_dropout(room->dropout, forward->dropout, head * s->frames + query, s->frames);
        for (int64_t part = QKV_QUERIES; part <= QKV_VALUES; part++)
            fetch_rows(head_rows(s, op->d_qkv, part, head, (Range){query, query + 1}));
        if (query + BLOCK_ROWS < keys) {
            const Range ahead = {query + BLOCK_ROWS, query + BLOCK_ROWS + 1};
            fetch_rows(head_rows(s, forward->qkv, QKV_QUERIES, head, ahead));
            fetch_rows(head_rows(s, forward->output, 0, head, ahead));
            fetch_rows(head_rows(s, op->d_output, 0, head, ahead));
        }
        differentiate_row(s, row_of(room->scores, i), row_of(room->d_scores, i), keys, kept,
                          row_of(forward->log_sums, head)[query] - lost_by_centring(s, room, i),
                          dot_product(row_of(room->d_outputs, i), row_of(output, i), s->head_size));
    }
    add_transposed_product(s, room, room->d_values, keys, room->scores, d_output);
    add_transposed_product(s, room, room->d_keys, keys, room->d_scores, q);
    multiply(s, room, room->results, rows, s->head_size, room->d_scores, room->keys, keys);
    copy_rows(d_q, room->results);
}

static void backward_head(const Shape *s, const AttentionBackwardOp *op, Scratch scratch, int64_t head) {
    const Range all = clip_frames(s, &op->forward, head);
    const Room room = own_room(s, scratch);
    const Tensor keys = keys_to_pack(s, &room, head_rows(s, op->forward.qkv, QKV_KEYS, head, all));
    pack_factor(s, room.keys, as_is(keys));
    pack_factor(s, room.keys_across, transposed(keys));
    pack_factor(s, room.values_across, transposed(head_rows(s, op->forward.qkv, QKV_VALUES, head, all)));
    clear_floats(room.d_keys.data, tensor_count(room.d_keys));
    clear_floats(room.d_values.data, tensor_count(room.d_values));
    for (int64_t first = 0; first < all.end; first += BLOCK_ROWS)
        backward_block(s, op, &room, head, (Range){first, min64(first + BLOCK_ROWS, all.end)});
    copy_rows(head_rows(s, op->d_qkv, QKV_KEYS, head, all), room.d_keys);
    copy_rows(head_rows(s, op->d_qkv, QKV_VALUES, head, all), room.d_values);
}

static void attention_backward(Device *device, const AttentionBackwardOp *op) {
    const Shape s = shape_of(device, &op->forward);
    const Scratch scratch = attention_scratch(device, &s);
#pragma omp parallel for schedule(dynamic)
    for (int64_t head = 0; head < op->forward.log_sums.rows; head++)
        backward_head(&s, op, scratch, head);
    clear_padding(&op->forward, op->d_qkv, op->forward.clips, op->d_qkv.cols);
}

void LEVEL_NAME(install_attention)(Device *device) {
    device->ops.attention = attention;
    device->ops.attention_backward = attention_backward;
}
