/* The shapes of a run's batches. */
#pragma once

#include "data/batch.h"
#include "data/sampling/buckets.h"
#include "model/objectives/registry.h"
#include "src/corpus/dataset.h"

typedef struct {
    BatchShape items[2 * MAX_BUCKETS];
    int64_t count;
    int64_t feeder_bytes;   /* of the largest */
    int64_t clips, frames;  /* of all the buckets' clips together, with their padding */
    int64_t longest_scored; /* samples, if validation has clips that no bucket covers */
} Shapes;

void add_shape(Shapes *shapes, BatchShape shape, const ModelConfig *config);
Shapes bucket_shapes(const Buckets *buckets, const ModelConfig *config);
Shapes dataset_shapes(const Dataset *dataset, const Settings *settings);

/* What covers any one clip of up to so many samples, with its masks or its labels. */
BatchShape lone_clip_shape(const ModelConfig *config, int64_t samples);

/* Where there are no transcripts to count: those of read English. */
#define USUAL_LABELS ((NoiseLabels){.classes = 32, .per_second = 12})

/* One bucket for clips of max_seconds. It holds none, and has room for the usual labels. */
Buckets longest_bucket(const DataSettings *data);
