#include "src/eval/results.h"

#include "base/escapes.h"
#include "base/log.h"
#include "dist/world.h"
#include "src/corpus/references.h"
#include "src/eval/word_output.h"

#include <stdlib.h>

static Phrase place_of(const Recordings *recordings, int64_t index) {
    return phrase("%s%s", recording_path(recordings, index).chars, recording_suffix(recordings, index).chars);
}

static void append_result(Results *results, const Recordings *recordings, int64_t index, const char *text,
                          const ComparedTexts *compared, json_t *more) {
    if (results->request->json) {
        const Phrase path = recording_path(recordings, index);
        const double offset = (double)recording_start(recordings, index) / SAMPLE_RATE;
        json_t *json = json_pack("{s:o, s:o}", "path", json_text(path.chars), "text", json_text(text));
        if (has_segments(recordings))
            json_object_set_new(json, "offset", json_real(offset));
        if (recording_channel(recordings, index) >= 0)
            json_object_set_new(json, "channel", json_integer(recording_channel(recordings, index)));
        if (compared->reference) {
            json_object_set_new(json, "reference", json_text(compared->reference));
            json_object_set_new(json, "word_errors", json_integer(compared->errors.word_errors));
        }
        json_object_update(json, more);
        char *line = json_line(json);
        text_append(&results->lines, "%s", line);
        free(line);
    } else {
        append_path_field(&results->lines, place_of(recordings, index).chars);
        text_append(&results->lines, "\t");
        append_visible(&results->lines, text, "");
        text_append(&results->lines, "\n");
        append_word_lines(&results->lines, json_object_get(more, "words"));
    }
}

/* Collective. */
static void print_lines(Text *lines) {
    int64_t size;
    char *all = world_concatenate(lines->chars, lines->length, 1, &size);
    if (is_leader()) {
        fwrite(all, 1, (size_t)size, stdout);
        flush_output();
    }
    lines->length = 0;
    free(all);
}

Results results_start(const Request *request, const Corpus *corpus, const Vocabulary *vocabulary) {
    const ScriptSurvey survey = survey_sources(corpus->recordings, corpus->count);
    Results results = {request, corpus, comparison_of(vocabulary, &survey)};
    Changes changes = {0};
    int64_t empty = 0;
    for (const Recordings *source = corpus->recordings; source < corpus->recordings + corpus->count; source++)
        for (int64_t i = 0; i < source->listing.labels.count; i++) {
            char *words = write_in_alphabet(&results.comparison.alphabet, source->listing.labels.items[i],
                                            AS_TRANSCRIPT, &changes);
            results.without_words += !*words && is_in_use(source, i);
            empty += !*words && written_transcript(source, i);
            if (is_in_use(source, i) && !written_transcript(source, i))
                log_warning("%s has no transcript, so it is left out of the error rates",
                            recording_place(source, i).chars);
            free(words);
        }
    Tally *replaced = &changes.by_kind[CHANGE_OF_LETTER];
    sort_by_count(replaced);
    if (replaced->count > 0)
        log_warning(
            "the recogniser cannot write some letters of the references, so it is no error that it writes %s",
            describe_tallied(replaced->items, replaced->count).chars);
    if (empty > 0)
        log_note("%s transcript%s empty, and any word that is heard there is an insertion",
                 with_commas(empty).chars, empty == 1 ? " is" : "s are");
    changes_free(&changes);
    return results;
}

/* All is NULL if the recording has no transcript. */
static ComparedTexts judge(Results *results, int64_t recording, const char *answer) {
    const Recordings *recordings = &results->corpus->recordings[results->source];
    const char *reference = written_transcript(recordings, recording);
    if (!reference)
        return (ComparedTexts){0};
    const ComparedTexts compared = compare_texts(&results->comparison, reference, answer);
    analysis_add(&results->analysis, results->request->worst, place_of(recordings, recording).chars,
                 &compared);
    return compared;
}

/* Ranks have consecutive runs of the recordings, so with several the lines wait until all have finished. */
void results_add(Results *results, int64_t recording, const char *text, json_t *more) {
    ComparedTexts compared = judge(results, recording, text);
    append_result(results, &results->corpus->recordings[results->source], recording, text, &compared, more);
    if (world().size == 1)
        print_lines(&results->lines);
    json_decref(more);
    compared_texts_free(&compared);
}

void results_end_source(Results *results) {
    const Recordings *recordings = &results->corpus->recordings[results->source];
    print_lines(&results->lines);
    for (int64_t i = 0; i < recordings->count; i++) {
        results->unheard += is_unheard(recordings, i);
        if (is_unheard(recordings, i) && world().rank == world().size - 1) { /* so that they come last */
            ComparedTexts compared = judge(results, i, "");
            compared_texts_free(&compared);
        }
    }
    analysis_end_source(&results->analysis, results->request->worst);
    results->files_used += usable_count(recordings);
    results->files_skipped += count_skipped(recordings, 1, results->corpus->paths.items[results->source]);
    results->source++;
}

static bool sum_up(Results *results, json_t *more, Error *error) {
    if (results->files_used == 0)
        return FAIL(error, "%s holds no audio that can be decoded", results->request->data);
    if (results->unheard > 0)
        log_warning("%s recording%s could not be transcribed, so the words of %s count as deleted",
                    with_commas(results->unheard).chars, plural(results->unheard),
                    results->unheard == 1 ? "its reference" : "their references");
    if (results->analysis.all.count == 0 && results->request->worst > 0)
        log_note("%s has no transcripts, so --worst has nothing to show", results->request->data);
    if (results->analysis.all.count == 0 || !is_leader() ||
        output_failure()) /* which has ended the work early */
        return true;
    json_t *json =
        analysis_report(&results->analysis, &results->corpus->names, results->comparison.main_rate);
    json_object_set_new(json, "files_skipped", json_integer(results->files_skipped));
    json_object_set_new(json, "empty_labels", json_integer(results->without_words));
    json_object_update(json, more);
    if (results->request->json)
        json_print_line(json);
    else
        json_decref(json);
    return true;
}

bool results_sum_up(Results *results, json_t *more, Error *error) {
    const bool ok = sum_up(results, more, error);
    json_decref(more);
    return ok;
}

void results_free(Results *results) {
    comparison_free(&results->comparison);
    free(results->lines.chars);
    analysis_free(&results->analysis);
}
