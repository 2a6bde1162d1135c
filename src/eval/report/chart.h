/* A line chart over updates, as inline SVG whose size does not grow with the run. */
#pragma once

#include "src/eval/report/axis.h"
#include "src/eval/report/history.h"

/* Colours repeat after COLOUR_COUNT, with dashes. */
typedef struct {
    int64_t colour;
    bool faint, dots;
} Pen;

typedef struct {
    const char *name, *split; /* either may be empty */
    const Readings *readings;
    Pen pen;
} Curve;

/* A value to judge the curves by, such as chance. */
typedef struct {
    const char *name;
    double value;
    int64_t colour; /* of the run that it belongs to, if there are several levels */
} Level;

typedef enum {
    SCALE_FITTED, /* over at least a tenth of the highest value, so that noise looks like noise */
    SCALE_FROM_ZERO,
    SCALE_WIDE, /* from zero, or logarithmic if the values differ more than twentyfold */
} Scale;

typedef struct {
    size_t field; /* the offset of a double in Reading */
    Scale scale;
    Axis updates;
    const Curve *curves;
    int64_t curve_count;
    const Level *levels;
    int64_t level_count;
} Chart;

void append_chart(Text *page, const char *title, const Chart *chart);

/* An entry of a legend: a stroke of the pen, and its name. */
void append_pen_sample(Text *page, Pen pen, const char *name);
