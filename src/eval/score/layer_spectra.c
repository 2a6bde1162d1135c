#include "src/eval/score/layer_spectra.h"

#include "base/alloc.h"
#include "data/loader.h"
#include "dist/world.h"
#include "src/eval/maths/effective_rank.h"

#include <stdlib.h>

static int64_t clip_step(const Validation *validation) {
    const ClipList *clips = validation->recipe.clips;
    int64_t frames = 0;
    for (int64_t i = 0; i < clips->count; i++)
        frames += frames_in(validation->recipe.mask, min64(clips->items[i].length, validation->max_samples));
    return max64(ceil_div(frames, RANKME_FRAMES), 1);
}

/* The host takes longer over a clip's products than a GPU over its states, so clips go one at a time. */
ClipQueue *queue_for_spectra(const Validation *validation, Error *error) {
    BatchShape lone = longest_shape(&validation->shapes);
    lone.clips = lone.most_clips = 1;
    const FrameRequest request = {HIDDEN_STATES, all_states(&validation->model->config)};
    return clip_queue_create(validation->model, request, &(PaddedShapes){{lone}, 1}, error);
}

static int64_t add_own_clips(Validation *validation, ClipQueue *queue, double *grams) {
    const Range states = all_states(&validation->model->config);
    const int64_t width = validation->model->config.encoder_embed_dim, step = clip_step(validation);
    float *values =
        NEW(float, states.end *frames_in(validation->recipe.mask, validation->max_samples) * width);
    Loader *loader = loader_start(scoring_source(&validation->recipe, validation->max_samples,
                                                 step * world().rank, step * world().size, NULL),
                                  validation->workers);
    Meter meter = meter_start("effective ranks", ceil_div(validation->recipe.clips->count, step), "clips");
    int64_t used = 0;
    for (const HostBatch *batch; (batch = loader_next(loader)); used += batch->rows) {
        bad_clips_note(&validation->bad, batch);
        meter_show(&meter, batch->clips[0] / step);
        if (batch->rows == 0)
            continue;
        const int64_t frames = batch->frames;
        queue->add(queue, batch->wave, batch->samples);
        queue->read(queue, (Range){0, frames}, values);
        queue->drop(queue);
#pragma omp parallel for schedule(dynamic)
        for (int64_t state = 0; state < states.end; state++)
            add_to_gram(grams + state * width * width, values + state * frames * width, frames, width);
    }
    meter_stop();
    loader_stop(loader);
    free(values);
    return used;
}

int64_t measure_effective_ranks(Validation *validation, ClipQueue *queue, double *effective_ranks) {
    const ModelConfig *config = &validation->model->config;
    const int64_t states = all_states(config).end, width = config->encoder_embed_dim;
    double *grams = NEW(double, states *width *width);
    int64_t clips = add_own_clips(validation, queue, grams);
    world_meet();
    world_sum_integers(&clips, 1);
    world_sum_doubles(grams, states * width * width);
    bad_clips_exchange(&validation->bad);
#pragma omp parallel for schedule(dynamic)
    for (int64_t state = 0; state < states; state++)
        effective_ranks[state] =
            state % world().size == world().rank ? effective_rank(grams + state * width * width, width) : 0;
    world_sum_doubles(effective_ranks, states);
    free(grams);
    return clips;
}
