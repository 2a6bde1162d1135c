#pragma once

#include <stdint.h>

/* Of a symmetric matrix [size, size] with no negative eigenvalue, of which only the lower triangle is read.
 * They come in rising order, each within a few roundings of the largest. Uses the matrix up. */
void symmetric_eigenvalues(double *matrix, int64_t size, double *values);
