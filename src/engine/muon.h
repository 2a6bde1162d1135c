/* Muon, for the network's hidden matrices. For one of m × n, with the clipped gradient G:
 *
 *   B ← β·B + (1 − β)·G,  U = β·B + (1 − β)·G,  X = newton_schulz(U/‖U‖),
 *   W ← (1 − lr·decay)·W − lr·0.2·√max(m, n)·X.
 *
 * The last factor gives the step about the size of Adam's, so one rate serves both.
 *
 * Only a matrix's owner keeps B and computes X. All ranks step with its very bits, so their weights cannot
 * drift apart. */
#pragma once

#include "dist/reducer.h"
#include "kernels/arena.h"
#include "src/engine/matrix_shares.h"

typedef struct {
    const Parameters *parameters;
    Arena *arena; /* the model's, which is free between passes */
    MatrixShares shares;
    int64_t rank, ranks;
    Tensor momenta; /* of this rank's matrices */
} Muon;

/* Shares the matrices out, and plans the step. The momenta have no memory yet. */
Muon muon_declare(const Parameters *parameters, Arena *arena, int64_t rank, int64_t ranks);

typedef struct {
    Tensor totals; /* with the gradients' squares */
    double lr, momentum, weight_decay, clip_norm;
} MuonStep;

/* Collective. Leaves the matrices' gradients zero. The reducer is needed only with several ranks. */
void muon_step(const Muon *muon, MuonStep step, Reducer *reducer);
