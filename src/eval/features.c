#include "src/eval/features.h"

#include "base/alloc.h"
#include "base/files.h"
#include "base/log.h"
#include "dist/world.h"
#include "model/objectives/registry.h"
#include "src/eval/frozen_model.h"
#include "src/eval/npy.h"
#include "src/eval/options.h"
#include "src/eval/output_names.h"
#include "src/recognition/choices.h"

#include <inttypes.h>
#include <stdlib.h>

/* What is written of each recording: [planes, frames, width], without the first axis unless it is all layers.
 */
typedef struct {
    const FrozenModel *frozen;
    Output output;
    int64_t width;
} Features;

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

static bool start_file(const Features *features, const char *path, int64_t frames, FileWriter *writer,
                       Error *error) {
    const int64_t shape[] = {state_count(features->frozen), frames, features->width};
    const int axes = features->output == OUTPUT_ALL_LAYERS ? 3 : 2;
    const bool ok = make_folders_for(path, error);
    if (ok)
        *writer = npy_open(path, features->output == OUTPUT_CODES ? NPY_INT32 : NPY_FLOAT32,
                           shape + COUNT_OF(shape) - axes, axes);
    return ok;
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

static bool write_source(const Features *features, const Corpus *corpus, int64_t source, const char *out,
                         Error *error) {
    Sweep sweep = sweep_start(&features->frozen->inference, &corpus->recordings[source], "features");
    FileWriter writer = {0};
    bool ok = true;
    for (Piece piece; ok && sweep_next(&sweep, &piece);) {
        if (piece.problem) {
            if (piece.frames.begin > 0)
                writer_abandon(&writer);
            continue;
        }
        if (piece.frames.begin == 0) {
            char *path = path_join(out, output_name(corpus, source, piece.recording, "npy").chars);
            ok = start_file(features, path, piece.total, &writer, error);
            free(path);
        }
        if (!ok)
            break;
        put_piece(features, &piece, &writer);
        if (is_last_piece(&piece) || writer.failure)
            ok = writer_commit(&writer, error);
    }
    return sweep_finish(&sweep, &corpus->recordings[source], error) && world_agree(ok, error);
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
                             : phrase("layer %" PRId64, frozen->inference.states.begin);
    log_info("wrote    %s of %s recording%s (%s) to %s", what.chars, with_commas(files).chars, plural(files),
             as_duration((double)samples / SAMPLE_RATE).chars, request->out);
    if (request->json && is_leader())
        json_print_line(json_pack("{s:o, s:o, s:I, s:I, s:f}", "out", json_text(request->out), "layer",
                                  word ? json_string(word) : json_integer(frozen->inference.states.begin),
                                  "files_used", (json_int_t)files, "files_skipped", (json_int_t)skipped,
                                  "hours", (double)samples / SAMPLE_RATE / 3600));
    return true;
}

ExitStatus write_features(const Request *request, Error *error) {
    FrozenModel frozen;
    Corpus corpus = {0};
    bool ready = frozen_open(&frozen, request, error) && check_output(&frozen.source, request, error) &&
                 corpus_open_whole(&corpus, request->data, (LabelRequest){LABELS_NONE},
                                   request->settings.data.channel, shortest_input(&frozen), error) &&
                 check_output_names(&corpus, "npy", error) &&
                 world_agree(make_folders(request->out, error), error);
    for (int64_t source = 0; ready && source < corpus.count; source++)
        frozen_expect(&frozen, &corpus.recordings[source]);
    ready = ready && frozen_load(&frozen, error);
    const Features features = {&frozen, request->output, ready ? width_of(&frozen, request->output) : 0};
    ExitStatus status = ready ? STATUS_OK : STATUS_BAD_INPUT;
    for (int64_t source = 0; status == STATUS_OK && source < corpus.count; source++)
        if (!write_source(&features, &corpus, source, request->out, error))
            status = STATUS_FAILED;
    if (status == STATUS_OK && !sum_up(&frozen, &corpus, request, error))
        status = STATUS_BAD_INPUT;
    corpus_close(&corpus);
    frozen_close(&frozen);
    return status;
}
