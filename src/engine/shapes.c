#include "src/engine/shapes.h"

void add_shape(Shapes *shapes, BatchShape shape, const ModelConfig *config) {
    REQUIRE(shapes->count < COUNT_OF(shapes->items));
    shapes->items[shapes->count++] = shape;
    shapes->feeder = feeder_size(shapes->feeder, shape, config);
}

BatchShape lone_clip_shape(const ModelConfig *config, int64_t samples) {
    const int64_t frames = frame_count(config, samples);
    const Needs needs = needs_of(config);
    return (BatchShape){1, samples, needs.reads_only_masked ? most_masked(mask_rule(config), frames) : 0,
                        needs.targets == TARGETS_TOKENS ? frames : 0, needs.whole_clips};
}

Shapes bucket_shapes(const Buckets *buckets, const ModelConfig *config) {
    Shapes shapes = {.clips = buckets->dropped};
    for (const Bucket *bucket = buckets->items; bucket < buckets->items + buckets->count; bucket++) {
        BatchShape shape = lone_clip_shape(config, bucket->samples);
        shape.clips = bucket->batch_rows;
        if (shape.labels > 0)
            shape.labels = bucket->most_labels
                               ? bucket->most_labels
                               : noise_label_count(mask_rule(config), shape.samples, USUAL_LABELS);
        add_shape(&shapes, shape, config);
        shape.clips--;
        if (bucket->short_batches > 0)
            add_shape(&shapes, shape, config);
        shapes.clips += bucket->count;
        shapes.frames += bucket->count * frame_count(config, bucket->samples);
    }
    return shapes;
}

Shapes dataset_shapes(const Dataset *dataset, const Settings *settings) {
    Shapes shapes = bucket_shapes(&dataset->buckets, &settings->model);
    shapes.are_mixed = !dataset->sampler.sync_buckets;
    if (has_whole_clips(dataset))
        shapes.longest_scored = longest_validation_clip(&dataset->valid.clips, settings);
    return shapes;
}

Buckets longest_bucket(const DataSettings *data) {
    const BucketLimits limits = bucket_limits(data);
    const int64_t samples = limits.lengths.max_samples, rows = rows_for_length(limits, samples);
    return (Buckets){.items = {{.samples = samples, .batch_rows = rows}}, .count = 1};
}
