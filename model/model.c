#include "model/model.h"

#include "base/activity.h"
#include "base/alloc.h"

#include <stdlib.h>

Model *model_assemble(const ModelConfig *config, const Head *head, Device *device) {
    Model *model = NEW(Model, 1);
    model->config = *config;
    model->device = model->arena.device = device;
    model->head = head;
    model->head_activations = allocate(1, head->activations_size);
    model->parameters = parameters_declare(config, head->declare, device->compute_type);
    return model;
}

void model_destroy(Model *model) {
    if (!model)
        return;
    arena_destroy(&model->arena);
    parameters_destroy(&model->parameters, model->device);
    free(model->head_activations);
    free(model);
}

void model_plan(Model *model, BatchShape shape, bool training) {
    activity_pulse(); /* cuDNN takes seconds over a shape */
    const MaskedFrames masked = masked_frames(shape);
    Pass pass = model_pass(model, training, 0);
    pass.totals = tensor_placeholder(TYPE_F64, 1, TOTAL_COUNT);
    pass.batch = (Batch){
        .wave = tensor_placeholder(TYPE_F32, shape.clips, shape.samples),
        .masked = masked,
        .frame_of_row = tensor_placeholder(TYPE_I32, 1, masked_rows(masked)),
        .row_of_frame =
            tensor_placeholder(TYPE_I32, 1, shape.clips * frame_count(&model->config, shape.samples)),
    };
    if (shape.labels > 0) {
        Batch *batch = &pass.batch;
        batch->sample_counts = batch->frame_counts = batch->label_counts =
            tensor_placeholder(TYPE_I32, 1, shape.clips);
        batch->channel_factors = tensor_placeholder(TYPE_F32, shape.clips, model->config.encoder_embed_dim);
        batch->labels = tensor_placeholder(TYPE_I32, shape.clips, shape.labels);
    }
    model->trains |= training;
    model->device->planning = true;
    model_forward(model, &pass);
    if (training)
        model_backward(model, &pass);
    model->device->planning = false;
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
                  .recompute = model->recompute,
                  .updates_done = updates_done};
}

void model_begin(Model *model, const Pass *pass) {
    model->arena.used = 0;
    positional_conv_prepare(pass, &model->encoder.position);
}

Tensor model_encode(Model *model, const Pass *pass, FeaturePenalty penalty) {
    const Tensor features = extractor_forward(pass, &model->extractor, penalty); /* [B·T, C] */
    model->feature_norm = norm_forward(pass, &pass->weights->feature_norm, (NormOp){.input = features});
    return encoder_forward(pass, &model->encoder, model->feature_norm.output);
}

void model_forward(Model *model, const Pass *pass) {
    model_begin(model, pass);
    const FeaturePenalty penalty = model->head->penalty ? model->head->penalty(pass) : (FeaturePenalty){0};
    const Tensor context = model_encode(model, pass, penalty);
    model->output = model->head->forward(pass, model->head_activations, model->feature_norm.output, context);
}

void model_backward(Model *model, const Pass *pass) {
    const Weights *weights = pass->weights;
    const HeadGradients head = model->head->backward(pass, model->head_activations);
    if (pass->head_only)
        return;

    /* The normalised features make way for their gradient. The head is done with them, the encoder reads them
     * last for its projection's weights, and a norm's backward needs only its input. */
    const Tensor d_features = model->feature_norm.output;
    encoder_backward(pass, &model->encoder, head.d_context, d_features);
    if (tensor_present(head.d_masked_features))
        from_masked_frames(pass, head.d_masked_features, d_features, ACCUMULATE);
    norm_backward(
        pass, &weights->feature_norm,
        (NormBackwardOp){.forward = model->feature_norm, .d_sum = d_features, .d_output = d_features});
    announce_gradients(pass, &weights->feature_norm.bias);
    extractor_backward(pass, &model->extractor, d_features);
}

MaskedFrames masked_frames(BatchShape shape) {
    enum { ROW_MULTIPLE = 16 }; /* keeps the shapes of a GPU's products few and aligned */
    return (MaskedFrames){shape.clips, shape.masked, round_up(shape.masked, ROW_MULTIPLE)};
}

void index_mask(const uint8_t *mask, int64_t frames, MaskedFrames masked, int32_t *frame_of_row,
                int32_t *row_of_frame) {
    for (int64_t clip = 0; clip < masked.clips; clip++) {
        int64_t row = clip * masked.pitch;
        for (int64_t frame = clip * frames; frame < (clip + 1) * frames; frame++) {
            row_of_frame[frame] = mask[frame] ? (int32_t)row : -1;
            if (mask[frame])
                frame_of_row[row++] = (int32_t)frame;
        }
        REQUIRE(row == clip * masked.pitch + masked.count);
        while (row < (clip + 1) * masked.pitch)
            frame_of_row[row++] = -1;
    }
}
