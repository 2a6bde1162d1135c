#include "src/engine/shapes.h"

#include "model/frame_values.h"

#include <stdlib.h>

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

PaddedShapes scoring_shapes(const ClipList *clips, const ModelConfig *config, int64_t max_samples,
                            Batching batching) {
    LengthTally tally = {0};
    int64_t most_labels = 1;
    for (const Clip *clip = clips->items; clip < clips->items + clips->count; clip++) {
        const int64_t samples = is_recogniser(config) ? clip->length : min64(clip->length, max_samples);
        tally_length(&tally, frame_count(config, max_samples), frame_count(config, samples));
        most_labels = max64(most_labels, label_count(clips, *clip));
    }
    PaddedShapes shapes = padded_shapes(&tally, config, batching);
    free(tally.items);
    for (BatchShape *shape = shapes.items; shape < shapes.items + shapes.count; shape++) {
        const BatchShape alone = lone_clip_shape(config, shape->samples);
        shape->masked = alone.masked;
        shape->labels = min64(alone.labels, most_labels);
    }
    return shapes;
}

FeederSize plan_scoring_shape(Model *model, BatchShape shape, FeederSize size) {
    model_plan(model, shape, false);
    if (is_recogniser(&model->config)) {
        model->device->planning = true;
        choose_best_tokens(model, model->heads->output);
        model->device->planning = false;
    }
    return feeder_size(size, shape, &model->config);
}

FeederSize plan_scoring(Model *model, const PaddedShapes *shapes) {
    FeederSize size = {0};
    if (model->device->is_host && shapes->count > 0)
        return plan_scoring_shape(model, lone_clip_shape(&model->config, longest_shape(shapes).samples),
                                  size);
    for (int64_t i = 0; i < shapes->count; i++)
        size = plan_scoring_shape(model, shapes->items[i], size);
    return size;
}

Shapes dataset_shapes(const Dataset *dataset, const Settings *settings, const Device *device) {
    Shapes shapes = bucket_shapes(&dataset->buckets, &settings->model);
    shapes.are_mixed = !dataset->sampler.sync_buckets;
    const ClipList *scored = &dataset->valid.clips;
    if (scored->count > 0) /* in batches no larger than training's, whose memory they then fit in */
        shapes.scored = scoring_shapes(scored, &settings->model, longest_validation_clip(scored, settings),
                                       batching_on(device, shapes.feeder.rows));
    return shapes;
}

Buckets longest_bucket(const DataSettings *data) {
    const BucketLimits limits = bucket_limits(data);
    const int64_t samples = limits.lengths.max_samples, rows = rows_for_length(limits, samples);
    return (Buckets){.items = {{.samples = samples, .batch_rows = rows}}, .count = 1};
}
