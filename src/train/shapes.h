/* The shapes of a run's batches, and the memory that they need. */
#pragma once

#include "data/buckets.h"
#include "model/model.h"
#include "src/settings/settings.h"

typedef struct {
    BatchShape items[MAX_BUCKETS];
    int64_t count;
    int64_t feeder_bytes; /* of the largest */
} Shapes;

Shapes bucket_shapes(const Buckets *buckets, const ModelConfig *config);

/* One bucket of clips of max_seconds. */
Buckets longest_bucket(const DataSettings *data);

/* Bytes on the device, for one rank. */
typedef struct {
    int64_t parameters; /* weights, gradients and moments */
    int64_t activations, audio;
    int64_t total;
} MemoryNeed;

MemoryNeed memory_need(const ModelConfig *config, DataType compute_type, const Shapes *shapes);

/* Refuses a run that cannot fit, with the figures and a setting that would. */
bool check_memory(const Settings *settings, Device *device, const Shapes *shapes, Error *error);
