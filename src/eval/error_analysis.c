#include "src/eval/error_analysis.h"

#include "base/alloc.h"
#include "base/log.h"
#include "src/recognition/aligned_view.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int64_t count_in(const json_t *clip, const char *key) {
    return json_integer_value(json_object_get(clip, key));
}

/* Its place in a list of the worst. It comes after its equals. */
static int64_t place_among(const json_t *worst, int64_t word_errors) {
    size_t place = json_array_size(worst);
    while (place > 0 && count_in(json_array_get(worst, place - 1), "word_errors") < word_errors)
        place--;
    return (int64_t)place;
}

static json_t *describe_clip(JudgedClip clip) {
    const ErrorCounts errors = clip.texts->errors;
    json_t *alignment = aligned_words(clip.texts->reference_words, clip.texts->answer_words);
    return json_pack("{s:o, s:I, s:I, s:o, s:o, s:f, s:f}", "clip", json_text(clip.place), "word_errors",
                     (json_int_t)errors.word_errors, "words", (json_int_t)errors.words, "alignment",
                     alignment, "times", times_of_pairs(alignment, clip.answer), "start",
                     (double)clip.samples.begin / SAMPLE_RATE, "end", (double)clip.samples.end / SAMPLE_RATE);
}

void analysis_add(ErrorAnalysis *analysis, int64_t worst_wanted, JudgedClip clip) {
    const ErrorCounts errors = clip.texts->errors;
    APPEND(&analysis->all, errors);
    const int64_t place = place_among(analysis->worst, errors.word_errors);
    if (errors.word_errors == 0 || place >= worst_wanted)
        return;
    analysis->worst = analysis->worst ? analysis->worst : json_array();
    json_array_insert_new(analysis->worst, (size_t)place, describe_clip(clip));
    json_array_remove(analysis->worst, (size_t)worst_wanted); /* if there are more */
}

void analysis_end_source(ErrorAnalysis *analysis, int64_t worst_wanted) {
    RESERVE(analysis->source_ends, analysis->source_capacity, analysis->source_count + 1);
    analysis->source_ends[analysis->source_count++] = analysis->all.count;
    if (worst_wanted > 0 && !analysis->worst)
        analysis->worst = json_array();
}

static Phrase counted(int64_t count, const char *noun) {
    return phrase("%s %s%s", with_commas(count).chars, noun, plural(count));
}

json_t *interval_json(RateInterval interval) {
    return isnan(interval.low) ? json_null() : json_pack("[f, f]", interval.low, interval.high);
}

static void log_errors(ErrorCounts sum, ErrorRate rate, RateInterval interval, const char *heading) {
    log_info("%s%s %.2f%% (%s of %s %s), %s %.2f%%, on %s", heading, rate_name(rate),
             100 * error_rate(sum, rate), with_commas(errors_in(sum, rate)).chars,
             with_commas(length_in(sum, rate)).chars, rate == RATE_WER ? "words" : "characters",
             rate_name(other_rate(rate)), 100 * error_rate(sum, other_rate(rate)),
             counted(sum.clips, "clip").chars);
    const Phrase range = phrase("; 95%% interval%s %.2f%% to %.2f%%", rate == RATE_WER ? "" : " of the CER",
                                100 * interval.low, 100 * interval.high);
    log_info("  %s%s, %s, %s%s", rate == RATE_WER ? "" : "in the WER, ",
             counted(sum.substitutions, "substitution").chars, counted(sum.deletions, "deletion").chars,
             counted(sum.insertions, "insertion").chars, isnan(interval.low) ? "" : range.chars);
}

json_t *report_errors(const ErrorCounts *clips, int64_t count, ErrorRate main_rate, const char *heading) {
    ErrorCounts sum = {0};
    for (int64_t i = 0; i < count; i++)
        add_error_counts(&sum, clips[i]);
    const RateIntervals intervals = error_intervals(clips, count);
    log_errors(sum, main_rate, intervals.of[main_rate], heading);
    return json_pack("{s:f, s:f, s:I, s:I, s:I, s:I, s:o, s:I, s:I, s:I, s:I, s:o}", "wer",
                     error_rate(sum, RATE_WER), "cer", error_rate(sum, RATE_CER), "word_errors",
                     (json_int_t)sum.word_errors, "words", (json_int_t)sum.words, "character_errors",
                     (json_int_t)sum.character_errors, "characters", (json_int_t)sum.characters,
                     "cer_interval", interval_json(intervals.of[RATE_CER]), "clips", (json_int_t)sum.clips,
                     "substitutions", (json_int_t)sum.substitutions, "deletions", (json_int_t)sum.deletions,
                     "insertions", (json_int_t)sum.insertions, "wer_interval",
                     interval_json(intervals.of[RATE_WER]));
}

static json_t *report_on_sources(const ErrorAnalysis *analysis, const StringList *names,
                                 ErrorRate main_rate) {
    json_t *sources = json_object();
    for (int64_t i = 0, begin = 0; i < analysis->source_count; begin = analysis->source_ends[i++]) {
        if (analysis->source_ends[i] == begin) /* it has no transcripts */
            continue;
        json_t *name = json_text(names->items[i]);
        json_object_set_new(sources, json_string_value(name),
                            report_errors(analysis->all.items + begin, analysis->source_ends[i] - begin,
                                          main_rate, phrase("%s: ", json_string_value(name)).chars));
        json_decref(name);
    }
    return sources;
}

static void show_worst(const json_t *worst) {
    for (size_t i = 0; i < json_array_size(worst); i++) {
        const json_t *clip = json_array_get(worst, i);
        char *view = aligned_view(json_object_get(clip, "alignment"), json_object_get(clip, "times")),
             *cursor = view;
        log_info("%s: %s in %s, from %.2f to %.2f s", json_string_value(json_object_get(clip, "clip")),
                 counted(count_in(clip, "word_errors"), "error").chars,
                 counted(count_in(clip, "words"), "word").chars,
                 json_number_value(json_object_get(clip, "start")),
                 json_number_value(json_object_get(clip, "end")));
        for (const char *line; (line = next_line(&cursor));)
            log_info("%s", line);
        free(view);
    }
}

json_t *analysis_report(const ErrorAnalysis *analysis, const StringList *names, ErrorRate main_rate) {
    show_worst(analysis->worst);
    json_t *sources = names->count > 1 ? report_on_sources(analysis, names, main_rate) : NULL;
    json_t *figures = report_errors(analysis->all.items, analysis->all.count, main_rate, "");
    if (sources)
        json_object_set_new(figures, "corpora", sources);
    if (analysis->worst)
        json_object_set(figures, "worst", analysis->worst);
    return figures;
}

void analysis_free(ErrorAnalysis *analysis) {
    free(analysis->all.items);
    free(analysis->source_ends);
    json_decref(analysis->worst);
}
