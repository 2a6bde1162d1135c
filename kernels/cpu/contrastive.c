#include "kernels/cpu/functions.h"
#include "kernels/cpu/internal.h"
#include "kernels/cpu/random_rows.h"

static void unit_rows(Device *device, const UnitRowsOp *op) {
    (void)device;
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < op->input.rows; row++) {
        const float *input = row_of(op->input, row);
        const float inverse = 1 / fmaxf(sqrtf(dot_product(input, input, op->input.cols)), COSINE_EPSILON);
        row_of(op->inverse_norms, 0)[row] = inverse;
        FOR_VECTORS (v, op->input.cols)
            store(row_of(op->output, row), v, load(input, v) * inverse);
    }
}

/* dx = (dy − y·⟨y, dy⟩)/‖x‖ */
static void unit_rows_backward(Device *device, const UnitRowsBackwardOp *op) {
    (void)device;
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < op->d_input.rows; row++) {
        const float *unit = row_of(op->forward.output, row), *d_unit = row_of(op->d_output, row);
        const float along = dot_product(unit, d_unit, op->d_input.cols);
        const float inverse = row_of(op->forward.inverse_norms, 0)[row];
        FOR_VECTORS (v, op->d_input.cols)
            store(row_of(op->d_input, row), v, (load(d_unit, v) - along * load(unit, v)) * inverse);
    }
}

typedef struct {
    float loss, correct, equal_negatives;
} FrameResult;

/* The rows of a frame's candidates: its own, then its negatives'. */
static void draw_candidates(const InfoNceOp *op, int64_t frame, int32_t *rows, float *room) {
    const int64_t count = negatives_count(op->negatives);
    const int32_t *given = op->given_negatives.data;
    const uint32_t *words =
        draw_words(room, op->negatives.stream, negatives_block(op->negatives, frame), count);
    rows[0] = (int32_t)masked_row(op->masked, frame);
    for (int64_t j = 0; j < count; j++) {
        const int64_t negative = given ? given[frame * count + j]
                                       : negative_from_word(op->negatives, op->masked, frame, j, words[j]);
        rows[1 + j] = (int32_t)masked_row(op->masked, negative);
    }
}

static FrameResult contrast_frame(const InfoNceOp *op, int64_t frame, float *own) {
    const int64_t slots = 1 + negatives_count(op->negatives), groups = op->codes.cols,
                  cols = op->cosines.cols;
    int32_t *rows = (int32_t *)own;
    float *logits = own + slots;
    draw_candidates(op, frame, rows, own + 2 * slots);

    const int32_t *codes = op->codes.data;
    float *cosines = row_of(op->cosines, rows[0]);
    int64_t equal = 0, below = 0;
    for (int64_t j = 0; j < slots; j++) {
        const bool same_codes = j > 0 && memcmp(codes + rows[j] * groups, codes + rows[0] * groups,
                                                (size_t)groups * sizeof *codes) == 0;
        logits[j] = same_codes ? -INFINITY : cosines[rows[j] % cols] / op->temperature;
        equal += same_codes;
        below += logits[j] < logits[0];
    }
    if (tensor_present(op->logits))
        copy_floats(row_of(op->logits, frame), logits, slots);

    const float positive = logits[0], loss = softmax(logits, logits, slots, 1) - positive;
    logits[0] -= 1;
    clear_floats(cosines, cols);
    for (int64_t j = 0; j < slots; j++)
        cosines[rows[j] % cols] += logits[j] / op->temperature;
    return (FrameResult){loss, below == slots - 1 ? 1.0f : 0.0f, (float)equal / (float)(slots - 1)};
}

static void info_nce(Device *device, const InfoNceOp *op) {
    const int64_t slots = 1 + negatives_count(op->negatives), frames = masked_total(op->masked);
    const Scratch scratch = cpu_scratch(device, 2 * slots + words_room(slots),
                                        frames * (int64_t)(sizeof(FrameResult) / sizeof(float)));
    FrameResult *results = (FrameResult *)scratch.shared;
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < op->cosines.rows; row++) {
        const int64_t frame = masked_frame(op->masked, row);
        if (frame < 0)
            clear_floats(row_of(op->cosines, row), op->cosines.cols);
        else
            results[frame] = contrast_frame(op, frame, thread_scratch(scratch));
    }
    for (int64_t frame = 0; frame < frames; frame++) {
        add_to_total(op->totals, INFO_NCE_LOSS, results[frame].loss);
        add_to_total(op->totals, INFO_NCE_CORRECT, results[frame].correct);
        add_to_total(op->totals, INFO_NCE_EQUAL_NEGATIVES, results[frame].equal_negatives);
    }
    add_to_total(op->totals, INFO_NCE_FRAMES, (double)frames);
    add_to_total(op->totals, INFO_NCE_CALLS, 1);
    add_to_total(op->totals, INFO_NCE_CLIP_FRAMES, (double)op->clip_frames);
}

void LEVEL_NAME(install_contrastive)(Device *device) {
    device->ops.unit_rows = unit_rows;
    device->ops.unit_rows_backward = unit_rows_backward;
    device->ops.info_nce = info_nce;
}
