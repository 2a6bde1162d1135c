/* A micro-batch on the host: decoded, normalised, cropped or padded, and masked. */
#pragma once

#include "data/sampling/mask.h"
#include "data/sampling/sampler.h"

typedef struct {
    const ClipList *clips;
    MaskRule mask;
    bool normalize;
    double wave_epsilon;
} BatchRecipe;

typedef struct {
    int64_t clip; /* or a recording, where those are read whole */
    AudioProblem problem;
} BadClip;

/* Start from {0}; free `items` when done. */
typedef struct {
    BadClip *items;
    int64_t count, capacity;
} BadList;

typedef struct {
    int64_t rows, samples, frames; /* no rows: nothing usable was found, or see met_outage() */
    int64_t masked;                /* frames in each row; if it is padded 0, or the most if it is collated */
    RandomKey key;
    Draw draw;      /* in training */
    float *wave;    /* [rows, samples] */
    uint8_t *mask;  /* [rows, frames] */
    int64_t *clips; /* [rows] */
    BadList bad;    /* met on the way */

    /* If it is padded, each row is one whole clip, normalised and masked as if it were alone. Past its
     * length, `wave` and `mask` are 0. */
    int64_t most_labels;   /* from 1 to `frames`, and in training the bucket's. 0 without labels. */
    int64_t most_rows;     /* only if it is collated */
    int64_t channels;      /* the model's width */
    int32_t *lengths;      /* [rows], in samples: always enough for one frame */
    uint8_t *channel_mask; /* [rows, channels]: 1 where a channel is to be zeroed */
    int32_t *labels;       /* [rows, most_labels], and 0 past a row's count */
    int32_t *label_counts; /* [rows]. A row with NO_LABELS (−1) counts for nothing in the loss or its divisor.
                              In training it is silence that stands for a clip that could not be read. */

    float *whole_clip;
    int64_t wave_capacity, mask_capacity, clips_capacity, whole_clip_capacity;
    int64_t lengths_capacity, channel_mask_capacity, labels_capacity, label_counts_capacity;
} HostBatch;

/* Whether it is empty because a wait for storage has ended in vain. */
static inline bool met_outage(const HostBatch *batch) {
    return batch->bad.count > 0 && batch->bad.items[batch->bad.count - 1].problem == AUDIO_OUTAGE;
}

/* With no masks. It leaves the wave, the lengths and the labels' counts to be filled. */
void start_padded_batch(HostBatch *batch, MaskRule mask, int64_t rows, int64_t samples, int64_t most_labels,
                        RandomKey key);
void pad_into_row(HostBatch *batch, int64_t row, const float *wave, int64_t samples);

/* Noise, for benchmarks. Reuses the batch's memory; start from {0}. */
void generate_batch(MaskRule mask, int64_t rows, int64_t samples, RandomKey key, HostBatch *batch);

typedef struct {
    int64_t classes; /* class 0 is the blank; with none, there are no labels */
    double per_second;
} NoiseLabels;

/* Of a row of labelled noise: few enough to be aligned, whatever they are. */
int64_t noise_label_count(MaskRule mask, int64_t samples, NoiseLabels labels);

/* The same as a padded batch. Every row has the full length. */
void generate_padded_batch(MaskRule mask, int64_t rows, int64_t samples, NoiseLabels labels, RandomKey key,
                           HostBatch *batch);
void host_batch_free(HostBatch *batch);

/* A numbered series of batches, for the loader. */
typedef struct {
    int64_t count;
    void (*choose)(void *state, int64_t number, HostBatch *batch); /* optional: first, and in their order */
    void (*load)(const void *state, int64_t number, HostBatch *batch); /* from several threads at once */
    void *state;                                                       /* the loader frees it */
} BatchSource;

/* This rank's `share` of the micro-batches of every update from `position` on. An unusable clip is replaced
 * by one that depends only on its place in the stream, or, if it is whole, by silence. */
BatchSource training_source(const BatchRecipe *recipe, const Sampler *sampler, DataPosition position,
                            Range share);

/* Every `step`-th clip from number `first` on: alone, cut to max_samples, and with a key that comes from its
 * identity. A whole clip has no masks, and it may have NO_LABELS. The optional `order` lists all clips, and
 * must outlast the loader. */
BatchSource scoring_source(const BatchRecipe *recipe, int64_t max_samples, int64_t first, int64_t step,
                           const int64_t *order);

/* Endless noise of one shape, in padded batches with those labels unless they are NULL. */
BatchSource noise_source(MaskRule mask, int64_t rows, int64_t samples, const NoiseLabels *padded);
