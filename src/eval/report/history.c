#include "src/eval/report/history.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/log.h"
#include "src/store/run_folder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Training's statistics are floats, so anything larger is as good as infinite. */
#define BEYOND_FLOATS 1e39

static double number_at(const json_t *object, const char *key) {
    const double value = json_number_or_nan(json_object_get(object, key));
    return fabs(value) < BEYOND_FLOATS ? value : NAN;
}

static Reading reading_from(const History *history, const json_t *line, int64_t update) {
    Reading reading = {update,
                       {statistics_of(&history->settings.model)},
                       number_at(line, "lr"),
                       number_at(line, "grad_norm"),
                       number_at(line, "audio_seconds_per_second")};
    for (int i = 0; reading.score.statistics[i].name; i++)
        reading.score.values[i] = number_at(line, reading.score.statistics[i].name);
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        reading.seconds[phase] = number_at(json_object_get(line, "seconds"), PHASE_NAMES[phase]);
    return reading;
}

/* Updates that were made again count as they were the last time. */
static void add_reading(Readings *readings, Reading reading) {
    while (readings->count > 0 && readings->items[readings->count - 1].update >= reading.update)
        readings->count--;
    APPEND(readings, reading);
}

static void add_corpora(History *history, json_t *corpora, int64_t update) {
    const char *name;
    const json_t *score;
    json_object_foreach (corpora, name, score) {
        int64_t i = 0;
        while (i < history->corpus_count && strcmp(history->corpora[i].name, name) != 0)
            i++;
        if (i == MAX_CORPORA)
            continue;
        if (i == history->corpus_count)
            history->corpora[history->corpus_count++].name = copy_string(name);
        add_reading(&history->corpora[i].valid, reading_from(history, score, update));
    }
}

static bool has_null(json_t *line) {
    const char *key;
    const json_t *value;
    json_object_foreach (line, key, value)
        if (json_is_null(value))
            return true;
    return false;
}

static bool add_line(History *history, json_t *line) {
    const char *split = json_string_value(json_object_get(line, "split"));
    const json_t *number = json_object_get(line, "update");
    const int64_t update = json_integer_value(number);
    if (!split || !json_is_integer(number) || update < 0 || update > INT64_C(1) << 53)
        return false;
    if (strcmp(split, "train") == 0) {
        add_reading(&history->train, reading_from(history, line, update));
        history->skipped_updates = json_integer_value(json_object_get(line, "skipped_updates"));
    } else if (strcmp(split, "valid") == 0) {
        add_reading(&history->valid, reading_from(history, line, update));
        history->is_unclean = json_is_false(json_object_get(line, "clean"));
        add_corpora(history, json_object_get(line, "corpora"), update);
    } else {
        return false;
    }
    history->lines_with_nulls += has_null(line);
    return true;
}

/* A torn last line is no damage: the job may be writing it now. */
static bool read_metrics(History *history, const char *path, Error *error) {
    FILE *stream = fopen(path, "re");
    if (!stream)
        return errno == ENOENT || FAIL(error, "cannot read %s: %s", path, strerror(errno));
    char *text = NULL;
    size_t capacity = 0;
    int64_t first_damaged = 0;
    for (int64_t number = 1, length; (length = getline(&text, &capacity, stream)) > 0; number++) {
        json_t *line = json_loadb(text, (size_t)length, 0, NULL);
        const bool whole = text[length - 1] == '\n', blank = !text[strspn(text, " \r\n")] && *text;
        if (!add_line(history, line) && whole && !blank && history->damaged_lines++ == 0)
            first_damaged = number;
        json_decref(line);
        if (!whole)
            break;
    }
    const int cause = ferror(stream) ? errno : 0;
    free(text);
    fclose(stream);
    if (cause)
        return FAIL(error, "cannot read %s: %s", path, strerror(cause));
    if (first_damaged && history->train.count + history->valid.count == 0)
        return FAIL(error, "%s:%" PRId64 ": expected a JSON object with \"split\" and \"update\"", path,
                    first_damaged);
    if (first_damaged)
        log_warning("%s: left out %" PRId64 " damaged line%s, starting with line %" PRId64, path,
                    history->damaged_lines, plural(history->damaged_lines), first_damaged);
    return true;
}

bool history_read(History *history, const char *dir, Error *error) {
    if (!is_folder(dir))
        return FAIL(error, "%s is not a run folder: %s", dir,
                    is_regular_file(dir) ? "it is a file" : "there is no such folder");
    if (!folder_has(dir, CONFIG_FILE) && !folder_has(dir, OWN_CONFIG_FILE))
        return FAIL(error, "%s is not a run folder: it has no config.ini", dir);
    RunFolder folder = run_folder_at(dir);
    history->finished = is_regular_file(folder.finished);
    history->running = !history->finished && run_folder_is_in_use(&folder);
    history->best = best_checkpoint(folder.checkpoints);
    const bool ok = settings_load(&history->settings, folder.config, NULL, 0, error) &&
                    read_metrics(history, folder.metrics, error);
    run_folder_close(&folder);
    return ok;
}

void history_free(History *history) {
    free(history->name);
    free(history->train.items);
    free(history->valid.items);
    for (int64_t i = 0; i < history->corpus_count; i++) {
        free(history->corpora[i].name);
        free(history->corpora[i].valid.items);
    }
}

int64_t history_updates(const History *history) {
    const Reading *train = last_reading(&history->train), *valid = last_reading(&history->valid);
    return max64(train ? train->update : 0, valid ? valid->update : 0);
}

/* fmax() takes NaN for 0 here. */
static double add_seconds(const Reading *reading, double seconds[PHASE_COUNT]) {
    double total = 0;
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        seconds[phase] += fmax(reading->seconds[phase], 0);
        total += fmax(reading->seconds[phase], 0);
    }
    return total;
}

double history_seconds(const History *history, double seconds[PHASE_COUNT]) {
    memset(seconds, 0, PHASE_COUNT * sizeof *seconds);
    double total = 0;
    for (int64_t i = 0; i < history->train.count; i++)
        total += add_seconds(&history->train.items[i], seconds);
    return total;
}

double history_throughput(const History *history) {
    double audio = 0, total = 0, phases[PHASE_COUNT] = {0};
    for (int64_t i = 0; i < history->train.count; i++) {
        const Reading *reading = &history->train.items[i];
        if (isnan(reading->audio_seconds_per_second))
            continue;
        const double seconds = add_seconds(reading, phases);
        audio += seconds * reading->audio_seconds_per_second;
        total += seconds;
    }
    return total > 0 ? audio / total : NAN;
}
