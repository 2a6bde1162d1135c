#include "kernels/op_errors.h"

#include <math.h>

double op_error_limit(Precision precision) {
    return precision == PRECISION_BF16 ? 2e-2 : 1e-4;
}

bool same_value(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

typedef struct {
    double of_differences, of_expected;
} Squares;

static Squares sum_squares(const double *found, const double *expected, int64_t count) {
    Squares sums = {0};
    for (int64_t i = 0; i < count; i++) {
        if (!isfinite(expected[i]) && same_value(found[i], expected[i]))
            continue;
        sums.of_differences += (found[i] - expected[i]) * (found[i] - expected[i]);
        sums.of_expected += expected[i] * expected[i];
    }
    return sums;
}

static double error_of(Squares sums) {
    const double error = sums.of_differences == 0 ? 0 : sqrt(sums.of_differences / sums.of_expected);
    return isnan(error) ? INFINITY : error;
}

double relative_error(const double *found, const double *expected, int64_t count) {
    return error_of(sum_squares(found, expected, count));
}

double error_of_rows(const double *found, const double *expected, int64_t count, int64_t row_length) {
    enum { LONGEST_ROW = 4096, ROW_ALLOWANCE = 5 };
    const int64_t length = max64(min64(row_length, LONGEST_ROW), 1);
    const Squares all = sum_squares(found, expected, count);
    double rows_in_use = 0, worst = error_of(all);
    for (int64_t first = 0; first < count; first += length)
        rows_in_use +=
            sum_squares(found + first, expected + first, min64(length, count - first)).of_expected > 0;
    for (int64_t first = 0; first < count; first += length) {
        Squares row = sum_squares(found + first, expected + first, min64(length, count - first));
        row.of_expected = fmax(row.of_expected, all.of_expected / fmax(rows_in_use, 1));
        worst = fmax(worst, error_of(row) / ROW_ALLOWANCE);
    }
    return worst;
}
