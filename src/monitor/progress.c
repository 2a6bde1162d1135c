#include "src/monitor/progress.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "dist/world.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { BAR_CELLS = 30, REDRAWS_A_SECOND = 10, TRANSCRIPT_CHARACTERS = 90 };

/* After the thaw, each update also has a backward pass, with twice the arithmetic of the forward one. */
double seconds_left(const ProgressLog *log, int64_t update, double now) {
    const int64_t thawed = log->start_update < log->thaw ? max64(log->last_update - log->thaw, 0) : 0;
    return ((now - log->start_time) * (double)(log->last_update - update) +
            2 * log->forward_seconds * (double)thawed) /
           (double)max64(update - log->start_update, 1);
}

static Label time_left(const ProgressLog *log, int64_t update) {
    return as_duration(seconds_left(log, update, clock_seconds()));
}

/* In a log file, the first line of progress may be hours away. */
static void keep_time(ProgressLog *log, int64_t update, const UpdateFigures *figures) {
    enum { LONG_SILENCE_SECONDS = 60 };
    if (update == log->thaw + 1 && log->start_update < log->thaw) {
        log->start_time = clock_seconds() - figures->seconds;
        log->start_update = log->thaw;
    }
    log->forward_seconds += figures->phase_seconds[PHASE_FORWARD];
    if (!log->has_told_time_left && clock_seconds() - log->start_time > LONG_SILENCE_SECONDS) {
        log_info("time     about %s left, at the pace so far", time_left(log, update).chars);
        log->has_told_time_left = true;
    }
}

static void draw_bar(const ProgressLog *log, int64_t update) {
    const Score score = score_from_totals(log->statistics, log->interval.totals);
    Text figures = {0}, line = {0};
    text_append(&figures, "%" PRId64 "/%" PRId64, update, log->max_update);
    for (int i = 0; score.statistics[i].name; i++)
        if (score.statistics[i].in_bar)
            text_append(&figures, score.statistics[i].in_bar, shown_value(&score, i));
    text_append(&figures, " | %.0f audio s/s | %s left", log->interval.audio_seconds / log->interval.seconds,
                time_left(log, update).chars);
    const int64_t cells = min64(log_live_width() - figures.length - (int64_t)strlen("[] "), BAR_CELLS);
    for (int64_t cell = 0; cell < cells; cell++)
        text_append(&line, "%s%c%s", cell == 0 ? "[" : "",
                    cell * log->max_update < update * cells ? '#' : '.', cell == cells - 1 ? "] " : "");
    text_append(&line, "%s", figures.chars);
    log_live_line(line.chars);
    free(figures.chars);
    free(line.chars);
}

void progress_add(ProgressLog *log, Progress progress, const UpdateFigures *figures) {
    Interval *interval = &log->interval;
    keep_time(log, progress.update, figures);
    log->is_shown = false;
    interval->updates++;
    for (int i = 0; i < TOTAL_COUNT; i++)
        interval->totals[i] += figures->totals[i];
    for (int i = 0; i < PHASE_COUNT; i++)
        interval->phase_seconds[i] += figures->phase_seconds[i];
    interval->seconds += figures->seconds;
    interval->audio_seconds += figures->audio_seconds;
    interval->gradient_norms += gradient_norm(figures->totals);
    interval->learning_rate = figures->learning_rate;
    interval->skipped_updates = progress.position.attempt - progress.update;
    if (clock_seconds() - log->bar_time > 1.0 / REDRAWS_A_SECOND && log_live_width() > 0) {
        log->bar_time = clock_seconds();
        draw_bar(log, progress.update);
    }
}

static void print_score(const ProgressLog *log, Occasion occasion, int64_t update, const Score *score,
                        const char *rest) {
    const int digits = (int)log10((double)log->max_update) + 1;
    Text line = {0};
    text_append(&line, "%s %*" PRId64 "/%" PRId64, split_name(occasion), digits, update, log->max_update);
    for (int i = 0; score->statistics[i].name; i++)
        if (score->statistics[i].in_line && score->statistics[i].since <= occasion)
            text_append(&line, score->statistics[i].in_line, shown_value(score, i));
    log_info("%s%s", line.chars, rest);
    free(line.chars);
}

static void show_interval(const ProgressLog *log, int64_t update) {
    static const char *const SHORT_NAMES[PHASE_COUNT] = {"data", "fwd", "bwd", "reduce", "wait", "opt"};
    const Interval *interval = &log->interval;
    const double speed = interval->audio_seconds / interval->seconds;
    json_t *seconds = json_object();
    Text rest = {0};
    text_append(&rest, " | %.1f audio s/s | %s left | %% time:", speed, time_left(log, update).chars);
    for (int i = 0; i < PHASE_COUNT; i++) {
        text_append(&rest, " %s %.0f", SHORT_NAMES[i], 100 * interval->phase_seconds[i] / interval->seconds);
        json_object_set_new(seconds, PHASE_NAMES[i], json_number_or_null(interval->phase_seconds[i]));
    }
    const Score score = score_from_totals(log->statistics, interval->totals);
    print_score(log, IN_TRAINING, update, &score, rest.chars);
    free(rest.chars);
    json_t *line = metrics_line(&score, IN_TRAINING, update);
    json_object_set_new(line, "lr", json_number_or_null(interval->learning_rate));
    json_object_set_new(line, "grad_norm",
                        json_number_or_null(interval->gradient_norms / (double)interval->updates));
    json_object_set_new(line, "audio_seconds_per_second", json_number_or_null(speed));
    json_object_set_new(line, "skipped_updates", json_integer(interval->skipped_updates));
    json_object_set_new(line, "seconds", seconds);
    json_object_set_new(line, "time",
                        json_integer(time(NULL))); /* not on valid lines, which repeat exactly */
    metrics_append(log->metrics, line);
}

void progress_line(ProgressLog *log, int64_t update) {
    if (log->interval.updates > 0 && !log->is_shown && is_leader())
        show_interval(log, update);
    log->has_told_time_left = true;
    log->is_shown = true;
}

void progress_end_interval(ProgressLog *log, int64_t update) {
    progress_line(log, update);
    log->interval = (Interval){0};
}

void progress_validation(ProgressLog *log, int64_t update, const Score *score, const StringList *corpora,
                         const Score *by_corpus) {
    if (!is_leader())
        return;
    const char *mark = log->is_unclean ? " | not clean" : "";
    print_score(log, IN_VALIDATION, update, score, mark);
    json_t *line = metrics_line(score, IN_VALIDATION, update);
    if (log->is_unclean)
        json_object_set_new(line, "clean", json_false());
    add_corpora_json(line, corpora, by_corpus, IN_VALIDATION);
    for (int64_t i = 0; corpora->count > 1 && i < corpora->count; i++) {
        char *rest = format_string(" | %s%s", corpora->items[i], mark);
        print_score(log, IN_VALIDATION, update, &by_corpus[i], rest);
        free(rest);
    }
    metrics_append(log->metrics, line);
}

/* A long text is cut after a whole character. */
static void print_transcript(const char *label, const char *text) {
    size_t length = 0;
    for (int shown = 0; text[length] && shown < TRANSCRIPT_CHARACTERS; shown++)
        length += (size_t)character_size(text + length);
    log_info("  %-6s \"%.*s%s\"", label, (int)length, text, text[length] ? "..." : "");
}

void progress_transcripts(const StringList *references, const StringList *answers) {
    for (int64_t i = 0; i < references->count; i++) {
        print_transcript("said", references->items[i]);
        print_transcript("heard", answers->items[i]);
    }
}
