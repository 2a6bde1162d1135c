/* Which rank works on which of Muon's matrices.
 *
 * They are sorted by size, and dealt out in rounds. In a round each rank takes a few that follow each other,
 * so most have one shape and can be multiplied together. The ranks then exchange their results. The first
 * rank never has less than another. */
#pragma once

#include "model/parameters.h"

typedef struct {
    int64_t offset, rows, cols; /* in the flat buffers */
    int64_t owner;              /* a rank */
    int64_t own_first;          /* among the owner's matrices, end to end */
    int64_t sent_first;         /* in what its round exchanges */
} Matrix;

typedef struct {
    const Matrix *matrices;
    int64_t count;
    int64_t share_length; /* of each rank's part of the exchange, in which its matrices lie end to end */
} Round;

typedef struct {
    Matrix *matrices;
    int64_t matrix_count;
    Round *rounds;
    int64_t round_count;
} MatrixShares;

/* Of the hidden matrices that training changes. */
MatrixShares share_matrices(const Parameters *parameters, int64_t ranks);
void matrix_shares_free(MatrixShares *shares);

/* Of that rank's matrices: end to end, and in one step. */
int64_t owned_length(const MatrixShares *shares, int64_t rank);
double owned_flops(const MatrixShares *shares, int64_t rank);

static inline int64_t matrix_length(const Matrix *matrix) {
    return matrix->rows * matrix->cols;
}

/* The matrix in a buffer in which it starts at `first`. */
static inline Tensor matrix_at(Tensor flat, int64_t first, const Matrix *matrix) {
    return tensor_view(flat, first, 1, matrix_length(matrix), matrix_length(matrix));
}
