#include "src/eval/report/tables.h"

#include "base/alloc.h"
#include "base/files.h"
#include "src/corpus/resumed_data.h"
#include "src/eval/report/html.h"
#include "src/settings/definitions.h"

#include <stdlib.h>
#include <string.h>

static void append_run_heading(Text *page, const Histories *runs, int64_t run) {
    text_append(page, "<th>");
    if (runs->count > 1)
        append_swatch(page, run);
    append_escaped(page, runs->items[run].name);
    text_append(page, "</th>");
}

static void append_cell(Text *page, int digits, double value, const char *unit) {
    const double longest_in_full = 1e4;
    if (fabs(value) < longest_in_full)
        text_append(page, "<td>%.*f%s</td>", digits, value, unit);
    else
        text_append(page, "<td>%s</td>", as_figure(value).chars);
}

/* ---- Summary ---- */

static bool has_chance_column(const Statistic *statistic) {
    return statistic->title && statistic->decides_best && statistic->baseline.chance_key;
}

static void append_summary_cells(Text *page, const History *run) {
    text_append(page, "<td>%s</td><td>%s of %s</td>",
                run->finished  ? "finished"
                : run->running ? "running"
                               : "stopped",
                with_commas(history_updates(run)).chars,
                with_commas(run->settings.optimizer.max_update).chars);
    const Reading *valid = last_reading(&run->valid), *scored = valid ? valid : last_reading(&run->train);
    if (scored)
        text_append(page, "<td>%s at %s</td>", valid ? "valid" : "train", with_commas(scored->update).chars);
    else
        text_append(page, "<td>none yet</td>");
    const Statistic *statistics = statistics_of(&run->settings.model);
    for (int i = 0; statistics[i].name; i++) {
        if (statistics[i].title)
            append_cell(page, statistics[i].digits, scored ? shown_value(&scored->score, i) : NAN,
                        statistics[i].unit == UNIT_PERCENT ? "%" : "");
        if (has_chance_column(&statistics[i]))
            append_cell(page, statistics[i].digits, statistics[i].baseline.value(&run->settings.model), "");
    }
    append_cell(page, 1, history_throughput(run), "");
}

static void begin_note(Text *page, const History *run) {
    text_append(page, "<p class=\"note\"><b>");
    append_escaped(page, run->name);
    text_append(page, ":</b> ");
}

static void append_count_note(Text *page, const History *run, const char *what, int64_t count) {
    if (count <= 0)
        return;
    begin_note(page, run);
    text_append(page, "%s: %s.</p>\n", what, with_commas(count).chars);
}

static void append_notes(Text *page, const History *run) {
    const Reading *valid = last_reading(&run->valid);
    const Reading *latest =
        valid && valid->update == history_updates(run) ? valid : last_reading(&run->train);
    const Scoring *scoring = scoring_of(&run->settings.model);
    if (latest && is_collapsed(&latest->score, &run->settings.model)) {
        begin_note(page, run);
        text_append(page, scoring->collapse_note, with_commas(latest->update).chars);
        text_append(page, "</p>\n");
    }
    if (run->best.update != NO_CHECKPOINT) {
        begin_note(page, run);
        text_append(page, "the best checkpoint is that of update %s, with %s.</p>\n",
                    with_commas(run->best.update).chars, describe_deciding(&run->best.score).chars);
    }
    if (run->is_unclean) {
        begin_note(page, run);
        text_append(page, "its validation is not clean: it " TRAINED_ON_VALIDATION
                          ", so its scores may be too good.</p>\n");
    }
    append_count_note(page, run, "updates skipped for a gradient that was not finite", run->skipped_updates);
    append_count_note(page, run, "lines of metrics with a value that is not finite", run->lines_with_nulls);
    append_count_note(page, run, "damaged lines of metrics left out", run->damaged_lines);
}

void append_summary(Text *page, const Histories *runs) {
    text_append(page, "<section class=\"card\"><table>\n<thead><tr><th>Run</th><th>State</th><th>Updates</th>"
                      "<th>Latest score</th>");
    for (const Statistic *statistic = statistics_shown(runs); statistic->name; statistic++)
        if (statistic->title)
            text_append(page, "<th>%s</th>%s", statistic->title,
                        has_chance_column(statistic) ? "<th>Chance</th>" : "");
    text_append(page, "<th>Audio s/s</th></tr></thead>\n<tbody>\n");
    for (int64_t i = 0; i < runs->count; i++) {
        text_append(page, "<tr>");
        append_run_heading(page, runs, i);
        append_summary_cells(page, &runs->items[i]);
        text_append(page, "</tr>\n");
    }
    text_append(page, "</tbody></table>\n");
    for (int64_t i = 0; i < runs->count; i++)
        append_notes(page, &runs->items[i]);
    text_append(page, "</section>\n");
}

/* ---- Time ---- */

/* Work in cool colours, and waiting in warm ones. */
static const struct {
    const char *name;
    int colour;
} PHASES[PHASE_COUNT] = {
    [PHASE_DATA_WAIT] = {"data wait", 1}, [PHASE_FORWARD] = {"forward", 5},
    [PHASE_BACKWARD] = {"backward", 0},   [PHASE_ALL_REDUCE] = {"all-reduce", 4},
    [PHASE_RANK_WAIT] = {"rank wait", 6}, [PHASE_OPTIMIZER] = {"optimizer", 2},
};

static void append_time_cells(Text *page, const History *run) {
    double seconds[PHASE_COUNT], start = 0;
    const double total = history_seconds(run, seconds);
    text_append(page, "<td class=\"bar\"><svg aria-hidden=\"true\">");
    for (int phase = 0; total > 0 && phase < PHASE_COUNT; start += seconds[phase++])
        text_append(page, "<rect class=\"c%d\" x=\"%.2f%%\" width=\"%.2f%%\" height=\"100%%\"/>",
                    PHASES[phase].colour, 100 * start / total, 100 * seconds[phase] / total);
    text_append(page, "</svg></td>");
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        append_cell(page, 1, total > 0 ? 100 * seconds[phase] / total : NAN, "%");
    text_append(page, "<td>%s</td>", as_duration(total).chars);
}

void append_time_shares(Text *page, const Histories *runs) {
    text_append(page, "<section class=\"card\"><h2>Where the time went</h2>"
                      "<p class=\"about\">mean over the ranks, without validating and saving</p>\n"
                      "<table>\n<thead><tr><th>Run</th><th></th>");
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        text_append(page, "<th>");
        append_swatch(page, PHASES[phase].colour);
        text_append(page, "%s</th>", PHASES[phase].name);
    }
    text_append(page, "<th>total</th></tr></thead>\n<tbody>\n");
    for (int64_t i = 0; i < runs->count; i++) {
        text_append(page, "<tr>");
        append_run_heading(page, runs, i);
        append_time_cells(page, &runs->items[i]);
        text_append(page, "</tr>\n");
    }
    text_append(page, "</tbody></table></section>\n");
}

/* ---- Settings ---- */

/* A value for each run, and then the default's if there is only one run. */
static StringList values_of(const Setting *setting, const Histories *runs, const Settings *defaults) {
    StringList values = {0};
    for (int64_t i = 0; i < runs->count; i++)
        string_list_take(&values, format_value(setting, &runs->items[i].settings));
    if (runs->count == 1)
        string_list_take(&values, format_value(setting, defaults));
    return values;
}

static bool is_a_difference(const Setting *setting, const StringList *values) {
    for (int64_t i = 1; i < values->count; i++)
        if (strcmp(values->items[i], values->items[0]) != 0)
            return strcmp(setting->name, "run.dir") != 0;
    return false;
}

/* The page is made to be sent on, so it has no more of a path than its last name. */
static void append_value(Text *page, const Setting *setting, const char *value) {
    if (!*value || (setting->kind != VALUE_PATH && setting->kind != VALUE_SOURCES)) {
        append_escaped(page, *value ? value : "–");
        return;
    }
    for (const char *path = value, *next; path; path = next ? next + strlen(", ") : NULL) {
        next = setting->kind == VALUE_SOURCES ? strstr(path, ", /") : NULL;
        text_append(page, "%s…/", path == value ? "" : ", ");
        append_escaped(
            page, path_name(phrase("%.*s", (int)(next ? (size_t)(next - path) : strlen(path)), path).chars));
    }
}

static void append_settings_table(Text *page, const Histories *runs, bool all) {
    Settings *defaults = NEW(Settings, 1);
    settings_default(defaults);
    Text rows = {0};
    for (const Setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++) {
        StringList values = values_of(setting, runs, defaults);
        if (all || is_a_difference(setting, &values)) {
            text_append(&rows, "<tr><th title=\"");
            append_escaped(&rows, setting->meaning);
            text_append(&rows, "\">%s</th>", setting->name);
            for (int64_t i = 0; i < values.count; i++) {
                text_append(&rows, "<td>");
                append_value(&rows, setting, values.items[i]);
                text_append(&rows, "</td>");
            }
            text_append(&rows, "</tr>\n");
        }
        string_list_free(&values);
    }
    if (rows.chars) {
        text_append(page, "<table class=\"settings\">\n<thead><tr><th>Setting</th>");
        for (int64_t i = 0; i < runs->count; i++)
            append_run_heading(page, runs, i);
        text_append(page, "%s</tr></thead>\n<tbody>\n%s</tbody></table>\n",
                    runs->count == 1 ? "<th>default</th>" : "", rows.chars);
    } else {
        text_append(page, "<p class=\"about\">none</p>\n");
    }
    free(rows.chars);
    free(defaults);
}

void append_settings(Text *page, const Histories *runs) {
    text_append(page, "<section class=\"card\"><h2>Settings that differ%s</h2>\n",
                runs->count == 1 ? " from the defaults" : "");
    append_settings_table(page, runs, false);
    text_append(page, "</section>\n<details class=\"card\"><summary>All settings</summary>\n");
    append_settings_table(page, runs, true);
    text_append(page, "</details>\n");
}
