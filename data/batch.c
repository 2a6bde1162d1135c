#include "data/batch.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

static void size_batch(HostBatch *batch, MaskRule mask, int64_t rows, int64_t samples, RandomKey key) {
    batch->rows = rows;
    batch->samples = samples;
    batch->frames = frames_in(mask, samples);
    batch->key = key;
    batch->bad.count = 0;
    RESERVE(batch->wave, batch->wave_capacity, rows * samples);
    RESERVE(batch->mask, batch->mask_capacity, rows * batch->frames);
    RESERVE(batch->clips, batch->clips_capacity, rows);
}

static void start_batch(HostBatch *batch, MaskRule mask, int64_t rows, int64_t samples, RandomKey key) {
    size_batch(batch, mask, rows, samples, key);
    batch->masked = draw_masks(mask, rows, batch->frames, key, batch->mask);
}

void start_padded_batch(HostBatch *batch, MaskRule mask, int64_t rows, int64_t samples, int64_t most_labels,
                        RandomKey key) {
    size_batch(batch, mask, rows, samples, key);
    batch->masked = 0;
    batch->most_labels = most_labels;
    batch->channels = mask.channels;
    RESERVE(batch->lengths, batch->lengths_capacity, rows);
    RESERVE(batch->channel_mask, batch->channel_mask_capacity, rows * mask.channels);
    RESERVE(batch->labels, batch->labels_capacity, max64(rows * most_labels, 1));
    RESERVE(batch->label_counts, batch->label_counts_capacity, rows);
    memset(batch->mask, 0, (size_t)(rows * batch->frames));
    memset(batch->channel_mask, 0, (size_t)(rows * mask.channels));
    memset(batch->labels, 0, (size_t)(rows * most_labels) * sizeof *batch->labels);
}

void pad_into_row(HostBatch *batch, int64_t row, const float *wave, int64_t samples) {
    float *padded = batch->wave + row * batch->samples;
    memcpy(padded, wave, (size_t)samples * sizeof *wave);
    memset(padded + samples, 0, (size_t)(batch->samples - samples) * sizeof *wave);
}

static void mask_padded_row(HostBatch *batch, MaskRule mask, int64_t row) {
    draw_clip_masks(mask, frames_in(mask, batch->lengths[row]), batch->key, row,
                    batch->mask + row * batch->frames, batch->channel_mask + row * batch->channels);
}

/* Into batch->whole_clip, or onto its list of bad clips. */
static bool read_clip(const BatchRecipe *recipe, int64_t index, HostBatch *batch) {
    const Clip clip = recipe->clips->items[index];
    RESERVE(batch->whole_clip, batch->whole_clip_capacity, clip.length);
    AudioProblem problem = recording_read(recordings_of(recipe->clips, clip), clip.recording, clip.start,
                                          clip.length, batch->whole_clip);
    if (!problem && !recipe->clips->keeps_silence)
        problem = check_audible(batch->whole_clip, clip.length);
    if (problem)
        APPEND(&batch->bad, (BadClip){index, problem});
    else if (recipe->normalize)
        normalize_wave(batch->whole_clip, clip.length, recipe->wave_epsilon);
    return !problem;
}

/* The row of a clip that cannot be read is silent, and has NO_LABELS. */
static bool read_padded_row(const BatchRecipe *recipe, int64_t index, int64_t row, HostBatch *batch) {
    const Clip clip = recipe->clips->items[index];
    const bool is_read = read_clip(recipe, index, batch);
    const int64_t samples = is_read ? min64(clip.length, batch->samples) : 0,
                  count = is_read ? label_count(recipe->clips, clip) : NO_LABELS;
    pad_into_row(batch, row, batch->whole_clip, samples);
    for (int64_t i = 0; i < count; i++)
        batch->labels[row * batch->most_labels + i] = labels_of(recipe->clips, clip)[i];
    batch->clips[row] = index;
    batch->lengths[row] = (int32_t)min64(clip.length, batch->samples);
    batch->label_counts[row] = (int32_t)count;
    return is_read;
}

void host_batch_free(HostBatch *batch) {
    free(batch->lengths);
    free(batch->channel_mask);
    free(batch->labels);
    free(batch->label_counts);
    free(batch->wave);
    free(batch->mask);
    free(batch->clips);
    free(batch->bad.items);
    free(batch->whole_clip);
    *batch = (HostBatch){0};
}

/* ---- Training ---- */

typedef struct {
    BatchRecipe recipe;
    Sampler sampler;
    DataPosition position;
    Range share;
    Draw draws[]; /* of the current update */
} Training;

static bool is_in_batch(const HostBatch *batch, int64_t clip) {
    for (int64_t row = 0; row < batch->rows; row++)
        if (batch->clips[row] == clip)
            return true;
    return false;
}

/* Tries clips that are new to the batch: of the same corpus and bucket, and then any that is long enough.
 * Failing that, it tries any clip at all. */
static bool read_replacement(const BatchRecipe *recipe, const Bucket *bucket, int64_t row, HostBatch *batch) {
    enum { ALIKE_TRIES = 8, NEW_TRIES = 16, ALL_TRIES = 128 };
    const RandomStream stream = random_stream(batch->key, RANDOM_REPLACEMENT, row);
    const Stratum *own = bucket->strata;
    while (own->corpus != recipe->clips->items[batch->clips[row]].corpus)
        own++;
    for (int64_t try = 0; try < ALL_TRIES && !met_outage(batch); try++) {
        const Range among = try < ALIKE_TRIES
                                ? (Range){own->first, own->first + own->count}
                                : (Range){try < NEW_TRIES ? bucket->first : 0, recipe->clips->count};
        const int64_t clip = among.begin + random_below(stream, try, among.end - among.begin);
        if ((try >= NEW_TRIES || !is_in_batch(batch, clip)) && read_clip(recipe, clip, batch)) {
            batch->clips[row] = clip;
            return true;
        }
    }
    return false;
}

/* A replacement that is too short is repeated. */
static void crop_into_row(HostBatch *batch, int64_t row, int64_t length) {
    const int64_t slack = max64(length - batch->samples, 0);
    const int64_t offset = random_below(random_stream(batch->key, RANDOM_CROP, 0), row, slack + 1);
    for (int64_t done = 0; done < batch->samples; done += length)
        memcpy(batch->wave + row * batch->samples + done, batch->whole_clip + offset,
               (size_t)min64(length, batch->samples - done) * sizeof(float));
}

static void choose_draw(void *state, int64_t number, HostBatch *batch) {
    Training *training = state;
    const int64_t in_share = number % (training->share.end - training->share.begin);
    if (in_share == 0)
        draw_update(&training->sampler, &training->position, training->draws);
    batch->draw = training->draws[training->share.begin + in_share];
}

static void load_draw(const void *state, int64_t number, HostBatch *batch) {
    (void)number;
    const BatchRecipe *recipe = &((const Training *)state)->recipe;
    const Sampler *sampler = &((const Training *)state)->sampler;
    const Draw draw = batch->draw;
    const Bucket *bucket = &sampler->buckets->items[draw.bucket];
    start_batch(batch, recipe->mask, bucket->batch_rows, bucket->samples,
                random_key(sampler->seed, draw.attempt, draw.micro_batch));
    for (int64_t row = 0; row < batch->rows; row++)
        batch->clips[row] = drawn_clip(sampler, draw, row);
    for (int64_t row = 0; row < batch->rows; row++) {
        if (read_clip(recipe, batch->clips[row], batch) || read_replacement(recipe, bucket, row, batch))
            crop_into_row(batch, row, recipe->clips->items[batch->clips[row]].length);
        else
            batch->rows = 0;
    }
}

static void load_padded_draw(const void *state, int64_t number, HostBatch *batch) {
    (void)number;
    const BatchRecipe *recipe = &((const Training *)state)->recipe;
    const Sampler *sampler = &((const Training *)state)->sampler;
    const Draw draw = batch->draw;
    const Bucket *bucket = &sampler->buckets->items[draw.bucket];
    start_padded_batch(batch, recipe->mask, draw.rows, bucket->samples, bucket->most_labels,
                       random_key(sampler->seed, draw.attempt, draw.micro_batch));
    for (int64_t row = 0; row < batch->rows; row++) {
        if (read_padded_row(recipe, drawn_clip(sampler, draw, row), row, batch))
            mask_padded_row(batch, recipe->mask, row);
        else if (met_outage(batch))
            batch->rows = 0;
    }
}

BatchSource training_source(const BatchRecipe *recipe, const Sampler *sampler, DataPosition position,
                            Range share) {
    Training *training = allocate(1, sizeof(Training) + (size_t)sampler->batches_per_update * sizeof(Draw));
    *training = (Training){*recipe, *sampler, position, share};
    return (BatchSource){share.end > share.begin ? INT64_MAX : 0, choose_draw,
                         recipe->clips->are_whole ? load_padded_draw : load_draw, training};
}

/* ---- Scoring ---- */

typedef struct {
    BatchRecipe recipe;
    int64_t max_samples, first, step;
    const int64_t *order;
} Scoring;

static void load_for_scoring(const void *state, int64_t number, HostBatch *batch) {
    const Scoring *scoring = state;
    const BatchRecipe *recipe = &scoring->recipe;
    const ClipList *clips = recipe->clips;
    const int64_t place = scoring->first + number * scoring->step,
                  index = scoring->order ? scoring->order[place] : place;
    const int64_t samples = min64(clips->items[index].length, scoring->max_samples);
    const RandomKey key = {0, clip_identity(clips, index)};
    if (clips->are_whole) {
        const int64_t labels = clips->labels ? max64(label_count(clips, clips->items[index]), 1) : 0;
        start_padded_batch(batch, recipe->mask, 1, samples, labels, key);
        batch->rows = read_padded_row(recipe, index, 0, batch);
        return;
    }
    start_batch(batch, recipe->mask, 1, samples, key);
    batch->clips[0] = index;
    batch->rows = read_clip(recipe, index, batch);
    memcpy(batch->wave, batch->whole_clip, (size_t)(batch->rows * samples) * sizeof(float));
}

BatchSource scoring_source(const BatchRecipe *recipe, int64_t max_samples, int64_t first, int64_t step,
                           const int64_t *order) {
    Scoring *scoring = NEW(Scoring, 1);
    *scoring = (Scoring){*recipe, max_samples, first, step, order};
    return (BatchSource){ceil_div(max64(recipe->clips->count - first, 0), step), NULL, load_for_scoring,
                         scoring};
}

/* ---- Noise ---- */

typedef struct {
    MaskRule mask;
    int64_t rows, samples;
    bool is_padded;
    NoiseLabels labels;
} Noise;

int64_t noise_label_count(MaskRule mask, int64_t samples, NoiseLabels labels) {
    const int64_t wanted = (int64_t)(labels.per_second * (double)samples / SAMPLE_RATE);
    return labels.classes ? max64(min64(wanted, frames_in(mask, samples) / 2), 1) : 0;
}

/* All but the wave. */
static void start_noise(const Noise *noise, RandomKey key, HostBatch *batch) {
    if (!noise->is_padded) {
        start_batch(batch, noise->mask, noise->rows, noise->samples, key);
        return;
    }
    const int64_t count = noise_label_count(noise->mask, noise->samples, noise->labels);
    start_padded_batch(batch, noise->mask, noise->rows, noise->samples, count, key);
    for (int64_t row = 0; row < batch->rows; row++) {
        batch->lengths[row] = (int32_t)noise->samples;
        batch->label_counts[row] = (int32_t)count;
        mask_padded_row(batch, noise->mask, row);
    }
    const RandomStream stream = random_stream(key, RANDOM_TEST_DATA, 1);
    for (int64_t i = 0; i < batch->rows * count; i++)
        batch->labels[i] = (int32_t)(1 + random_below(stream, i, noise->labels.classes - 1));
}

static void fill_with_noise(HostBatch *batch) {
    memset(batch->clips, 0, (size_t)batch->rows * sizeof *batch->clips);
    random_fill_uniform(batch->wave, batch->rows * batch->samples,
                        random_stream(batch->key, RANDOM_TEST_DATA, 0), -1, 1);
}

void generate_padded_batch(MaskRule mask, int64_t rows, int64_t samples, NoiseLabels labels, RandomKey key,
                           HostBatch *batch) {
    start_noise(&(Noise){mask, rows, samples, true, labels}, key, batch);
    fill_with_noise(batch);
}

void generate_batch(MaskRule mask, int64_t rows, int64_t samples, RandomKey key, HostBatch *batch) {
    start_batch(batch, mask, rows, samples, key);
    fill_with_noise(batch);
}

/* The loader fills its few batches at once, and they keep their noise: making it is no part of an update. */
static void load_noise(const void *state, int64_t number, HostBatch *batch) {
    const bool is_new = batch->rows == 0;
    start_noise(state, random_key(0, 0, number), batch);
    if (is_new)
        fill_with_noise(batch);
}

BatchSource noise_source(MaskRule mask, int64_t rows, int64_t samples, const NoiseLabels *padded) {
    Noise *noise = NEW(Noise, 1);
    *noise = (Noise){mask, rows, samples, padded != NULL, padded ? *padded : (NoiseLabels){0}};
    return (BatchSource){INT64_MAX, NULL, load_noise, noise};
}
