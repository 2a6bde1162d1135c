#include "src/eval/transcribe.h"

#include "base/alloc.h"
#include "base/log.h"
#include "dist/world.h"
#include "src/corpus/token_kind.h"
#include "src/eval/recogniser.h"
#include "src/eval/results.h"
#include "src/eval/search_setup.h"
#include "src/eval/tune.h"
#include "src/eval/word_output.h"
#include "src/recognition/greedy.h"
#include "src/search/search_queue.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const Request *request;
    FrozenModel frozen;
    Corpus corpus, development; /* --data and --tune; either may be empty */
    LanguageModel language_model;
    SearchSettings search;
    double search_seconds;
    Results results;
    bool has_failed; /* to write subtitles */
    Error failure;
} Transcriber;

static void take_result(void *context, int64_t recording, const Emissions *emissions) {
    Transcriber *t = context;
    const Request *request = t->request;
    const Vocabulary *vocabulary = &t->frozen.source.vocabulary;
    const int64_t source = t->results.source;
    const FrameClock clock = {recording_start(&t->corpus.recordings[source], recording),
                              samples_for_frames(&t->frozen.source.config, 2) - shortest_input(&t->frozen)};
    TimedWords words =
        request->words || request->srt ? time_words(vocabulary, emissions, clock) : (TimedWords){0};
    if (request->srt && !t->has_failed)
        t->has_failed = !write_subtitles(request->srt, &t->corpus, source, recording, &words, &t->failure);
    char *text = spell_emissions(vocabulary, emissions->items, emissions->count);
    results_add(&t->results, recording, text,
                request->words ? json_pack("{s:o}", "words", words_json(&words)) : NULL);
    free(text);
    timed_words_free(&words);
}

static bool next_piece(const Transcriber *t, Sweep *sweep, Piece *piece) {
    return !t->has_failed && !output_failure() && sweep_next(sweep, piece);
}

static void decode_greedily(Transcriber *t, Sweep *sweep) {
    Decoding decoding = {0};
    for (Piece piece; next_piece(t, sweep, &piece);) {
        if (!piece.problem)
            decode_logits(&decoding, &t->frozen.source.vocabulary, piece.values, piece_rows(&piece));
        if (!piece.problem && is_last_piece(&piece))
            take_result(t, piece.recording, &decoding.emissions);
        if (piece.problem || is_last_piece(&piece))
            clear_decoding(&decoding);
    }
    clear_decoding(&decoding);
}

static void decode_by_search(Transcriber *t, Sweep *sweep) {
    SearchQueue *queue = search_queue_start(&t->search, t->frozen.hardware.threads, take_result, t);
    for (Piece piece; next_piece(t, sweep, &piece);) {
        const int64_t count = piece_rows(&piece) * piece.width;
        float *logits =
            piece.problem ? NULL : memcpy(NEW(float, count), piece.values, (size_t)count * sizeof(float));
        search_queue_put(queue,
                         (LogitPiece){piece.recording, logits, piece_rows(&piece), is_last_piece(&piece)});
    }
    t->search_seconds += search_queue_finish(queue);
}

static ExitStatus transcribe_source(Transcriber *t, Recordings *recordings, Error *error) {
    Sweep sweep = sweep_start(&t->frozen.inference, recordings, "transcribing");
    if (wants_search(t->request))
        decode_by_search(t, &sweep);
    else
        decode_greedily(t, &sweep);
    if (!sweep_finish(&sweep, recordings, error))
        return STATUS_BAD_INPUT;
    results_end_source(&t->results);
    if (world_agree(!t->has_failed, &t->failure))
        return STATUS_OK;
    *error = t->failure;
    return STATUS_FAILED;
}

static ExitStatus transcribe_corpus(Transcriber *t, Error *error) {
    const TextScoring *scoring = &t->search.scoring;
    t->results = results_start(t->request, &t->corpus, &t->frozen.source.vocabulary);
    json_t *fields =
        scoring->model ? json_pack("{s:f, s:f}", "alpha", scoring->alpha, "beta", scoring->beta) : NULL;
    if (scoring->model)
        report_unknown_words(scoring->model, &t->corpus, fields);
    ExitStatus status = STATUS_OK;
    for (int64_t i = 0; status == STATUS_OK && i < t->corpus.count; i++)
        status = transcribe_source(t, &t->corpus.recordings[i], error);
    if (status == STATUS_OK && wants_search(t->request)) {
        world_sum_doubles(&t->search_seconds, 1);
        log_info("search   %.3f s of processor time, with a beam of %s", t->search_seconds,
                 with_commas(t->search.beam).chars);
    }
    if (status == STATUS_OK && !results_sum_up(&t->results, json_incref(fields), error))
        status = STATUS_BAD_INPUT;
    json_decref(fields);
    return status;
}

static bool open_corpus(Transcriber *t, Corpus *corpus, const char *sources, LabelKind labels, Error *error) {
    if (!sources)
        return true;
    const LabelRequest wanted = transcripts_for(&t->frozen.source.vocabulary, labels, t->request);
    const bool ok = corpus_open_whole(corpus, sources, wanted, t->request->settings.data.channel,
                                      shortest_input(&t->frozen), error);
    for (int64_t i = 0; ok && i < corpus->count; i++)
        frozen_expect(&t->frozen, &corpus->recordings[i]);
    return ok;
}

/* What is quick to check comes first. */
static bool prepare(Transcriber *t, Error *error) {
    const Request *request = t->request;
    if (!frozen_open(&t->frozen, request, error) || !accept_recogniser(&t->frozen.source, request, error) ||
        !open_corpus(t, &t->corpus, request->data, LABELS_ANY_TRANSCRIPTS, error) ||
        !open_corpus(t, &t->development, request->tune, LABELS_TRANSCRIPTS, error))
        return false;
    const Corpus *labelled = request->tune ? &t->development : &t->corpus;
    notice_phones(&t->frozen.source.vocabulary, labelled->recordings, labelled->count);
    if ((request->srt && !prepare_subtitles(request->srt, &t->corpus, error)) ||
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
    results_free(&t.results);
    language_model_free(&t.language_model);
    corpus_close(&t.development);
    corpus_close(&t.corpus);
    frozen_close(&t.frozen);
    return status;
}
