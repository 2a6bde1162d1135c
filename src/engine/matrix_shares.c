#include "src/engine/matrix_shares.h"

#include "base/alloc.h"
#include "src/engine/newton_schulz.h"

#include <stdlib.h>

/* Of a rank's matrices in a round: enough to fill a GPU, and little beside the activations. */
enum { ROUND_LENGTH = 8 << 20 };

static int64_t padded_length(const Matrix *matrix) {
    return round_up(matrix_length(matrix), PARAMETER_ALIGNMENT);
}

static int largest_first(const void *first, const void *second) {
    const Matrix *a = first, *b = second;
    const int64_t difference = matrix_length(a) != matrix_length(b) ? matrix_length(b) - matrix_length(a)
                               : a->rows != b->rows                 ? b->rows - a->rows
                                                                    : a->offset - b->offset;
    return (difference > 0) - (difference < 0);
}

/* Enough for all that are as large as the first. Smaller ones only go to ranks that would be short of work.
 */
static int64_t count_per_rank(const Matrix *matrices, int64_t left, int64_t ranks) {
    int64_t largest = 1;
    while (largest < left && matrix_length(&matrices[largest]) == matrix_length(matrices))
        largest++;
    return min64(ceil_div(largest, ranks), max64(ROUND_LENGTH / matrix_length(matrices), 1));
}

/* `owned` is each rank's length so far. */
static Round deal_round(Matrix *matrices, int64_t left, int64_t ranks, int64_t *owned) {
    const int64_t per_rank = count_per_rank(matrices, left, ranks);
    const Round round = {matrices, min64(per_rank * ranks, left),
                         round_up(per_rank * matrix_length(matrices), PARAMETER_ALIGNMENT)};
    for (int64_t i = 0; i < round.count; i++) {
        Matrix *matrix = &matrices[i];
        matrix->owner = i / per_rank;
        matrix->own_first = owned[matrix->owner];
        matrix->sent_first = i % per_rank == 0 ? matrix->owner * round.share_length
                                               : matrix[-1].sent_first + matrix_length(&matrix[-1]);
        owned[matrix->owner] += padded_length(matrix);
    }
    return round;
}

MatrixShares share_matrices(const Parameters *parameters, int64_t ranks) {
    MatrixShares shares = {.matrices = NEW(Matrix, parameters->entry_count),
                           .rounds = NEW(Round, parameters->entry_count)};
    for (const ParameterEntry *entry = parameters->entries;
         entry < parameters->entries + parameters->entry_count; entry++)
        if (entry->is_hidden_matrix && entry->offset < parameters->trainable)
            shares.matrices[shares.matrix_count++] = (Matrix){
                .offset = entry->offset, .rows = entry->shape[0], .cols = entry->count / entry->shape[0]};
    qsort(shares.matrices, (size_t)shares.matrix_count, sizeof(Matrix), largest_first);

    int64_t *owned = NEW(int64_t, ranks);
    for (int64_t dealt = 0; dealt < shares.matrix_count; dealt += shares.rounds[shares.round_count++].count)
        shares.rounds[shares.round_count] =
            deal_round(shares.matrices + dealt, shares.matrix_count - dealt, ranks, owned);
    free(owned);
    return shares;
}

void matrix_shares_free(MatrixShares *shares) {
    free(shares->matrices);
    free(shares->rounds);
    *shares = (MatrixShares){0};
}

int64_t owned_length(const MatrixShares *shares, int64_t rank) {
    int64_t length = 0;
    for (int64_t i = 0; i < shares->matrix_count; i++)
        length += shares->matrices[i].owner == rank ? padded_length(&shares->matrices[i]) : 0;
    return length;
}

double owned_flops(const MatrixShares *shares, int64_t rank) {
    double flops = 0;
    for (const Matrix *matrix = shares->matrices; matrix < shares->matrices + shares->matrix_count; matrix++)
        flops += matrix->owner == rank ? newton_schulz_flops(matrix->rows, matrix->cols) : 0;
    return flops;
}
