#include "src/eval/results.h"

#include "base/escapes.h"
#include "base/log.h"
#include "src/corpus/references.h"

#include <stdlib.h>

/* A row, and where it comes from. */
typedef struct {
    const Recordings *recordings;
    int64_t index;
    const Transcription *transcription;
    const TranscriptionRow *row;
    bool is_stretch;
} PrintedRow;

static Phrase place_of(const Recordings *recordings, int64_t index) {
    return phrase("%s%s", recording_path(recordings, index).chars, recording_suffix(recordings, index).chars);
}

static void print_json(PrintedRow printed, const ComparedTexts *compared, const Request *request) {
    const TranscriptionRow *row = printed.row;
    const int channel = recording_channel(printed.recordings, printed.index);
    json_t *json =
        json_pack("{s:o, s:o}", "path", json_text(recording_path(printed.recordings, printed.index).chars),
                  "text", json_text(row->text));
    if (printed.is_stretch || lists_segments(printed.recordings)) {
        json_object_set_new(json, "offset", json_real((double)row->samples.begin / SAMPLE_RATE));
        json_object_set_new(json, "end", json_real((double)row->samples.end / SAMPLE_RATE));
    }
    if (channel >= 0)
        json_object_set_new(json, "channel", json_integer(channel));
    if (printed.is_stretch || request->min_confidence > 0)
        json_object_set_new(json, "confidence", json_real(row->confidence));
    if (compared->reference && !printed.is_stretch) {
        json_object_set_new(json, "reference", json_text(compared->reference));
        json_object_set_new(json, "word_errors", json_integer(compared->errors.word_errors));
    }
    if (request->words)
        json_object_set_new(json, "words", words_json(&printed.transcription->words, row->words));
    json_print_line(json);
}

static void print_plain(PrintedRow printed, const Request *request) {
    const TranscriptionRow *row = printed.row;
    Text lines = {0};
    append_path_field(&lines, recording_path(printed.recordings, printed.index).chars);
    const Label suffix = recording_suffix(printed.recordings, printed.index);
    if (printed.is_stretch)
        text_append(&lines, "%.*s@%s\t", (int)strcspn(suffix.chars, "@"), suffix.chars,
                    as_exact_real((double)row->samples.begin / SAMPLE_RATE).chars);
    else
        text_append(&lines, "%s\t", suffix.chars);
    append_visible(&lines, row->text, "");
    for (int64_t i = row->words.begin; request->words && i < row->words.end; i++) {
        const TimedWord *word = &printed.transcription->words.items[i];
        text_append(&lines, "\n\t");
        append_visible(&lines, word->text, "");
        text_append(&lines, "\t%.2f\t%.2f\t%.2f", word->start, word->end, word->confidence);
    }
    puts(lines.chars);
    flush_output();
    free(lines.chars);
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
static ComparedTexts judge(Results *results, int64_t index, const Transcription *answer) {
    const Recordings *recordings = &results->corpus->recordings[results->source];
    const char *reference = written_transcript(recordings, index);
    if (!reference)
        return (ComparedTexts){0};
    const ComparedTexts compared =
        compare_texts(&results->comparison, reference, answer->text ? answer->text : "");
    const Phrase place = place_of(recordings, index);
    const int64_t start = recording_start(recordings, index);
    analysis_add(
        &results->analysis, results->request->worst,
        (JudgedClip){place.chars, {start, start + recordings->lengths[index]}, &compared, &answer->words});
    return compared;
}

static void end_sources_before(Results *results, int64_t source) {
    for (; results->source < source; results->source++) {
        const Recordings *recordings = &results->corpus->recordings[results->source];
        for (int64_t i = 0; i < recordings->count; i++)
            if (is_unheard(recordings, i)) {
                ComparedTexts compared = judge(results, i, &(Transcription){0});
                compared_texts_free(&compared);
                results->unheard++;
            }
        analysis_end_source(&results->analysis, results->request->worst);
        results->files_used += usable_count(recordings);
        results->files_skipped += count_skipped(recordings, 1, results->corpus->paths.items[results->source]);
    }
}

void results_add(Results *results, const HeardRecording *heard, const Transcription *transcription,
                 bool by_stretch) {
    const Request *request = results->request;
    end_sources_before(results, heard->source);
    ComparedTexts compared = judge(results, heard->recording, transcription);
    for (int64_t i = 0; prints_transcripts(request) && i < transcription->count; i++) {
        const PrintedRow printed = {&results->corpus->recordings[heard->source], heard->recording,
                                    transcription, &transcription->items[i], by_stretch};
        if (request->json)
            print_json(printed, &compared, request);
        else
            print_plain(printed, request);
    }
    compared_texts_free(&compared);
}

bool results_sum_up(Results *results, json_t *more, Error *error) {
    end_sources_before(results, results->corpus->count);
    if (results->files_used == 0)
        return FAIL(error, "%s holds no audio that can be decoded", results->request->data);
    if (results->unheard > 0)
        log_warning("%s recording%s could not be transcribed, so the words of %s count as deleted",
                    with_commas(results->unheard).chars, plural(results->unheard),
                    results->unheard == 1 ? "its reference" : "their references");
    if (results->analysis.all.count == 0 && results->request->worst > 0)
        log_note("%s has no transcripts, so --worst has nothing to show", results->request->data);
    if (results->analysis.all.count == 0)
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

void results_free(Results *results) {
    comparison_free(&results->comparison);
    analysis_free(&results->analysis);
}
