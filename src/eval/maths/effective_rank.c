#include "src/eval/maths/effective_rank.h"

#include "base/alloc.h"
#include "base/numbers.h"
#include "src/eval/maths/eigenvalues.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { ROWS_IN_CACHE = 48, ROWS_AT_ONCE = 8 };

static void add_products(double *restrict sums, const double *restrict rows, int64_t column, int64_t width) {
#pragma omp simd
    for (int64_t j = 0; j <= column; j++) {
        double sum = 0;
        UNROLLED
        for (int64_t row = 0; row < ROWS_AT_ONCE; row++)
            sum += rows[row * width + column] * rows[row * width + j];
        sums[j] += sum;
    }
}

void add_to_gram(double *gram, const float *rows, int64_t count, int64_t width) {
    double *block = NEW(double, ROWS_IN_CACHE *width);
    for (int64_t first = 0; first < count; first += ROWS_IN_CACHE) {
        const int64_t taken = min64(ROWS_IN_CACHE, count - first);
        for (int64_t i = 0; i < ROWS_IN_CACHE * width; i++)
            block[i] = i < taken * width ? rows[first * width + i] : 0;
        for (int64_t column = 0; column < width; column++)
            for (int64_t row = 0; row < taken; row += ROWS_AT_ONCE)
                add_products(gram + column * width, block + row * width, column, width);
    }
    free(block);
}

/* With S = Σσ, the entropy of σ/S is log S − Σ σ·log σ / S. */
double effective_rank(double *gram, int64_t width) {
    for (int64_t i = 0; i < width; i++)
        if (!isfinite(gram[i * width + i]))
            return NAN;
    double *squares = NEW(double, width), sum = 0, weighted_logs = 0;
    symmetric_eigenvalues(gram, width, squares);
    const double rounding = squares[width - 1] * (double)width * DBL_EPSILON;
    for (int64_t i = 0; i < width; i++)
        if (squares[i] > rounding) {
            const double value = sqrt(squares[i]);
            sum += value;
            weighted_logs += value * log(value);
        }
    free(squares);
    return sum > 0 ? sum * exp(-weighted_logs / sum) : 0;
}
