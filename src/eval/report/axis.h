/* A chart's axis, with ticks at round numbers. */
#pragma once

#include "base/text.h"

typedef struct {
    double low, high; /* low < high; both are log₁₀ of the value on a logarithmic axis */
    double step;      /* ticks lie at its multiples */
    bool logarithmic;
} Axis;

/* From tick to tick, around the given values. */
Axis linear_axis(double low, double high);
Axis logarithmic_axis(double low, double high);

/* Ends at `last` exactly, and starts at 0 unless that would leave much of it empty. */
Axis update_axis(int64_t first, int64_t last);

/* From 0 at the low end to 1 at the high end, and no further. */
double axis_position(const Axis *axis, double value);

int64_t tick_count(const Axis *axis);
double tick_value(const Axis *axis, int64_t tick);
Label tick_label(const Axis *axis, int64_t tick); /* 0.25, 1500, 200k, 5e-4 */
