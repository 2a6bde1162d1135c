#include "src/eval/compare.h"

#include "base/alloc.h"
#include "base/log.h"
#include "data/sources/folder.h"
#include "dist/world.h"
#include "src/corpus/references.h"
#include "src/corpus/token_kind.h"
#include "src/eval/error_analysis.h"
#include "src/eval/pairing.h"
#include "src/eval/recogniser.h"
#include "src/recognition/bootstrap.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    Recordings *sources;
    int64_t source_count;
    Vocabulary spelling;
    Comparison comparison;
} References;

static bool open_references(References *references, const Request *request, Error *error) {
    if (!vocabulary_of_options(request, &references->spelling, error))
        return false;
    const LabelRequest labels = transcripts_for(&references->spelling, LABELS_TRANSCRIPTS, request);
    StringList paths;
    bool ok = world_agree(sources_to_score(request->data, labels, &paths, error), error);
    references->sources = NEW(Recordings, paths.count);
    for (int64_t i = 0; ok && i < paths.count; i++)
        ok = list_recordings(paths.items[i], labels, request->settings.data.channel,
                             &references->sources[references->source_count++], error);
    string_list_free(&paths);
    notice_phones(&references->spelling, references->sources, references->source_count);
    const ScriptSurvey survey = survey_sources(references->sources, references->source_count);
    references->comparison = comparison_of(&references->spelling, &survey);
    return ok;
}

static void close_references(References *references) {
    comparison_free(&references->comparison);
    for (int64_t i = 0; i < references->source_count; i++)
        recordings_free(&references->sources[i]);
    free(references->sources);
}

/* For each recording that has a transcript. Returns how many of them have no answer. */
static int64_t count_all(const References *references, const char *const *answers, const char *name,
                         ErrorsByClip *errors) {
    struct {
        TextPair *items;
        int64_t count, capacity;
    } pairs = {0};
    int64_t missing = 0;
    Phrase first_missing;
    for (const Recordings *source = references->sources;
         source < references->sources + references->source_count; source++)
        for (int64_t i = 0; i < source->count; i++, answers++) {
            if (!written_transcript(source, i))
                continue;
            APPEND(&pairs, (TextPair){written_transcript(source, i), *answers ? *answers : ""});
            if (!*answers && missing++ == 0)
                first_missing = recording_place(source, i);
        }
    *errors = (ErrorsByClip){NEW(ErrorCounts, pairs.count), pairs.count};
#pragma omp parallel for schedule(dynamic)
    for (int64_t i = 0; i < pairs.count; i++)
        errors->items[i] =
            errors_between(&references->comparison, pairs.items[i].reference, pairs.items[i].answer);
    free(pairs.items);
    if (missing > 0)
        log_warning("%s has no answer for %s recording%s, such as %s; their words count as deleted", name,
                    with_commas(missing).chars, plural(missing), first_missing.chars);
    return missing;
}

/* A table may have the references under the usual name, and the answers under one that is not known here. */
static bool check_not_references(const References *references, const Answers *answers,
                                 const char *const *texts, const char *path, Error *error) {
    if (!answers->unused_columns)
        return true;
    for (const Recordings *source = references->sources;
         source < references->sources + references->source_count; source++)
        for (int64_t i = 0; i < source->count; i++, texts++)
            if (*texts && written_transcript(source, i) && strcmp(*texts, written_transcript(source, i)) != 0)
                return true;
    return FAIL(error,
                "%s: its column of text has just the references. Name the column of the answers with "
                "--answer-column; it also has %s",
                path, answers->unused_columns);
}

/* Adds each of the system's figures to a list of that name. */
static bool score_system(const Request *request, const References *references, const char *path,
                         ErrorsByClip *errors, json_t *lists, Error *error) {
    Answers answers = {0};
    const char **texts =
        read_answers(path, request->answer_column, &answers, error)
            ? pair_answers(references->sources, references->source_count, &answers, path, error)
            : NULL;
    const bool ok = texts && check_not_references(references, &answers, texts, path, error);
    if (ok) {
        const int64_t missing = count_all(references, texts, path, errors);
        json_t *figures = json_pack("{s:o, s:I}", "answers", json_text(path), "missing", (json_int_t)missing),
               *value;
        json_object_update_new(figures,
                               report_errors(errors->items, errors->count, references->comparison.main_rate,
                                             phrase("%s: ", path).chars));
        const char *key;
        json_object_foreach (figures, key, value) {
            if (!json_object_get(lists, key))
                json_object_set_new(lists, key, json_array());
            json_array_append(json_object_get(lists, key), value);
        }
        json_decref(figures);
    }
    free(texts);
    answers_free(&answers);
    return ok;
}

static void log_difference(const Request *request, ErrorRate rate, double difference, RateInterval interval) {
    log_info("difference in %s, the second less the first: %+.2f points%s", rate_name(rate), 100 * difference,
             isnan(interval.low)
                 ? ""
                 : phrase("; 95%% interval %+.2f to %+.2f", 100 * interval.low, 100 * interval.high).chars);
    if (interval.high < 0 || interval.low > 0)
        log_info("  %s is better", request->paths[interval.high < 0]);
    else
        log_info("  these clips do not show that either is better");
}

/* The second system's errors become its differences from the first. */
static void report_difference(const Request *request, ErrorsByClip systems[2], ErrorRate main_rate,
                              json_t *figures) {
    static const char *const KEYS[RATE_KINDS] = {"difference", "cer_difference"};
    ErrorCounts sum = {0}, *differences = systems[1].items;
    for (int64_t i = 0; i < systems->count; i++) {
        differences[i].word_errors -= systems[0].items[i].word_errors;
        differences[i].character_errors -= systems[0].items[i].character_errors;
        add_error_counts(&sum, differences[i]);
    }
    const RateIntervals intervals = error_intervals(differences, systems->count);
    log_difference(request, main_rate, error_rate(sum, main_rate), intervals.of[main_rate]);
    for (ErrorRate rate = 0; rate < RATE_KINDS; rate++) {
        json_object_set_new(figures, KEYS[rate], json_real(error_rate(sum, rate)));
        json_object_set_new(figures, phrase("%s_interval", KEYS[rate]).chars,
                            interval_json(intervals.of[rate]));
    }
}

bool compare_answers(const Request *request, Error *error) {
    References references = {0};
    ErrorsByClip systems[2] = {{0}};
    json_t *figures = json_object();
    bool ok = open_references(&references, request, error);
    for (int i = 0; ok && i < request->path_count; i++)
        ok = score_system(request, &references, request->paths[i], &systems[i], figures, error);
    if (ok && request->path_count == 2)
        report_difference(request, systems, references.comparison.main_rate, figures);
    if (ok && request->json && is_leader())
        json_print_line(json_incref(figures));
    json_decref(figures);
    free(systems[0].items);
    free(systems[1].items);
    close_references(&references);
    return ok;
}
