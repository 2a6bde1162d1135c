#include "src/train/corpus_report.h"

#include "base/log.h"
#include "src/corpus/transcripts_summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static void report_counts(const Survey *survey, const char *topic, const char *unit, json_t *json) {
    json_t *counts = json_object_get(survey->counts, topic);
    Text line = {0};
    const char *key;
    const json_t *count;
    json_object_foreach (counts, key, count)
        text_append(&line, "%s%s%s: %s", line.length ? "; " : "", key, unit,
                    with_commas(json_integer_value(count)).chars);
    log_info("%-8s %s%s", topic, line.chars,
             survey->sampled ? " (a sample, since the manifest's lengths are trusted)" : "");
    free(line.chars);
    json_object_set(json, topic, counts);
}

static json_t *report_causes(const Corpus *corpus) {
    const ProblemTally tally = tally_files(corpus->recordings, corpus->count);
    json_t *causes = json_object();
    for (AudioProblem problem = AUDIO_OK + 1; problem < AUDIO_PROBLEM_COUNT; problem++)
        if (tally.by_problem[problem])
            json_object_set_new(causes, problem_name(problem), json_integer(tally.by_problem[problem]));
    return causes;
}

/* Bin 0 is under a second, and bin b from 2^(b−1) seconds to twice that. */
static json_t *report_durations(const Corpus *corpus) {
    enum { BINS = 64, BAR_CELLS = 40 };
    int64_t files[BINS] = {0}, samples[BINS] = {0}, most = 0;
    for (const Recordings *source = corpus->recordings; source < corpus->recordings + corpus->count; source++)
        for (int64_t i = 0; i < source->count; i++) {
            if (!is_in_use(source, i))
                continue;
            const int64_t length = source->lengths[i];
            const int bin = length < SAMPLE_RATE ? 0 : 1 + ilogb((double)length / SAMPLE_RATE);
            most = max64(most, ++files[bin]);
            samples[bin] += length;
        }
    json_t *list = json_array();
    log_info("\n%19s %12s %10s", "seconds", "files", "hours");
    for (int bin = 0; bin < BINS; bin++) {
        if (files[bin] == 0)
            continue;
        const double to = ldexp(1, bin), from = floor(to / 2),
                     hours = (double)samples[bin] / SAMPLE_RATE / 3600;
        log_info("%8.0f to %7.0f %12s %10.2f  %.*s", from, to, with_commas(files[bin]).chars, hours,
                 (int)ceil_div(BAR_CELLS * files[bin], most), "########################################");
        json_array_append_new(list, json_pack("{s:f, s:f, s:I, s:f}", "from_seconds", from, "to_seconds", to,
                                              "files", (json_int_t)files[bin], "hours", hours));
    }
    return list;
}

static json_t *report_buckets(const Buckets *buckets, const DataSettings *data) {
    json_t *list = json_array();
    log_info("\n%19s %12s %14s %8s", "bucket, seconds", "clips", "a micro-batch", "filled");
    for (const Bucket *bucket = buckets->items; bucket < buckets->items + buckets->count; bucket++) {
        const double seconds = (double)bucket->samples / SAMPLE_RATE;
        log_info("%19.2f %12s %14" PRId64 " %7.0f%%", seconds, with_commas(bucket->count).chars,
                 bucket->batch_rows, 100 * seconds * (double)bucket->batch_rows / data->batch_seconds);
        json_array_append_new(list, json_pack("{s:f, s:I, s:I}", "seconds", seconds, "clips",
                                              (json_int_t)bucket->count, "clips_per_batch",
                                              (json_int_t)bucket->batch_rows));
    }
    return list;
}

static json_t *mixture_json(const Dataset *dataset) {
    json_t *list = json_array();
    for (int64_t i = 0; i < dataset->train.count; i++)
        json_array_append_new(
            list, json_pack("{s:o, s:f, s:f, s:f}", "name", json_text(dataset->train.names.items[i]),
                            "hours_kept", dataset->buckets.kept[i] / SAMPLE_RATE / 3600, "share",
                            drawn_share(dataset, i), "repeats", dataset->buckets.repeats[i]));
    return list;
}

/* Adds to the list how each of the corpus's manifests was understood. */
static void report_columns(const Corpus *corpus, json_t *list) {
    for (int64_t i = 0; i < corpus->count; i++) {
        const Listing *listing = &corpus->recordings[i].listing;
        if (!listing->form)
            continue;
        log_info("read     %s as %s", corpus->paths.items[i], listing->form);
        json_t *columns = json_object(), *meaning;
        const char *name;
        json_object_foreach (listing->columns, name, meaning) {
            log_info("         %-16s %s", name, json_string_value(meaning));
            json_t *key = json_text(name);
            json_object_set(columns, json_string_value(key), meaning);
            json_decref(key);
        }
        json_array_append_new(list, json_pack("{s:o, s:s, s:o}", "source", json_text(corpus->paths.items[i]),
                                              "form", listing->form, "columns", columns));
    }
}

void report_corpus(const Dataset *dataset, const DataSettings *data, json_t *json) {
    const Survey *survey = &dataset->train.survey;
    json_t *manifests = json_array();
    report_columns(&dataset->train, manifests);
    report_columns(&dataset->valid, manifests);
    json_object_set_new(json, "manifests", manifests);
    report_counts(survey, "formats", "", json);
    report_counts(survey, "rates", " Hz", json);
    report_counts(survey, "channels", "", json);
    json_object_set_new(json, "lengths_trusted", json_boolean(survey->sampled));
    json_object_set_new(json, "headers_read", json_integer(survey->opened));
    json_object_set_new(json, "skipped", report_causes(&dataset->train));
    json_object_set_new(json, "hours_too_short",
                        json_real(seconds_with_problem(&dataset->train, AUDIO_TOO_SHORT) / 3600));
    json_object_set_new(json, "sync_buckets", json_boolean(dataset->sampler.sync_buckets));
    json_object_set_new(json, "corpora", mixture_json(dataset));
    json_object_set_new(json, "durations", report_durations(&dataset->train));
    json_object_set_new(json, "buckets", report_buckets(&dataset->buckets, data));
    if (has_whole_clips(dataset))
        json_object_set_new(json, "padded_share", json_real(epoch_figures(dataset).padded_share));
    if (dataset->vocabulary.tokens.count > 0)
        report_alphabet(dataset, json);
}
