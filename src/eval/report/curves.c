#include "src/eval/report/curves.h"

#include "base/alloc.h"
#include "src/eval/report/chart.h"
#include "src/eval/report/html.h"

#include <stdlib.h>

typedef struct {
    const char *title, *about;
    size_t field;
    Scale scale;
    const Statistic *statistic; /* if it is the objective's; only those have valid lines */
} Measure;

static const Measure TRAINING_MEASURES[] = {
    {"Learning rate", "at the end of each interval", offsetof(Reading, lr), SCALE_FROM_ZERO},
    {"Gradient norm", "before clipping", offsetof(Reading, grad_norm), SCALE_WIDE},
    {"Throughput", "seconds of audio per second, over all ranks", offsetof(Reading, audio_seconds_per_second),
     SCALE_FROM_ZERO},
};

/* Those of the objective's statistics that have a chart. Returns how many. */
static int list_measures(const Statistic *statistics, Measure measures[MAX_STATISTICS]) {
    int count = 0;
    for (size_t i = 0; statistics[i].name; i++)
        if (statistics[i].title)
            measures[count++] =
                (Measure){statistics[i].title, statistics[i].about,
                          offsetof(Reading, score.values) + i * sizeof(double),
                          statistics[i].unit == UNIT_BITS ? SCALE_FITTED : SCALE_FROM_ZERO, &statistics[i]};
    return count;
}

/* Returns how many there are: one or none. */
static int64_t find_level(const Measure *measure, const History *run, int64_t colour, Level *level) {
    const Baseline *baseline = &measure->statistic->baseline;
    if (baseline->value)
        *level = (Level){baseline->name, baseline->value(&run->settings.model), colour};
    return baseline->value != NULL;
}

static Axis updates_of(const Histories *runs) {
    int64_t first = INT64_MAX, last = 0;
    for (const History *run = runs->items; run < runs->items + runs->count; run++) {
        if (run->train.count > 0)
            first = min64(first, run->train.items[0].update);
        if (run->valid.count > 0)
            first = min64(first, run->valid.items[0].update);
        last = max64(last, history_updates(run));
    }
    return update_axis(first, last);
}

/* Colour tells the runs apart, or the splits if there is only one run. */
static Pen train_pen(const Histories *runs, int64_t run, bool beside_valid) {
    return (Pen){run, .faint = beside_valid && runs->count > 1 && runs->items[run].valid.count > 0};
}

static Pen valid_pen(const Histories *runs, int64_t run) {
    return (Pen){runs->count > 1 ? run : 1, .dots = true};
}

static void append_legend(Text *page, const Histories *runs) {
    const int64_t grey = COLOUR_COUNT - 1;
    text_append(page, "<div class=\"legend\">\n");
    for (int64_t i = 0; runs->count > 1 && i < runs->count; i++)
        append_pen_sample(page, train_pen(runs, i, false), runs->items[i].name);
    append_pen_sample(page, runs->count > 1 ? (Pen){grey, .faint = true} : train_pen(runs, 0, true), "train");
    append_pen_sample(page, runs->count > 1 ? (Pen){grey, .dots = true} : valid_pen(runs, 0), "valid");
    text_append(page, "<span>All charts are over updates. Point at a chart for its values.</span></div>\n");
}

static void begin_card(Text *page, const char *title, const char *about) {
    text_append(page, "<section class=\"card\"><h2>");
    append_escaped(page, title);
    text_append(page, "</h2><p class=\"about\">");
    append_escaped(page, about);
    text_append(page, "</p>\n");
}

static void append_measure(Text *page, const Histories *runs, const Measure *measure) {
    Curve *curves = NEW(Curve, 2 * runs->count);
    Level *levels = NEW(Level, runs->count);
    Chart chart = {measure->field, measure->scale, updates_of(runs), curves, .levels = levels};
    for (int64_t i = 0; i < runs->count; i++) {
        const History *run = &runs->items[i];
        const char *name = runs->count > 1 ? run->name : "";
        curves[chart.curve_count++] =
            (Curve){name, "train", &run->train, train_pen(runs, i, measure->statistic)};
        if (!measure->statistic)
            continue;
        curves[chart.curve_count++] = (Curve){name, "valid", &run->valid, valid_pen(runs, i)};
        /* One line will do while the runs agree. */
        if (find_level(measure, run, i, &levels[i]) && (i == 0 || levels[i].value != levels[0].value))
            chart.level_count = i == 0 ? 1 : runs->count;
    }
    begin_card(page, measure->title, measure->about);
    append_chart(page, measure->title, &chart);
    text_append(page, "</section>\n");
    free(curves);
    free(levels);
}

static void append_corpora(Text *page, const Histories *runs, const History *run, const Measure *measure) {
    Curve curves[MAX_CORPORA];
    Level level;
    const int64_t level_count = find_level(measure, run, 0, &level);
    char *title = format_string("%s by corpus", measure->title);
    char *about = format_string("validation of %s", run->name);
    begin_card(page, title, about);
    text_append(page, "<div class=\"legend\">\n");
    for (int64_t i = 0; i < run->corpus_count; i++) {
        curves[i] = (Curve){path_name(run->corpora[i].name), "", &run->corpora[i].valid, {i, .dots = true}};
        append_pen_sample(page, curves[i].pen, curves[i].name);
    }
    text_append(page, "</div>\n");
    append_chart(page, title,
                 &(Chart){measure->field, measure->scale, updates_of(runs), curves, run->corpus_count, &level,
                          level_count});
    text_append(page, "</section>\n");
    free(title);
    free(about);
}

void append_curves(Text *page, const Histories *runs) {
    append_legend(page, runs);
    text_append(page, "<div class=\"grid\">\n");
    Measure measures[MAX_STATISTICS];
    const int count = list_measures(statistics_shown(runs), measures);
    for (int i = 0; i < count; i++)
        append_measure(page, runs, &measures[i]);
    for (int64_t i = 0; i < COUNT_OF(TRAINING_MEASURES); i++)
        append_measure(page, runs, &TRAINING_MEASURES[i]);
    for (const History *run = runs->items; run < runs->items + runs->count; run++)
        for (int i = 0; run->corpus_count > 0 && i < count; i++)
            append_corpora(page, runs, run, &measures[i]);
    text_append(page, "</div>\n");
}
