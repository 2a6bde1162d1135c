#include "src/eval/maths/effective_rank.h"

#include "base/alloc.h"
#include "base/numbers.h"
#include "src/eval/maths/eigenvalues.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* A tile of the rows stays in the first cache while every column meets it. */
enum { ROWS_IN_CACHE = 32, TILE_WIDTH = 64 };

/* Each sum keeps its order, so the width of the vectors does not change the result. */
#ifdef __x86_64__
#define ON_WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define ON_WIDEST_VECTORS
#endif

/* gram[column, first + j] += Σ rows[i, column]·rows[i, first + j], in the lower triangle. */
ON_WIDEST_VECTORS static void add_tile(double *gram, const float *rows, int64_t count, int64_t width,
                                       int64_t first) {
    _Alignas(64) double tile[ROWS_IN_CACHE][TILE_WIDTH] = {0};
    for (int64_t i = 0; i < count; i++)
        for (int64_t j = 0; j < min64(TILE_WIDTH, width - first); j++)
            tile[i][j] = rows[i * width + first + j];
    for (int64_t column = first; column < width; column++) {
        double sums[TILE_WIDTH] = {0};
        for (int64_t i = 0; i < count; i++) {
            const double factor = rows[i * width + column];
#pragma omp simd
            for (int64_t j = 0; j < TILE_WIDTH; j++)
                sums[j] += factor * tile[i][j];
        }
        for (int64_t j = 0; j < min64(TILE_WIDTH, column + 1 - first); j++)
            gram[column * width + first + j] += sums[j];
    }
}

void add_to_gram(double *gram, const float *rows, int64_t count, int64_t width) {
    for (int64_t row = 0; row < count; row += ROWS_IN_CACHE)
        for (int64_t first = 0; first < width; first += TILE_WIDTH)
            add_tile(gram, rows + row * width, min64(ROWS_IN_CACHE, count - row), width, first);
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
