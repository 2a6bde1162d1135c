/* How far an op's results are from what they should be. */
#pragma once

#include "kernels/precision.h"
#include "kernels/tensor.h"

/* The most that rounding explains. */
double op_error_limit(Precision precision);

/* Also for two NaNs. */
bool same_value(double a, double b);

/* ‖found − expected‖/‖expected‖, over the places where the two are not the same NaN or infinity. */
double relative_error(const double *found, const double *expected, int64_t count);

/* The same, or a fifth of the worst row's error if that is more, so that a few wrong rows cannot hide among
 * many. A row is measured against the usual one if it is smaller, and a long one in pieces. */
double error_of_rows(const double *found, const double *expected, int64_t count, int64_t row_length);
