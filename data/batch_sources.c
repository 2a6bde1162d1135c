/* The orders in which batches are loaded. */
#include "data/loader.h"

#include "base/alloc.h"

typedef struct {
    BatchRecipe recipe;
    Sampler sampler;
    DataPosition position;
    Range share;
    int64_t next;
    Draw draws[]; /* of the current update */
} Training;

static bool next_training_job(void *state, LoadJob *job) {
    Training *training = state;
    if (training->share.begin == training->share.end)
        return false;
    if (training->next == training->share.end) {
        draw_update(&training->sampler, &training->position, training->draws);
        training->next = training->share.begin;
    }
    job->draw = training->draws[training->next++];
    return true;
}

static void load_for_training(const void *state, LoadJob job, HostBatch *batch) {
    const Training *training = state;
    load_training_batch(&training->recipe, &training->sampler, job.draw, batch);
}

BatchSource training_source(const BatchRecipe *recipe, const Sampler *sampler, DataPosition position,
                            Range share) {
    Training *training = allocate(1, sizeof(Training) + (size_t)sampler->batches_per_update * sizeof(Draw));
    *training = (Training){*recipe, *sampler, position, share, share.end};
    return (BatchSource){next_training_job, load_for_training, training};
}

typedef struct {
    BatchRecipe recipe;
    int64_t max_samples, next, step;
} Scoring;

static bool next_scoring_job(void *state, LoadJob *job) {
    Scoring *scoring = state;
    *job = (LoadJob){.index = scoring->next};
    scoring->next += scoring->step;
    return job->index < scoring->recipe.clips->count;
}

static void load_for_scoring(const void *state, LoadJob job, HostBatch *batch) {
    const Scoring *scoring = state;
    load_scoring_batch(&scoring->recipe, job.index, scoring->max_samples, batch);
}

BatchSource scoring_source(const BatchRecipe *recipe, int64_t max_samples, int64_t part, int64_t parts) {
    Scoring *scoring = NEW(Scoring, 1);
    *scoring = (Scoring){*recipe, max_samples, part, parts};
    return (BatchSource){next_scoring_job, load_for_scoring, scoring};
}

typedef struct {
    MaskRule mask;
    int64_t rows, samples, next;
} Noise;

static bool next_noise_job(void *state, LoadJob *job) {
    *job = (LoadJob){.index = ((Noise *)state)->next++};
    return true;
}

static void load_noise(const void *state, LoadJob job, HostBatch *batch) {
    const Noise *noise = state;
    generate_batch(noise->mask, noise->rows, noise->samples, random_key(0, job.index, 0), batch);
}

BatchSource noise_source(MaskRule mask, int64_t rows, int64_t samples) {
    Noise *noise = NEW(Noise, 1);
    *noise = (Noise){mask, rows, samples, 0};
    return (BatchSource){next_noise_job, load_noise, noise};
}
