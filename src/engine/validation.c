#include "src/engine/validation.h"

#include "base/activity.h"
#include "base/alloc.h"
#include "dist/world.h"
#include "src/engine/shapes.h"
#include "src/engine/sweep.h"

#include <stdlib.h>

enum { CLIPS_BETWEEN_WAITS = 16, CLIPS_TO_SHOW = 3 };

/* A recogniser's clip that does not go through at once. Any other model is scored on the start of it. */
static bool is_long(const Validation *validation, Clip clip) {
    return is_recogniser(&validation->model->config) && clip.length > validation->max_samples;
}

bool validation_prepare(Validation *validation, SkippedList *bad_clip_list, Error *error) {
    Model *model = validation->model;
    const BatchShape longest = lone_clip_shape(&model->config, validation->max_samples);
    model_plan(model, longest, false);
    const ClipList *clips = validation->recipe.clips;
    for (int64_t i = 0; i < clips->count; i++)
        if (is_long(validation, clips->items[i])) {
            plan_frame_scores(model, validation->max_samples);
            break;
        }
    validation->bad = bad_clips_create(clips, bad_clip_list);
    return feeder_create(&validation->feeder, model, feeder_size((FeederSize){0}, longest, &model->config),
                         CLIPS_BETWEEN_WAITS, error) &&
           tensor_create(model->device, TYPE_F64, clips->corpora,
                         TOTAL_COUNT + histogram_size(&model->config), &validation->sums, error);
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

/* Such a clip has no labels, and goes through as in `w2v-eval transcribe`. */
static AudioProblem decode_long_clip(Validation *validation, Clip clip) {
    const BatchRecipe *recipe = &validation->recipe;
    const ModelConfig *config = &validation->model->config;
    const Inference inference = {.model = validation->model,
                                 .normalize = recipe->normalize,
                                 .window_frames = frame_count(config, validation->max_samples),
                                 .states = {0, 1},
                                 .scores_frames = true,
                                 .width = config->classes,
                                 .cuts_at_pauses = true};
    DecodedClips *decoded = &validation->decoded;
    Sweep sweep = sweep_alone(&inference, recordings_of(recipe->clips, clip),
                              (Range){clip.recording, clip.recording + 1});
    Piece piece = {0};
    while (sweep_next(&sweep, &piece) && !piece.problem) {
        if (piece.values)
            decode_window(&decoded->clip.emissions, decoded->vocabulary, piece.values, piece.frames,
                          piece.follows_pause);
        activity_pulse();
    }
    sweep_free(&sweep);
    return piece.problem;
}

static AudioProblem score_clip(Validation *validation, Pass *pass, const HostBatch *batch, bool keeps_text) {
    const ClipList *clips = validation->recipe.clips;
    const Clip clip = clips->items[batch->clips[0]];
    const bool decodes = is_recogniser(&validation->model->config);
    AudioProblem problem = batch->rows == 0 ? batch->bad.items[0].problem : AUDIO_OK;
    if (!problem && is_long(validation, clip)) {
        problem = decode_long_clip(validation, clip);
    } else if (!problem) {
        const Tensor sums = tensor_rows(validation->sums, clip.corpus, 1);
        pass->totals = tensor_cols(sums, 0, TOTAL_COUNT);
        pass->histogram = tensor_cols(sums, TOTAL_COUNT, sums.cols - TOTAL_COUNT);
        feeder_send(&validation->feeder, batch);
        pass->batches = feeder_receive(&validation->feeder);
        model_forward(validation->model, pass);
        pass->same_weights = true;
        if (decodes)
            decode_output(&validation->decoded, validation->model);
    }
    if (problem) /* all its words then count as deleted */
        clear_decoding(&validation->decoded.clip);
    if (decodes)
        finish_clip(&validation->decoded, clips, batch->clips[0], keeps_text && !problem);
    return problem;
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
        const BadClip met = {batch->clips[0],
                             score_clip(validation, &pass, batch, counts[SCORED] % shown_every == 0)};
        bad_clip_note(&validation->bad, met);
        counts[OUT_OF_REACH] += is_transient(met.problem) || met.problem == AUDIO_CHANGED;
        if (validation->meter)
            meter_show(validation->meter, batch->clips[0]);
        else
            activity_pulse();
        if (!met.problem && ++counts[SCORED] % CLIPS_BETWEEN_WAITS == 0)
            model->device->runtime.finish(model->device, STREAM_COMPUTE);
    }
    loader_stop(loader);
}

static Score pooled_score(const ModelConfig *config, double *sums) {
    if (scoring_of(config)->pool)
        scoring_of(config)->pool(config, sums, sums + TOTAL_COUNT);
    return score_from_totals(statistics_of(config), sums);
}

int64_t validation_run(Validation *validation, Score *score) {
    const Model *model = validation->model;
    const int64_t corpora = validation->sums.rows, width = validation->sums.cols;
    op_zero(model->device, &(ZeroOp){.output = validation->sums});
    int64_t counts[COUNT_KINDS] = {0};
    if (is_recogniser(&model->config))
        decoded_clips_start(&validation->decoded, validation->recipe.clips, is_leader());
    score_own_clips(validation, counts);
    double *sums = NEW(double, (corpora + 1) * width), *all = sums + corpora * width;
    tensor_read(model->device, sums, validation->sums);
    for (int64_t corpus = 0; is_recogniser(&model->config) && corpus < corpora; corpus++)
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
