#include "src/eval/report/report.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/log.h"
#include "src/eval/report/curves.h"
#include "src/eval/report/html.h"
#include "src/eval/report/tables.h"
#include "src/outputs/outputs.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Folders' own names, with their places in the command if two would be the same. */
static void name_runs(const Histories *runs, char *const *dirs) {
    StringList paths = {0};
    for (int64_t i = 0; i < runs->count; i++)
        string_list_take(&paths, path_absolute(dirs[i]));
    for (int64_t i = 0; i < runs->count; i++) {
        const char *name = path_name(paths.items[i]);
        bool is_shared = false;
        for (int64_t j = 0; j < runs->count; j++)
            is_shared |= j != i && strcmp(name, path_name(paths.items[j])) == 0;
        runs->items[i].name = is_shared ? format_string("%s (%" PRId64 ")", name, i + 1) : copy_string(name);
    }
    string_list_free(&paths);
}

/* The caller frees it. */
static char *title_of(const Histories *runs) {
    if (runs->count > 2)
        return format_string("%" PRId64 " runs", runs->count);
    return runs->count == 2 ? format_string("%s and %s", runs->items[0].name, runs->items[1].name)
                            : copy_string(runs->items[0].name);
}

static void append_runs(Text *page, const Histories *runs) {
    char *title = title_of(runs);
    append_heading(page, title, objective_of(&runs->items[0].settings.model)->title);
    append_summary(page, runs);
    append_curves(page, runs);
    append_time_shares(page, runs);
    append_settings(page, runs);
    free(title);
}

/* Only runs of one objective can share charts, so each objective has its own part of the page. */
static char *page_for(const Histories *runs) {
    Text page = {0};
    char *title = title_of(runs);
    begin_page(&page, title);
    Histories alike = {NEW(History, runs->count)};
    for (const History *first = runs->items; first < runs->items + runs->count; first++) {
        alike.count = 0;
        for (const History *run = runs->items; run < runs->items + runs->count; run++)
            if (statistics_of(&run->settings.model) == statistics_of(&first->settings.model))
                alike.items[alike.count++] = *run;
        if (alike.items[0].name == first->name)
            append_runs(&page, &alike);
    }
    end_page(&page);
    free(alike.items);
    free(title);
    return page.chars;
}

/* A slip must not cost a run one of its files, even with --overwrite. */
static bool check_destination(const Outputs *outputs, Error *error) {
    const char *out = outputs->path, *suffix = strrchr(path_name(out), '.');
    if (!*path_name(out) || is_folder(out))
        return FAIL(error, "--out must name a file, and \"%s\" does not", out);
    struct stat status;
    if ((suffix && strncasecmp(suffix, ".htm", 4) == 0) || lstat(out, &status) != 0 ||
        receipt_for(outputs, out) || (S_ISREG(status.st_mode) && status.st_size == 0))
        return prepare_output_file(outputs, error);
    return FAIL(error, "--out: %s exists and is not an .html file, so it is not replaced", out);
}

static bool save_page(const Histories *runs, Outputs *outputs, Error *error) {
    const char *out = outputs->path;
    char *page = page_for(runs);
    const bool ok = write_output_text(outputs, out, page, error);
    if (ok)
        log_info("wrote %s", out);
    free(page);
    return ok;
}

ExitStatus write_report(char *const *runs, int run_count, const char *out, bool overwrite, Error *error) {
    Outputs outputs = output_file(out, overwrite);
    const Histories histories = {NEW(History, run_count), run_count};
    name_runs(&histories, runs);
    bool ok = true;
    for (int i = 0; ok && i < run_count; i++)
        ok = history_read(&histories.items[i], runs[i], error);
    const ExitStatus status = !ok || !check_destination(&outputs, error) ? STATUS_BAD_INPUT
                              : save_page(&histories, &outputs, error)   ? STATUS_OK
                                                                         : STATUS_FAILED;
    for (int i = 0; i < run_count; i++)
        history_free(&histories.items[i]);
    free(histories.items);
    outputs_free(&outputs);
    return status;
}
