#include "src/eval/features.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "base/files.h"
#include "base/log.h"
#include "dist/world.h"
#include "model/objectives/registry.h"
#include "src/eval/frozen_model.h"
#include "src/eval/npy.h"
#include "src/eval/options.h"
#include "src/eval/output_names.h"
#include "src/jobs/job.h"
#include "src/recognition/choices.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* What is written of each recording: [planes, frames, width], without the first axis unless it is all layers.
 */
typedef struct {
    const FrozenModel *frozen;
    Output output;
    int64_t width;
    const Corpus *corpus;
    Tasks tasks;
    Outputs outputs;
    int64_t unwritten; /* files, each for a fault of its own */
} Features;

static const Naming NAMING = {"npy"};

static bool check_output(const Pretrained *model, const Request *request, Error *error) {
    const Objective *objective = objective_of(&model->config);
    const bool has_scores = has_head(model) && objective->head.score_frames;
    if (request->output == OUTPUT_LOGITS && !(has_scores && !objective->choice_groups))
        return FAIL(error, "%s has no logits; fine-tune it first", request->paths[0]);
    if (request->output == OUTPUT_CODES && !(has_scores && objective->choice_groups))
        return FAIL(error, "%s has no codes: only a model with the head of pretraining does",
                    request->paths[0]);
    return true;
}

static int64_t width_of(const FrozenModel *frozen, Output output) {
    const ModelConfig *config = &frozen->source.config;
    return output == OUTPUT_CODES ? objective_of(config)->choice_groups(config) : state_width(frozen);
}

static PathText path_of(const Features *features, const Part *part) {
    return in_folder(features->outputs.path,
                     output_name(features->corpus, part->source, part->recording, NAMING).chars);
}

static FileWriter start_file(const Features *features, const char *path, int64_t frames) {
    const int64_t shape[] = {state_count(features->frozen), frames, features->width};
    const int axes = features->output == OUTPUT_ALL_LAYERS ? 3 : 2;
    FileWriter writer = output_open(&features->outputs, path);
    npy_put_header(&writer, features->output == OUTPUT_CODES ? NPY_INT32 : NPY_FLOAT32,
                   shape + COUNT_OF(shape) - axes, axes);
    return writer;
}

/* The first of the highest scores in each group: [frames, groups]. The caller frees them. */
static int32_t *codes_of(const Piece *piece, int64_t groups) {
    const int64_t count = piece_rows(piece) * groups, options = piece->width / groups;
    int32_t *codes = NEW(int32_t, count);
    for (int64_t i = 0; i < count; i++)
        codes[i] = best_token(piece->values + i * options, options);
    return codes;
}

/* A piece has some frames of every plane, so its parts go to different places. */
static void put_piece(const Features *features, const Piece *piece, FileWriter *writer) {
    const FrozenModel *frozen = features->frozen;
    const int64_t frame_bytes = features->width * NPY_VALUE_BYTES;
    void *codes = features->output == OUTPUT_CODES ? codes_of(piece, features->width) : NULL;
    for (int64_t plane = 0; plane < state_count(frozen); plane++) {
        writer_seek(writer, NPY_HEADER_BYTES + (plane * piece->total + piece->frames.begin) * frame_bytes);
        writer_put(writer, codes ? codes : piece_state(piece, plane), piece_rows(piece) * frame_bytes);
    }
    free(codes);
}

static bool is_written(const Features *features, const Part *part, const char *path) {
    return receipt_for(&features->outputs, path) &&
           is_up_to_date(&features->outputs, path, part_key(&features->tasks, part));
}

/* An array of ours that a power cut has left short is nobody's work. */
static void remove_if_cut_short(const Features *features, const char *path) {
    if (receipt_for(&features->outputs, path) && is_cut_npy(path))
        unlink(path);
}

/* On the leader, before any work. */
static bool find_written(Features *features, Error *error) {
    for (Task *task = features->tasks.items; task < features->tasks.items + features->tasks.count; task++) {
        task->is_done = true;
        for (int64_t i = task->parts.begin; i < task->parts.end; i++) {
            const Part *part = &features->tasks.parts.items[i];
            const PathText path = path_of(features, part);
            activity_pulse();
            if (is_written(features, part, path.chars))
                continue;
            task->is_done = false;
            remove_if_cut_short(features, path.chars);
            if (!check_replaceable(&features->outputs, path.chars, error))
                return false;
        }
    }
    return true;
}

static void end_file(Features *features, Job *job, const Part *part, FileWriter *writer) {
    Error error;
    if (output_commit(&features->outputs, writer, part_key(&features->tasks, part), &error))
        return;
    if (!concerns_one_file(&error)) {
        job_fail(job, &error);
        return;
    }
    log_at(LOG_RANK_WARNING, "%s", error.message);
    features->unwritten++;
}

/* A task that was half done is computed whole, but its finished arrays stay. */
static bool write_arrays(Features *features, Error *error) {
    Job *job = job_start(&features->tasks, (JobPlan){"features", .can_resume = true});
    FileWriter writer = {0};
    bool is_writing = false;
    for (Piece piece; job_next(job, &piece);) {
        const Part *part = part_of(job, &piece);
        if (piece.frames.begin == 0 && !piece.problem) {
            const PathText path = path_of(features, part);
            is_writing = !is_written(features, part, path.chars);
            writer = is_writing ? start_file(features, path.chars, piece.total) : writer;
        }
        if (is_writing && piece.problem)
            writer_abandon(&writer);
        else if (is_writing)
            put_piece(features, &piece, &writer);
        is_writing &= !piece.problem;
        if (is_writing && (is_last_piece(&piece) || writer.failure)) {
            end_file(features, job, part, &writer);
            is_writing = false;
        }
        if (piece.problem || is_last_piece(&piece))
            job_report(job, piece.problem, &(Text){0});
    }
    if (is_writing)
        writer_abandon(&writer);
    return job_finish(job, error);
}

static bool sum_up(const FrozenModel *frozen, const Corpus *corpus, const Request *request, Error *error) {
    int64_t files = 0, samples = 0;
    for (int64_t source = 0; source < corpus->count; source++) {
        files += usable_count(&corpus->recordings[source]);
        samples += usable_samples(&corpus->recordings[source]);
    }
    const int64_t skipped = count_skipped(corpus->recordings, corpus->count, request->data);
    if (files == 0)
        return FAIL(error, "%s holds no audio that can be decoded", request->data);
    const char *word = OUTPUT_NAMES[request->output];
    const Phrase what = word ? phrase(request->output == OUTPUT_ALL_LAYERS ? "%s layers" : "the %s", word)
                             : phrase("layer %" PRId64, frozen->wanted.states.begin);
    log_info("wrote    %s of %s recording%s (%s) to %s", what.chars, with_commas(files).chars, plural(files),
             as_duration((double)samples / SAMPLE_RATE).chars, request->out);
    if (request->json)
        json_print_line(json_pack("{s:o, s:o, s:I, s:I, s:f}", "out", json_text(request->out), "layer",
                                  word ? json_string(word) : json_integer(frozen->wanted.states.begin),
                                  "files_used", (json_int_t)files, "files_skipped", (json_int_t)skipped,
                                  "hours", (double)samples / SAMPLE_RATE / 3600));
    return true;
}

static ExitStatus write_corpus(Features *features, const Request *request, Error *error) {
    if (!world_agree(!is_leader() || find_written(features, error), error))
        return STATUS_BAD_INPUT;
    if (!write_arrays(features, error))
        return STATUS_FAILED;
    world_sum_integers(&features->unwritten, 1);
    if (features->unwritten > 0) {
        fail_for_unwritten(&features->outputs, features->unwritten, error);
        return STATUS_FAILED;
    }
    return world_agree(!is_leader() || sum_up(features->frozen, features->corpus, request, error), error)
               ? STATUS_OK
               : STATUS_BAD_INPUT;
}

ExitStatus write_features(const Request *request, Error *error) {
    FrozenModel frozen;
    Corpus corpus = {0};
    ExitStatus status = STATUS_BAD_INPUT;
    if (frozen_open(&frozen, request, error) && check_output(&frozen.source, request, error) &&
        frozen_open_corpus(&frozen, &corpus, request->data,
                           (LabelRequest){LABELS_NONE, .tier = tier_of(request)}, request, error) &&
        check_output_names(&corpus, NAMING, error) && world_agree(make_folders(request->out, error), error) &&
        frozen_load(&frozen, error)) {
        Features features = {&frozen,
                             request->output,
                             width_of(&frozen, request->output),
                             &corpus,
                             list_tasks(&corpus, &frozen.inference, frozen.key),
                             output_folder(request->out, request->overwrite)};
        status = write_corpus(&features, request, error);
        outputs_free(&features.outputs);
        tasks_free(&features.tasks);
    }
    corpus_close(&corpus);
    frozen_close(&frozen);
    return status;
}
