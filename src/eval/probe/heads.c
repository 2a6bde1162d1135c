/* Ranks share out the recordings to get the features, and then ranks and threads share out the states. */
#include "src/eval/probe/heads.h"

#include "base/alloc.h"
#include "base/machine.h"
#include "dist/world.h"
#include "kernels/cpu/cpu.h"
#include "src/corpus/references.h"
#include "src/eval/probe/fit.h"
#include "src/recognition/greedy.h"

#include <stdlib.h>
#include <string.h>

#define SAFE_SHARE 0.9 /* of the free memory */

static int64_t rows_of(const ProbeTask *task, const FrozenModel *frozen, int64_t index) {
    const Recordings *recordings = &task->train.recordings;
    return !is_in_use(recordings, index) ? 0 : task->by_frame ? frames_of(frozen, recordings, index) : 1;
}

static int64_t rows_in(const ProbeTask *task, const FrozenModel *frozen, Range recordings) {
    int64_t rows = 0;
    for (int64_t i = recordings.begin; i < recordings.end; i++)
        rows += rows_of(task, frozen, i);
    return rows;
}

bool check_room(const ProbeTask *task, const FrozenModel *frozen, Error *error) {
    const Recordings *recordings = &task->train.recordings;
    const int64_t rows = rows_in(task, frozen, (Range){0, recordings->count});
    const int64_t held = world().local_size * (ceil_div(state_count(frozen), world().size) + 1);
    const double needed = (double)(held * rows * state_width(frozen)) * sizeof(float);
    const double room = SAFE_SHARE * (double)available_host_memory();
    const double hours = (double)usable_samples(recordings) / SAMPLE_RATE / 3600;
    if (needed > room)
        error_set(error,
                  "the features of %s need %.0f MiB of memory, and %.0f MiB are free; take one --layer, or "
                  "--hours %.2g",
                  task->train.source, needed / MIB, room / MIB, SAFE_SHARE * hours * room / needed);
    return world_agree(needed <= room, error);
}

static bool next_rows(const ProbeTask *task, Sweep *sweep, Piece *piece) {
    return task->by_frame ? sweep_next(sweep, piece) : sweep_next_mean(sweep, piece);
}

/* Allocates features[state] for this rank's recordings, and counts the rows that they filled. */
static bool collect_own_features(ProbeTask *task, const FrozenModel *frozen, float **features,
                                 int64_t *filled, Error *error) {
    const int64_t width = state_width(frozen);
    Sweep sweep = sweep_start(&frozen->inference, &task->train.recordings, "training set");
    const int64_t room = rows_in(task, frozen, sweep.share);
    for (int64_t state = 0; state < state_count(frozen); state++)
        features[state] = NEW(float, room *width);
    int64_t rows = 0;
    for (Piece piece; next_rows(task, &sweep, &piece);) {
        if (piece.problem) /* the next recording overwrites its earlier pieces */
            continue;
        for (int64_t state = 0; state < state_count(frozen); state++)
            memcpy(features[state] + (rows + piece.frames.begin) * width, piece_state(&piece, state),
                   (size_t)(piece_rows(&piece) * width) * sizeof(float));
        rows += is_last_piece(&piece) ? piece.total : 0;
    }
    *filled = rows;
    return sweep_finish(&sweep, &task->train.recordings, error);
}

/* Leaves each state's features, of all recordings, with one rank, and NULL with the others. */
static void deal_out_states(float **features, int64_t states, int64_t own_values) {
    for (int64_t state = 0; world().size > 1 && state < states; state++) {
        int64_t count;
        float *all = world_concatenate(features[state], own_values, sizeof(float), &count);
        free(features[state]);
        features[state] = state % world().size == world().rank ? all : NULL;
        if (!features[state])
            free(all);
    }
}

static Examples list_examples(const ProbeTask *task, const FrozenModel *frozen) {
    Examples examples = {NEW(Example, task->train.texts.count)};
    for (int64_t i = 0; i < task->train.texts.count; i++) {
        const int64_t first = examples.rows;
        examples.rows += rows_of(task, frozen, i);
        if (examples.rows > first)
            examples.items[examples.count++] =
                (Example){{first, examples.rows}, targets_of(task, task->train.texts.items[i])};
    }
    return examples;
}

/* Each thread is a device of its own, since one head's products are too small to share. */
static void fit_own_heads(LinearHead *heads, float **features, const FrozenModel *frozen,
                          const Examples *examples, double *held_out_losses) {
    Meter meter = meter_start("fitting", state_count(frozen), "layers");
    int64_t done = 0;
#pragma omp parallel for schedule(dynamic)
    for (int64_t state = world().rank; state < state_count(frozen); state += world().size) {
        Device *host;
#pragma omp critical
        host = cpu_open(1, cpu_best_level());
        held_out_losses[state] =
            fit_head(host, &heads[state], features[state], state_width(frozen), examples);
        device_close(host);
#pragma omp critical
        meter_show(&meter, min64(done += world().size, meter.total));
    }
    meter_stop();
    world_meet();
}

static LinearHead *fit_heads(const ProbeTask *task, float **features, const FrozenModel *frozen,
                             const Examples *examples, int64_t *best_state) {
    const int64_t count = task->tokens.count, weights = count * state_width(frozen);
    LinearHead *heads = NEW(LinearHead, state_count(frozen));
    for (int64_t state = 0; state < state_count(frozen); state++) {
        float *values = NEW(float, weights + count);
        heads[state] = (LinearHead){count, values, values + weights};
    }
    double losses[MAX_LAYERS + 1] = {0};
    fit_own_heads(heads, features, frozen, examples, losses);
    world_sum_doubles(losses, state_count(frozen));
    *best_state = 0;
    for (int64_t state = 0; state < state_count(frozen); state++) {
        *best_state = losses[state] < losses[*best_state] ? state : *best_state;
        world_exchange(ALL_REDUCE, tensor_at(heads[state].weight, TYPE_F32, 1, weights + count));
        if (!task->by_frame)
            heads[state].bias[CTC_BLANK] = -INFINITY;
    }
    return heads;
}

/* Returns one for each state, on every rank; NULL on an error. */
static LinearHead *train_heads(ProbeTask *task, const FrozenModel *frozen, int64_t *best_state,
                               Error *error) {
    float *features[MAX_LAYERS + 1] = {0};
    int64_t own_rows;
    const bool is_whole = collect_own_features(task, frozen, features, &own_rows, error);
    deal_out_states(features, state_count(frozen), own_rows * state_width(frozen));
    const Examples examples = list_examples(task, frozen);
    if (is_whole && examples.count == 0)
        error_set(error, "%s names no audio that can be decoded", task->train.source);
    LinearHead *heads =
        is_whole && examples.count > 0 ? fit_heads(task, features, frozen, &examples, best_state) : NULL;
    for (int64_t i = 0; i < examples.count; i++)
        free(examples.items[i].targets.items);
    free(examples.items);
    for (int64_t state = 0; state < COUNT_OF(features); state++)
        free(features[state]);
    return heads;
}

static void decode_state(Decoding *decoding, const Vocabulary *vocabulary, Device *host,
                         const LinearHead *head, const Piece *piece, int64_t state) {
    const int64_t frames = piece_rows(piece);
    float *logits = NEW(float, frames * head->count);
    op_gemm(host, &(GemmOp){.c = tensor_at(logits, TYPE_F32, frames, head->count),
                            .a = tensor_at(piece_state(piece, state), TYPE_F32, frames, piece->width),
                            .b = tensor_at(head->weight, TYPE_F32, head->count, piece->width),
                            .transpose_b = true,
                            .bias = tensor_at(head->bias, TYPE_F32, 1, head->count)});
    decode_logits(decoding, vocabulary, logits, frames);
    free(logits);
}

/* Frees the answer. */
static void judge(ErrorCounts *counts, const ProbeTask *task, int64_t recording, char *answer) {
    const char *label = task->test.texts.items[recording];
    add_error_counts(counts, task->by_frame ? errors_between(&task->comparison, label, answer)
                                            : count_errors(label, answer));
    free(answer);
}

/* Their transcripts count as deleted. */
static void judge_unheard(ErrorCounts *counts, const ProbeTask *task) {
    const Recordings *test = &task->test.recordings;
    for (int64_t i = 0; task->by_frame && i < test->count; i++)
        if (is_unheard(test, i))
            judge(counts, task, i, copy_string(""));
}

/* The test set's features are not kept. */
static bool test_heads(ProbeTask *task, const FrozenModel *frozen, const LinearHead *heads,
                       ErrorCounts *counts, Error *error) {
    Device *host = open_host_device(&frozen->hardware);
    const Vocabulary vocabulary = {
        .tokens = task->tokens, .blank = CTC_BLANK, .word_boundary = -1, .unknown = -1};
    Decoding decodings[MAX_LAYERS + 1] = {0};
    Sweep sweep = sweep_start(&frozen->inference, &task->test.recordings, "test set");
    for (Piece piece; next_rows(task, &sweep, &piece);)
        for (int64_t state = 0; state < state_count(frozen); state++) {
            if (piece.problem) {
                clear_decoding(&decodings[state]);
                continue;
            }
            decode_state(&decodings[state], &vocabulary, host, &heads[state], &piece, state);
            if (is_last_piece(&piece))
                judge(&counts[state], task, piece.recording, finish_decoding(&decodings[state], &vocabulary));
        }
    const bool ok = sweep_finish(&sweep, &task->test.recordings, error);
    world_sum_integers((int64_t *)counts, state_count(frozen) * ERROR_COUNT_FIELDS);
    device_close(host);
    return ok;
}

bool probe_weights(ProbeTask *task, const FrozenModel *frozen, ProbeResult *result, Error *error) {
    ErrorCounts *counts = result->counts;
    LinearHead *heads = train_heads(task, frozen, &result->best, error);
    if (!heads)
        return false;
    const bool ok = test_heads(task, frozen, heads, counts, error);
    for (int64_t state = 0; state < state_count(frozen); state++)
        free(heads[state].weight);
    free(heads);
    if (ok && counts[0].clips == 0)
        return FAIL(error, "%s names no audio that can be decoded", task->test.source);
    for (int64_t state = 0; state < state_count(frozen); state++)
        judge_unheard(&counts[state], task);
    return ok;
}
