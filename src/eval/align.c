#include "src/eval/align.h"

#include "base/log.h"
#include "dist/world.h"
#include "src/alignment/alignment.h"
#include "src/corpus/references.h"
#include "src/corpus/token_kind.h"
#include "src/eval/destinations.h"
#include "src/eval/frozen_model.h"
#include "src/eval/recogniser.h"
#include "src/eval/transcription.h"

#include <stdlib.h>
#include <xxhash.h>

#define FIGURE "score"

static const double REJECTED_SHARE_TO_WARN_OF = 0.5;

typedef struct {
    const Request *request;
    FrozenModel frozen;
    Corpus corpus;
    Alphabet alphabet;
    Destinations destinations;
    int64_t kept, rejected, samples_kept;
} Aligner;

static double least_score(const Request *request) {
    return request->min_score == AUTO ? USUAL_MIN_SCORE : request->min_score;
}

/* Returns whether it is kept. */
static bool put_line(Aligner *aligner, const HeardRecording *heard, const AlignedLine *line) {
    Destinations *destinations = &aligner->destinations;
    const ClipRow row = {samples_in_file(heard, line->frames), line->text, line->score, line->line};
    const bool is_kept =
        row.samples.begin < row.samples.end && rounded_figure(row.figure) >= least_score(aligner->request);
    ClipTable *table = &destinations->tables[is_kept ? MAIN_TABLE : REJECTED_TABLE];
    if (is_open(table))
        clip_table_add(table, &aligner->corpus.recordings[heard->source], heard->recording, row);
    else
        APPEND(&track_for(destinations->cue_files, heard->source, heard->recording)->cues,
               cue_at(row.samples, row.text));
    aligner->samples_kept += is_kept ? row.samples.end - row.samples.begin : 0;
    return is_kept;
}

static void align_recording(Aligner *aligner, const HeardRecording *heard) {
    const Recordings *recordings = &aligner->corpus.recordings[heard->source];
    AlignedLines lines =
        align_text(&aligner->alphabet, written_transcript(recordings, heard->recording), &heard->choices,
                   heard->contour, longest_clip_frames(aligner->request, heard->contour));
    if (aligner->destinations.cue_file_count > 0) /* it is written even if no line is kept */
        track_for(aligner->destinations.cue_files, heard->source, heard->recording);
    int64_t rejected = 0;
    for (int64_t i = 0; i < lines.count; i++)
        rejected += !put_line(aligner, heard, &lines.items[i]);
    if (lines.count > 1 && (double)rejected > REJECTED_SHARE_TO_WARN_OF * (double)lines.count)
        log_warning("%s of the %s rows of %s do not match it. Check that the text has only what was said, "
                    "with no names of speakers, and that the model knows its language",
                    with_commas(rejected).chars, with_commas(lines.count).chars,
                    recording_place(recordings, heard->recording).chars);
    aligner->rejected += rejected;
    aligner->kept += lines.count - rejected;
    aligned_lines_free(&lines);
}

static bool take_recording(void *context, const HeardRecording *heard, Error *error) {
    Aligner *aligner = context;
    if (!heard->has_failed)
        align_recording(aligner, heard);
    return destinations_pass(&aligner->destinations, heard, error);
}

static bool leave_out_those_without_text(Corpus *corpus, const char *data, Error *error) {
    int64_t left = 0;
    for (Recordings *source = corpus->recordings; source < corpus->recordings + corpus->count; source++) {
        for (int64_t i = 0; i < source->count; i++) {
            const char *text = written_transcript(source, i);
            if (!is_in_use(source, i) || (text && text[strspn(text, " \t\r\n")]))
                continue;
            log_warning("skipping %s: it has no text", recording_place(source, i).chars);
            skip_recording(source, i, AUDIO_NO_TRANSCRIPT);
        }
        left += usable_count(source);
    }
    return left > 0 || FAIL(error, "%s has no recording with a text", data);
}

/* clips.tsv has clips.rejected.tsv beside it. */
static bool open_files(Aligner *aligner, Error *error) {
    const Request *request = aligner->request;
    const char *out = request->out, *dot = strrchr(path_name(out), '.');
    char *stem = copy_span((Span){out, dot ? dot - out : (int64_t)strlen(out)}),
         *rejected =
             path_with_suffix(stem, has_extension(out, "jsonl") ? ".rejected.jsonl" : ".rejected.tsv");
    const bool ok =
        destinations_open(&aligner->destinations, FIGURE, &aligner->corpus, request, error) &&
        check_is_no_input(rejected, &aligner->corpus, error) &&
        clip_table_open(&aligner->destinations.tables[REJECTED_TABLE], rejected,
                        (ClipColumns){FIGURE, .has_lines = true}, &aligner->corpus, request, error);
    free(rejected);
    free(stem);
    return ok;
}

/* What is quick to check comes first. */
static bool prepare(Aligner *aligner, Error *error) {
    const Request *request = aligner->request;
    FrozenModel *frozen = &aligner->frozen;
    if (!frozen_open(frozen, request, error) || !accept_recogniser(&frozen->source, request, error))
        return false;
    LabelRequest texts = transcripts_for(&frozen->source.vocabulary, LABELS_TRANSCRIPTS, request);
    texts.whole_texts = frozen->inference.bridges_damage = true;
    if (!frozen_open_corpus(frozen, &aligner->corpus, request->data, texts, request, error) ||
        !leave_out_those_without_text(&aligner->corpus, request->data, error))
        return false;
    notice_phones(&frozen->source.vocabulary, aligner->corpus.recordings, aligner->corpus.count);
    const ScriptSurvey survey = survey_sources(aligner->corpus.recordings, aligner->corpus.count);
    aligner->alphabet = alphabet_of(&frozen->source.vocabulary);
    aligner->alphabet.spelling.is_turkic |= is_turkic(&survey);
    return world_agree(!is_leader() || open_files(aligner, error), error) && frozen_load(frozen, error);
}

static uint64_t form_with_texts(const Aligner *aligner) {
    const Spelling *spelling = &aligner->alphabet.spelling;
    uint64_t key = extend_key_by_text(extend_key(form_of_rows(aligner->request), spelling->verbatim),
                                      spelling->keep, (int64_t)strlen(spelling->keep));
    for (int64_t source = 0; source < aligner->corpus.count; source++) {
        const StringList *texts = &aligner->corpus.recordings[source].listing.labels;
        for (int64_t i = 0; i < texts->count; i++)
            key = XXH3_64bits_withSeed(texts->items[i], strlen(texts->items[i]), key);
    }
    return key;
}

static bool sum_up(const Aligner *aligner, Error *error) {
    const Request *request = aligner->request;
    const int64_t skipped = count_skipped(aligner->corpus.recordings, aligner->corpus.count, request->data);
    if (aligner->kept + aligner->rejected == 0)
        return FAIL(error, "%s holds no audio that can be decoded", request->data);
    const char *rejected = aligner->destinations.tables[REJECTED_TABLE].output.outputs.path;
    const double seconds = (double)aligner->samples_kept / SAMPLE_RATE;
    log_info("wrote    %s clip%s (%s) to %s", with_commas(aligner->kept).chars, plural(aligner->kept),
             as_duration(seconds).chars, request->out);
    log_info("rejected %s row%s with a score under %g, listed in %s", with_commas(aligner->rejected).chars,
             plural(aligner->rejected), least_score(request), rejected);
    if (request->json)
        json_print_line(json_pack("{s:o, s:I, s:f, s:o, s:I, s:I}", "out", json_text(request->out), "clips",
                                  (json_int_t)aligner->kept, "hours", seconds / 3600, "rejected_out",
                                  json_text(rejected), "rejected", (json_int_t)aligner->rejected,
                                  "files_skipped", (json_int_t)skipped));
    return true;
}

static ExitStatus align_corpus(Aligner *aligner, Error *error) {
    Tasks tasks = list_tasks(&aligner->corpus, &aligner->frozen.inference, aligner->frozen.key);
    Listening listening = {"aligning", &aligner->frozen.source.vocabulary,
                           .least_log_probability = ALIGNMENT_LEAST_LOG_PROBABILITY, .take = take_recording,
                           .context = aligner};
    const JobOutcome outcome = listen_into(&aligner->destinations, &tasks, &listening,
                                           aligner->request->json ? 0 : form_with_texts(aligner), error);
    tasks_free(&tasks);
    if (outcome == JOB_FAILED)
        return STATUS_FAILED;
    return world_agree(outcome == JOB_NOT_NEEDED || !is_leader() || sum_up(aligner, error), error)
               ? STATUS_OK
               : STATUS_BAD_INPUT;
}

ExitStatus align_recordings(const Request *request, Error *error) {
    Aligner aligner = {request};
    const ExitStatus status = prepare(&aligner, error) ? align_corpus(&aligner, error) : STATUS_BAD_INPUT;
    destinations_close(&aligner.destinations);
    alphabet_free(&aligner.alphabet);
    corpus_close(&aligner.corpus);
    frozen_close(&aligner.frozen);
    return status;
}
