#include "src/eval/transcribe.h"

#include "base/log.h"
#include "dist/world.h"
#include "src/corpus/token_kind.h"
#include "src/eval/destinations.h"
#include "src/eval/recogniser.h"
#include "src/eval/results.h"
#include "src/eval/search_setup.h"
#include "src/eval/tune.h"
#include "src/recognition/subtitles.h"

typedef struct {
    const Request *request;
    FrozenModel frozen;
    Corpus corpus, development; /* --data and --tune; either may be empty */
    LanguageModel language_model;
    SearchSettings search;

    /* The leader's. */
    Results results;
    Destinations destinations;
    int64_t rows, samples_in_rows;
} Transcriber;

static bool names_cues(const char *path, CueFormat format) {
    return path && cue_format_of(path) == format;
}

/* A TextGrid of one long interval would be of no use. */
static bool goes_by_stretch(const Request *request, const Recordings *recordings) {
    return request->segments || (!lists_segments(recordings) && (names_cues(request->out, CUES_TEXTGRID) ||
                                                                 names_cues(request->srt, CUES_TEXTGRID)));
}

static void add_intervals(Track *track, const Transcription *transcription, bool with_words) {
    for (const TranscriptionRow *row = transcription->items;
         row < transcription->items + transcription->count; row++) {
        APPEND(&track->cues, cue_at(row->samples, row->text));
        for (int64_t i = row->words.begin; with_words && i < row->words.end; i++) {
            const TimedWord *word = &transcription->words.items[i];
            APPEND(&track->words, (Cue){word->start, word->end, copy_string(word->text)});
        }
    }
}

static void add_to_files(Transcriber *t, const HeardRecording *heard, const Transcription *transcription) {
    const Request *request = t->request;
    ClipTable *table = &t->destinations.tables[MAIN_TABLE];
    for (int64_t i = 0; is_open(table) && i < transcription->count; i++) {
        const TranscriptionRow *row = &transcription->items[i];
        json_t *words = request->words ? words_json(&transcription->words, row->words) : NULL;
        clip_table_add(table, &t->corpus.recordings[heard->source], heard->recording,
                       (ClipRow){row->samples, row->text, row->confidence, .words = words});
        json_decref(words);
        t->rows++;
        t->samples_in_rows += row->samples.end - row->samples.begin;
    }
    for (int64_t i = 0; i < t->destinations.cue_file_count; i++) {
        CueFiles *files = &t->destinations.cue_files[i];
        Track *track = track_for(files, heard->source, heard->recording);
        if (files->format == CUES_TEXTGRID)
            add_intervals(track, transcription, request->words);
        else
            add_subtitles(&track->cues, &transcription->words, heard->contour, heard->clock,
                          request->min_confidence);
    }
}

static bool take_recording(void *context, const HeardRecording *heard, Error *error) {
    Transcriber *t = context;
    if (!heard->has_failed) {
        const bool by_stretch = goes_by_stretch(t->request, &t->corpus.recordings[heard->source]);
        Transcription transcription =
            transcription_of(heard, &t->frozen.source.vocabulary, by_stretch, t->request);
        add_to_files(t, heard, &transcription);
        results_add(&t->results, heard, &transcription, by_stretch);
        transcription_free(&transcription);
    }
    return destinations_pass(&t->destinations, heard, error);
}

/* A job that prints anything has to run again for that. */
static bool writes_only_files(const Transcriber *t) {
    bool has_references = false;
    for (int64_t i = 0; i < t->corpus.count; i++)
        has_references |= t->corpus.recordings[i].listing.labels.count > 0;
    return !has_references && !prints_transcripts(t->request);
}

static ExitStatus sum_up(Transcriber *t, double search_seconds, json_t *fields, Error *error) {
    world_sum_doubles(&search_seconds, 1);
    if (wants_search(t->request))
        log_info("search   %.3f s of processor time, with a beam of %s", search_seconds,
                 with_commas(t->search.beam).chars);
    if (is_open(&t->destinations.tables[MAIN_TABLE]))
        log_info("wrote    %s row%s (%s) to %s", with_commas(t->rows).chars, plural(t->rows),
                 as_duration((double)t->samples_in_rows / SAMPLE_RATE).chars, t->request->out);
    if (!world_agree(!is_leader() || results_sum_up(&t->results, fields, error), error))
        return STATUS_BAD_INPUT;
    return world_agree(check_all_written(&t->destinations, error), error) ? STATUS_OK : STATUS_FAILED;
}

static ExitStatus transcribe_corpus(Transcriber *t, Error *error) {
    const Request *request = t->request;
    const TextScoring *scoring = &t->search.scoring;
    t->results = results_start(request, &t->corpus, &t->frozen.source.vocabulary);
    json_t *fields =
        scoring->model ? json_pack("{s:f, s:f}", "alpha", scoring->alpha, "beta", scoring->beta) : NULL;
    if (scoring->model)
        report_unknown_words(scoring->model, &t->corpus, fields);
    const SearchSettings *search = wants_search(request) ? &t->search : NULL;
    Tasks tasks = list_tasks(&t->corpus, &t->frozen.inference,
                             search && t->frozen.key ? extend_key(t->frozen.key, key_of_search(search))
                                                     : t->frozen.key);
    Listening listening = {"transcribing",
                           &t->frozen.source.vocabulary,
                           search,
                           t->frozen.hardware.threads,
                           .take = take_recording,
                           .context = t};
    const JobOutcome outcome = listen_into(&t->destinations, &tasks, &listening,
                                           writes_only_files(t) ? form_of_rows(request) : 0, error);
    const ExitStatus status = outcome == JOB_DONE     ? sum_up(t, listening.search_seconds, fields, error)
                              : outcome == JOB_FAILED ? STATUS_FAILED
                                                      : STATUS_OK;
    tasks_free(&tasks);
    json_decref(fields);
    return status;
}

static bool open_corpora(Transcriber *t, Error *error) {
    const Request *request = t->request;
    const Vocabulary *vocabulary = &t->frozen.source.vocabulary;
    LabelRequest references = transcripts_for(vocabulary, LABELS_ANY_TRANSCRIPTS, request);
    references.own_segments = !references.tier && (request->segments || request->srt ||
                                                   (request->out && cue_format_of(request->out) != NOT_CUES));
    return (!request->data ||
            frozen_open_corpus(&t->frozen, &t->corpus, request->data, references, request, error)) &&
           (!request->tune ||
            frozen_open_corpus(&t->frozen, &t->development, request->tune,
                               transcripts_for(vocabulary, LABELS_TRANSCRIPTS, request), request, error));
}

/* What is quick to check comes first. */
static bool prepare(Transcriber *t, Error *error) {
    const Request *request = t->request;
    if (!frozen_open(&t->frozen, request, error) || !accept_recogniser(&t->frozen.source, request, error) ||
        !open_corpora(t, error))
        return false;
    const Corpus *labelled = request->tune ? &t->development : &t->corpus;
    notice_phones(&t->frozen.source.vocabulary, labelled->recordings, labelled->count);
    if (!world_agree(!is_leader() ||
                         destinations_open(&t->destinations, "confidence", &t->corpus, request, error),
                     error) ||
        !set_up_search(request, &t->frozen.source, &t->language_model, &t->search, error) ||
        !frozen_load(&t->frozen, error))
        return false;
    return !request->tune || tune_weights(request, &t->frozen, &t->development, &t->search, error);
}

ExitStatus print_transcripts(const Request *request, Error *error) {
    Transcriber t = {request};
    ExitStatus status = prepare(&t, error) ? STATUS_OK : STATUS_BAD_INPUT;
    if (status == STATUS_OK && request->data)
        status = transcribe_corpus(&t, error);
    destinations_close(&t.destinations);
    results_free(&t.results);
    language_model_free(&t.language_model);
    corpus_close(&t.development);
    corpus_close(&t.corpus);
    frozen_close(&t.frozen);
    return status;
}
