#include "src/engine/muon.h"

#include "src/engine/newton_schulz.h"

/* How many from this one on have its owner and its shape. */
static int64_t count_alike(const Matrix *first, const Matrix *end) {
    const Matrix *next = first;
    while (next < end && next->owner == first->owner && next->rows == first->rows &&
           next->cols == first->cols)
        next++;
    return next - first;
}

/* X for `count` such matrices. */
static void find_directions(const Muon *muon, MuonStep step, const Matrix *first, int64_t count,
                            Tensor sent) {
    for (const Matrix *matrix = first; matrix < first + count; matrix++)
        op_nesterov(muon->arena->device,
                    &(NesterovOp){.direction = matrix_at(sent, matrix->sent_first, matrix),
                                  .gradients = matrix_at(muon->parameters->gradients, matrix->offset, matrix),
                                  .momenta = matrix_at(muon->momenta, matrix->own_first, matrix),
                                  .totals = step.totals,
                                  .beta = (float)step.momentum,
                                  .clip_norm = (float)step.clip_norm});
    const int64_t length = matrix_length(first);
    newton_schulz(muon->arena, tensor_view(sent, first->sent_first, count, length, length), first->rows,
                  first->cols);
}

static void descend(const Muon *muon, MuonStep step, const Matrix *matrix, Tensor direction) {
    const Parameters *parameters = muon->parameters;
    const double like_adam = 0.2 * sqrt((double)max64(matrix->rows, matrix->cols));
    op_descend(muon->arena->device,
               &(DescendOp){.weights = matrix_at(parameters->master, matrix->offset, matrix),
                            .gradients = matrix_at(parameters->gradients, matrix->offset, matrix),
                            .direction = direction,
                            .rounded_weights = tensor_present(parameters->rounded)
                                                   ? matrix_at(parameters->rounded, matrix->offset, matrix)
                                                   : (Tensor){0},
                            .totals = step.totals,
                            .step = (float)(step.lr * like_adam * newton_schulz_scale()),
                            .decay = (float)(1 - step.lr * step.weight_decay)});
}

static void step_round(const Muon *muon, MuonStep step, Round round, Reducer *reducer) {
    const Device *device = muon->arena->device;
    const Matrix *end = round.matrices + round.count;
    muon->arena->used = 0;
    const Tensor sent = arena_tensor(muon->arena, device->compute_type, 1, muon->ranks * round.share_length);
    for (const Matrix *first = round.matrices; first < end; first += count_alike(first, end))
        if (first->owner == muon->rank)
            find_directions(muon, step, first, count_alike(first, end), sent);
    if (muon->ranks > 1 && !device->planning) {
        reducer_start(reducer, ALL_GATHER, sent);
        reducer_wait(reducer);
    }
    for (const Matrix *matrix = round.matrices; matrix < end; matrix++)
        descend(muon, step, matrix, matrix_at(sent, matrix->sent_first, matrix));
}

void muon_step(const Muon *muon, MuonStep step, Reducer *reducer) {
    for (int64_t i = 0; i < muon->shares.round_count; i++)
        step_round(muon, step, muon->shares.rounds[i], reducer);
}

Muon muon_declare(const Parameters *parameters, Arena *arena, int64_t rank, int64_t ranks) {
    Muon muon = {parameters, arena, share_matrices(parameters, ranks), rank, ranks};
    muon.momenta = tensor_placeholder(TYPE_F32, 1, owned_length(&muon.shares, rank));
    arena->device->planning = true;
    muon_step(&muon, (MuonStep){tensor_placeholder(TYPE_F64, 1, OPTIMIZER_TOTALS)}, NULL);
    arena->device->planning = false;
    return muon;
}
