#include "src/engine/validation.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "data/audio/audio.h"
#include "data/loader.h"
#include "dist/world.h"
#include "model/windows.h"
#include "src/corpus/references.h"
#include "src/engine/shapes.h"

#include <stdlib.h>
#include <string.h>

enum { CLIPS_BETWEEN_WAITS = 16, CLIPS_TO_SHOW = 3 };

bool validation_prepare(Validation *validation, SkippedList *bad_clip_list, Error *error) {
    Model *model = validation->model;
    const BatchShape longest = lone_clip_shape(&model->config, validation->max_samples);
    model_plan(model, longest, false);
    validation->bad = bad_clips_create(validation->recipe.clips, bad_clip_list);
    return feeder_create(&validation->feeder, model, feeder_size((FeederSize){0}, longest, &model->config),
                         CLIPS_BETWEEN_WAITS, error) &&
           tensor_create(model->device, TYPE_F64, validation->recipe.clips->corpora,
                         TOTAL_COUNT + scoring_of(&model->config)->histogram_size(&model->config),
                         &validation->sums, error);
}

void validation_destroy(Validation *validation) {
    if (!validation->model)
        return;
    feeder_destroy(&validation->feeder);
    tensor_destroy(validation->model->device, &validation->sums);
    bad_clips_destroy(&validation->bad);
    decoded_clips_clear(&validation->decoded);
}

enum { SCORED, OUT_OF_REACH, RANKS_STOPPED, COUNT_KINDS };

static bool is_out_of_reach(const HostBatch *batch) {
    return batch->rows == 0 &&
           (is_transient(batch->bad.items[0].problem) || batch->bad.items[0].problem == AUDIO_CHANGED);
}

static void forward(Validation *validation, Pass *pass, const HostBatch *batch) {
    feeder_send(&validation->feeder, batch);
    pass->batches = feeder_receive(&validation->feeder);
    model_forward(validation->model, pass);
    pass->same_weights = true;
}

/* Such a clip has no labels. Each window is normalised by itself, as in `w2v-eval transcribe`. */
static void decode_in_windows(Validation *validation, Pass *pass, const HostBatch *clip) {
    const ModelConfig *config = &validation->model->config;
    HostBatch part = *clip;
    int32_t length;
    part.frames = frame_count(config, validation->max_samples);
    part.wave = NEW(float, validation->max_samples);
    part.lengths = &length;
    FrameWindow window = {0};
    for (int64_t number = 0; window.kept.end < clip->frames; number++) {
        window = frame_window(config, clip->samples, part.frames, number);
        part.samples = length = (int32_t)window.samples;
        memcpy(part.wave, clip->wave + window.first_sample, (size_t)length * sizeof(float));
        if (validation->recipe.normalize)
            normalize_wave(part.wave, length, validation->recipe.wave_epsilon);
        forward(validation, pass, &part);
        decode_output(&validation->decoded, validation->model, kept_within(window));
        activity_pulse();
    }
    free(part.wave);
}

static void decode_clip(Validation *validation, Pass *pass, const HostBatch *clip, bool keeps_text) {
    if (clip->samples > validation->max_samples) {
        decode_in_windows(validation, pass, clip);
    } else {
        forward(validation, pass, clip);
        decode_output(&validation->decoded, validation->model, (Range){0, clip->frames});
    }
    finish_clip(&validation->decoded, validation->recipe.clips, clip->clips[0], keeps_text);
}

static void score_own_clips(Validation *validation, int64_t counts[COUNT_KINDS]) {
    Model *model = validation->model;
    const ClipList *clips = validation->recipe.clips;
    const int64_t shown_every = ceil_div(ceil_div(clips->count, world().size), CLIPS_TO_SHOW);
    Pass pass = model_pass(model, false, 0);
    Loader *loader =
        loader_start(scoring_source(&validation->recipe, validation->max_samples, world().rank, world().size),
                     validation->workers);
    for (const HostBatch *batch; (batch = loader_next(loader));) {
        if (validation->should_stop && validation->should_stop()) {
            counts[RANKS_STOPPED]++;
            break;
        }
        bad_clips_note(&validation->bad, batch);
        counts[OUT_OF_REACH] += is_out_of_reach(batch);
        if (validation->meter)
            meter_show(validation->meter, batch->clips[0]);
        else
            activity_pulse();
        if (batch->rows == 0)
            continue;
        const Tensor sums = tensor_rows(validation->sums, clips->items[batch->clips[0]].corpus, 1);
        pass.totals = tensor_cols(sums, 0, TOTAL_COUNT);
        pass.histogram = tensor_cols(sums, TOTAL_COUNT, sums.cols - TOTAL_COUNT);
        if (clips->labels)
            decode_clip(validation, &pass, batch, counts[SCORED] % shown_every == 0);
        else
            forward(validation, &pass, batch);
        if (++counts[SCORED] % CLIPS_BETWEEN_WAITS == 0)
            model->device->runtime.finish(model->device, STREAM_COMPUTE);
    }
    loader_stop(loader);
}

static Score pooled_score(const ModelConfig *config, double *sums) {
    if (scoring_of(config)->pool)
        scoring_of(config)->pool(config, sums, sums + TOTAL_COUNT);
    return score_from_totals(scoring_of(config)->statistics, sums);
}

int64_t validation_run(Validation *validation, Score *score) {
    const Model *model = validation->model;
    const int64_t corpora = validation->sums.rows, width = validation->sums.cols;
    op_zero(model->device, &(ZeroOp){.output = validation->sums});
    int64_t counts[COUNT_KINDS] = {0};
    decoded_clips_clear(&validation->decoded);
    score_own_clips(validation, counts);
    double *sums = NEW(double, (corpora + 1) * width), *all = sums + corpora * width;
    tensor_read(model->device, sums, validation->sums);
    for (int64_t corpus = 0; validation->recipe.clips->labels && corpus < corpora; corpus++)
        scoring_of(&model->config)->add_errors(sums + corpus * width, validation->decoded.errors[corpus]);
    world_meet();
    world_sum_integers(counts, COUNT_KINDS);
    world_sum_doubles(sums, corpora * width);
    bad_clips_exchange(&validation->bad);
    validation->out_of_reach = counts[OUT_OF_REACH];
    validation->was_cut_short = counts[RANKS_STOPPED] > 0 || validation->bad.met_outage;

    for (int64_t i = 0; i < corpora * width; i++)
        all[i % width] += sums[i];
    for (int64_t corpus = 0; corpus < corpora; corpus++)
        validation->by_corpus[corpus] = pooled_score(&model->config, sums + corpus * width);
    *score = pooled_score(&model->config, all);
    free(sums);
    return counts[SCORED];
}
