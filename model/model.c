#include "model/model.h"

#include "base/activity.h"
#include "base/alloc.h"

#include <stdlib.h>

static void make_room_for_heads(Model *model, int64_t count) {
    RESERVE(model->heads, model->head_capacity, count);
    while (model->head_count < count)
        model->heads[model->head_count++] = (HeadRun){allocate(1, model->head->activations_size)};
}

Model *model_assemble(const ModelConfig *config, const Head *head, Device *device) {
    Model *model = NEW(Model, 1);
    model->config = *config;
    model->device = model->arena.device = device;
    model->head = head;
    make_room_for_heads(model, 1);
    model->parameters = parameters_declare(config, head->declare, device->compute_type);
    return model;
}

void model_destroy(Model *model) {
    if (!model)
        return;
    arena_destroy(&model->arena);
    parameters_destroy(&model->parameters, model->device);
    for (int64_t i = 0; i < model->head_count; i++)
        free(model->heads[i].activations);
    free(model->heads);
    free(model->extractor.ends);
    free(model->encoder.runs);
    free(model);
}

/* Without keys no layer is dropped, so the pass takes the most memory that it can. */
static void plan_pass(Model *model, const BatchShape *shapes, const RandomKey *keys, int64_t count,
                      bool training) {
    activity_pulse(); /* cuDNN takes seconds over a shape */
    Pass pass = model_pass(model, training, 0);
    pass.drops_layers = keys != NULL;
    pass.totals = tensor_placeholder(TYPE_F64, 1, TOTAL_COUNT);
    pass.batches = (Batches){NEW(Batch, count), count};
    for (int64_t i = 0; i < count; i++) {
        pass.batches.items[i] = lay_out_batch(&(Layout){0}, shapes[i], &model->config);
        pass.batches.items[i].key = keys ? keys[i] : (RandomKey){0};
    }
    if (count > 1)
        pass.batches.row_origins = tensor_placeholder(TYPE_I32, last_segment(&pass).rows.end, 2);
    model->trains |= training;
    model->device->planning = true;
    model_forward(model, &pass);
    if (training)
        model_backward(model, &pass);
    model->device->planning = false;
    free(pass.batches.items);
}

void model_plan(Model *model, BatchShape shape, bool training) {
    plan_pass(model, &shape, NULL, 1, training);
}

/* No batch takes more activations among others than alone, and that bounds every mixture of shapes. The
 * device's ops need the most where all batches have the largest shape. */
void model_plan_joined(Model *model, BatchShape shape, int64_t count) {
    const int64_t planned_before = model->arena.peak;
    model->arena.peak = 0;
    model_plan(model, shape, true);
    model->arena.peak = max64(planned_before, count * model->arena.peak);
    if (count == 1)
        return;
    BatchShape *shapes = NEW(BatchShape, count);
    for (int64_t i = 0; i < count; i++)
        shapes[i] = shape;
    plan_pass(model, shapes, NULL, count, true);
    free(shapes);
}

void model_rehearse(Model *model, const BatchShape *shapes, const RandomKey *keys, int64_t count) {
    plan_pass(model, shapes, keys, count, true);
}

bool model_allocate(Model *model, Error *error) {
    return parameters_allocate(&model->parameters, model->device, model->trains, error) &&
           arena_commit(&model->arena, error) && model->device->runtime.commit_plans(model->device, error);
}

Pass model_pass(Model *model, bool training, int64_t updates_done) {
    return (Pass){.device = model->device,
                  .arena = &model->arena,
                  .config = &model->config,
                  .weights = model->parameters.weights,
                  .training = training,
                  .drops_layers = training,
                  .recompute = model->recompute,
                  .updates_done = updates_done};
}

void model_begin(Model *model, const Pass *pass) {
    model->arena.used = 0;
    positional_conv_prepare(pass, &model->encoder.position);
}

Tensor model_encode(Model *model, const Pass *pass, PenaltyOf *penalty_of) {
    const Tensor features = extractor_forward(pass, &model->extractor, penalty_of); /* [B·T, C] */
    model->feature_norm = norm_forward(pass, &pass->weights->feature_norm, (NormOp){.input = features});
    return encoder_forward(pass, &model->encoder, model->feature_norm.output);
}

static void score_lone_clip(Model *model, const Pass *pass, Batch clip, int64_t first_row) {
    Pass alone = *pass;
    alone.batches.items = &clip;
    const Range rows = {first_row, first_row + clip.row_of_frame.cols};
    const int64_t mark = model->arena.used;
    if (model->head->penalty)
        add_feature_penalty(&alone, tensor_row_range(model->feature_norm.input, rows), model->head->penalty);
    model->head->forward(&alone, model->heads->activations,
                         tensor_row_range(model->feature_norm.output, rows),
                         tensor_row_range(model->encoder.output, rows));
    model->arena.used = mark;
}

/* In planning, one clip that is as large as can be stands for all. */
static void forward_lone_clips(Model *model, const Pass *pass) {
    const Batch *batch = sole_batch(pass);
    Batch padded = *batch;
    padded.masked = (MaskedFrames){0}; /* so that the network leaves no frame out */
    Pass together = *pass;
    together.batches.items = &padded;
    const int64_t pitch = model_encode(model, &together, NULL).rows / batch->wave.rows;
    const bool planning = pass->device->planning;
    for (int64_t i = 0; i < (planning ? 1 : batch->wave.rows); i++) {
        const LoneClip clip =
            planning ? (LoneClip){batch->wave.cols, batch->masked.count} : batch->lone_clips[i];
        score_lone_clip(model, pass, lone_batch(batch, i, clip, pass->config), i * pitch);
    }
}

void model_forward(Model *model, const Pass *pass) {
    model_begin(model, pass);
    if (has_lone_clips(pass->batches.items)) {
        forward_lone_clips(model, pass);
        return;
    }
    const Tensor context = model_encode(model, pass, model->head->penalty);
    make_room_for_heads(model, pass->batches.count);
    FOR_SEGMENTS (segment, pass) {
        const Pass alone = pass_within(pass, segment);
        HeadRun *head = &model->heads[segment.index];
        head->output = model->head->forward(&alone, head->activations,
                                            tensor_row_range(model->feature_norm.output, segment.rows),
                                            tensor_row_range(context, segment.rows));
    }
}

/* Returns the context's gradient, unless only the head learns. */
static Tensor heads_backward(Model *model, const Pass *pass) {
    const Tensor d_context = pass->head_only ? (Tensor){0} : new_like(pass, model->encoder.output);
    FOR_SEGMENTS (segment, pass) {
        const Pass alone = pass_within(pass, segment);
        HeadRun *head = &model->heads[segment.index];
        head->d_masked_features =
            model->head->backward(&alone, head->activations,
                                  pass->head_only ? d_context : tensor_row_range(d_context, segment.rows));
    }
    return d_context;
}

void model_backward(Model *model, const Pass *pass) {
    const Weights *weights = pass->weights;
    const Tensor d_context = heads_backward(model, pass);
    if (pass->head_only)
        return;

    /* The normalised features make way for their gradient. The head is done with them, the encoder reads them
     * last for its projection's weights, and a norm's backward needs only its input. */
    const Tensor d_features = model->feature_norm.output;
    encoder_backward(pass, &model->encoder, d_context, d_features);
    FOR_SEGMENTS (segment, pass) {
        const Pass alone = pass_within(pass, segment);
        const Tensor d_masked = model->heads[segment.index].d_masked_features;
        if (tensor_present(d_masked))
            from_masked_frames(&alone, d_masked, tensor_row_range(d_features, segment.rows), ACCUMULATE);
    }
    norm_backward(
        pass, &weights->feature_norm,
        (NormBackwardOp){.forward = model->feature_norm, .d_sum = d_features, .d_output = d_features});
    announce_gradients(pass, &weights->feature_norm.bias);
    extractor_backward(pass, &model->extractor, d_features);
}
