/* RankMe (Garrido et al., 2023): exp of the entropy of a matrix's singular values, scaled to sum to 1. It
 * runs from 1, where all rows point one way, to the number of columns.
 *
 * The rows are not kept, only their Gram matrix Xᵀ·X, whose eigenvalues are the squared singular values.
 * Squaring halves the digits, so it is fp64. */
#pragma once

#include <stdint.h>

/* gram[width, width] += rowsᵀ·rows, in the lower triangle. */
void add_to_gram(double *gram, const float *rows, int64_t count, int64_t width);

/* Uses the Gram matrix up. NaN if it is not finite, and 0 if it is zero. */
double effective_rank(double *gram, int64_t width);
