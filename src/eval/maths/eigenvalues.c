/* Householder reflections make the matrix tridiagonal, and bisection then finds each eigenvalue. oneDNN has
 * no LAPACK, and adding one would add a second BLAS. */
#include "src/eval/maths/eigenvalues.h"

#include "base/alloc.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* A ← (I − v·vᵀ)·A·(I − v·vᵀ) on the leading `count` rows, for ‖v‖² = 2. With p = A·v and w = p − ½⟨v, p⟩·v,
 * that is A − v·wᵀ − w·vᵀ. */
static void reflect(double *matrix, int64_t size, int64_t count, const double *v, double *w) {
    for (int64_t i = 0; i < count; i++) {
        const double *row = matrix + i * size;
        double sum = row[i] * v[i];
#pragma omp simd reduction(+ : sum)
        for (int64_t j = 0; j < i; j++) {
            sum += row[j] * v[j];
            w[j] += row[j] * v[i];
        }
        w[i] = sum;
    }
    double overlap = 0;
    for (int64_t i = 0; i < count; i++)
        overlap += v[i] * w[i];
    for (int64_t i = 0; i < count; i++)
        w[i] -= overlap / 2 * v[i];
    for (int64_t i = 0; i < count; i++)
        for (int64_t j = 0; j <= i; j++)
            matrix[i * size + j] -= v[i] * w[j] + w[i] * v[j];
}

/* Leaves the diagonal in place. couplings[i] is the square of the element left of row i's. */
static void tridiagonalise(double *matrix, int64_t size, double *couplings) {
    double *room = NEW(double, size);
    for (int64_t i = size - 1; i > 0; i--) {
        double *v = matrix + i * size;
        for (int64_t j = 0; j < i; j++)
            couplings[i] += v[j] * v[j];
        if (couplings[i] < DBL_MIN)
            continue;
        const double norm = sqrt(couplings[i]), scale = 1 / sqrt(norm * (norm + fabs(v[i - 1])));
        v[i - 1] += copysign(norm, v[i - 1]);
        for (int64_t j = 0; j < i; j++)
            v[j] *= scale;
        reflect(matrix, size, i, v, room);
    }
    free(room);
}

/* As many eigenvalues lie below x as A − x·I has negative pivots. Each gets one bit a round, all at once. */
void symmetric_eigenvalues(double *matrix, int64_t size, double *values) {
    enum { BITS = 56 };
    double *couplings = NEW(double, 3 * size), *pivots = couplings + size, *below = pivots + size, step = 0;
    for (int64_t i = 0; i < size; i++) {
        step += matrix[i * size + i];
        values[i] = 0;
    }
    tridiagonalise(matrix, size, couplings);
    for (int bit = 0; bit < BITS; bit++) {
        step /= 2;
        for (int64_t k = 0; k < size; k++) {
            pivots[k] = 1;
            below[k] = 0;
        }
        for (int64_t i = 0; i < size; i++) {
            const double diagonal = matrix[i * size + i] - step, coupling = couplings[i];
#pragma omp simd
            for (int64_t k = 0; k < size; k++) {
                const double pivot = diagonal - values[k] - coupling / pivots[k];
                pivots[k] = pivot + copysign(DBL_MIN, pivot); /* never zero */
                below[k] += 0.5 - copysign(0.5, pivot);
            }
        }
        for (int64_t k = 0; k < size; k++)
            values[k] += below[k] <= (double)k ? step : 0;
    }
    free(couplings);
}
