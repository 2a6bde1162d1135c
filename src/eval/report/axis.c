#include "src/eval/report/axis.h"

#include <math.h>
#include <stdio.h>

enum { MOST_STEPS = 5 };
static const double SLACK = 1e-6; /* of a step, for rounding */

/* The least of 1, 2 and 5 times a power of ten that covers the span in MOST_STEPS. */
static double round_step(double span) {
    const double least = span / MOST_STEPS * (1 - SLACK), power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static Axis between_ticks(double low, double high, double step, bool logarithmic) {
    return (Axis){step * floor(low / step + SLACK), step * ceil(high / step - SLACK), step, logarithmic};
}

Axis linear_axis(double low, double high) {
    const double size = fmax(fabs(low), fabs(high));
    if (size < 1e-30)
        return between_ticks(0, 1, round_step(1), false);
    const double margin = high - low < 1e-3 * size ? 0.01 * size : 0; /* a flat line needs room too */
    return between_ticks(low - margin, high + margin, round_step(high - low + 2 * margin), false);
}

Axis logarithmic_axis(double low, double high) {
    return between_ticks(log10(low), log10(high), ceil(log10(high / low) / MOST_STEPS), true);
}

Axis update_axis(int64_t first, int64_t last) {
    const double low = first > last / 2 && first < last ? (double)first : 0, high = fmax((double)last, 1);
    const double step = fmax(round_step((high - low) / 1.3), 1);
    return (Axis){step * floor(low / step), high, step};
}

double axis_position(const Axis *axis, double value) {
    const double along = (axis->logarithmic ? log10(value) : value) - axis->low;
    return fmin(fmax(along / (axis->high - axis->low), 0), 1);
}

int64_t tick_count(const Axis *axis) {
    return (int64_t)((axis->high - axis->low) / axis->step + SLACK) + 1;
}

double tick_value(const Axis *axis, int64_t tick) {
    const double along = (round(axis->low / axis->step) + (double)tick) * axis->step;
    return axis->logarithmic ? pow(10, along) : along;
}

Label tick_label(const Axis *axis, int64_t tick) {
    const double value = tick_value(axis, tick);
    const double size = axis->logarithmic ? value : fmax(fabs(axis->low), fabs(axis->high));
    Label label = {"0"};
    if (value == 0)
        return label;
    if (size < 0.005 || size >= 1e9) {
        const double exponent = floor(log10(fabs(value)) + SLACK);
        snprintf(label.chars, sizeof label.chars, "%ge%d", value / pow(10, exponent), (int)exponent);
    } else if (size >= 1e4) {
        snprintf(label.chars, sizeof label.chars, "%.7g%c", value / (size >= 2e6 ? 1e6 : 1e3),
                 size >= 2e6 ? 'M' : 'k');
    } else {
        const int decimals = (int)fmax(ceil(-log10(axis->logarithmic ? value : axis->step) - SLACK), 0);
        snprintf(label.chars, sizeof label.chars, "%.*f", decimals, value);
    }
    return label;
}
