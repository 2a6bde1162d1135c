#include "model/encoder.h"

/* Planning must see the most memory that a pass can take, so it skips nothing. */
static bool layer_is_skipped(const Pass *pass, int64_t index) {
    const RandomStream stream = random_stream(pass->batch.key, RANDOM_LAYERDROP, 0);
    return pass->training && !pass->device->planning &&
           random_unit(stream, index) < pass->config->encoder_layerdrop;
}

/* A batch has rows of masked frames only if its head reads no others. Activation dropout is drawn by row, so
 * with it all rows stay where they are. */
static bool needs_only_masked_frames(const Pass *pass, int64_t index) {
    const ModelConfig *config = pass->config;
    return index == config->encoder_layers - 1 && masked_total(pass->batch.masked) > 0 &&
           config->activation_dropout == 0;
}

/* Each layer's output is taken from the arena before its other activations, so that those can be given back
 * where backward will not come, or will compute them again. */
static Tensor layers_forward(const Pass *pass, Layer *layers, Tensor hidden) {
    for (int64_t i = 0; i < pass->config->encoder_layers; i++) {
        layers[i] = (Layer){.index = i, .input = hidden, .only_masked = needs_only_masked_frames(pass, i)};
        if (layer_is_skipped(pass, i))
            continue;
        hidden = layers[i].output = new_like(pass, hidden);
        const int64_t mark = pass->arena->used;
        layer_forward(pass, &layers[i]);
        if (!encoder_learns(pass) || pass->recompute)
            pass->arena->used = mark;
    }
    return hidden;
}

/* A layer's working memory is given back at once, so all layers share it. A skipped layer passes the gradient
 * on unchanged, and its own gradients are announced all the same. */
static void layers_backward(const Pass *pass, const Layer *layers, Tensor d_hidden) {
    for (int64_t i = pass->config->encoder_layers - 1; i >= 0; i--) {
        Layer layer = layers[i];
        const int64_t mark = pass->arena->used;
        if (tensor_present(layer.output)) {
            if (pass->recompute)
                layer_forward(pass, &layer);
            layer_backward(pass, &layer, d_hidden);
        }
        pass->arena->used = mark;
        announce_gradients(pass, &pass->weights->layers[i].qkv.bias); /* its last in the table */
    }
}

static Tensor encoder_norm_forward(const Pass *pass, Encoder *encoder, Tensor hidden) {
    encoder->norm = norm_forward(pass, &pass->weights->encoder_norm, (NormOp){.input = hidden});
    return encoder->norm.output;
}

static void encoder_norm_backward(const Pass *pass, const Encoder *encoder, Tensor d_hidden) {
    norm_backward(pass, &pass->weights->encoder_norm,
                  (NormBackwardOp){.forward = encoder->norm, .d_sum = d_hidden, .d_output = d_hidden});
}

Tensor encoder_forward(const Pass *pass, Encoder *encoder, Tensor features) {
    const ModelConfig *config = pass->config;
    encoder->features = features;
    Tensor hidden =
        linear_forward(pass, &pass->weights->feature_projection, features, features.type); /* [B·T, D] */
    encoder->mask = (MaskOp){.hidden = hidden,
                             .slot = pass->batch.row_of_frame,
                             .embedding = pass->weights->mask_embedding.master,
                             .dropout = dropout_for(pass, RANDOM_DROPOUT_INPUT, 0, config->dropout_input),
                             .channel_factors = pass->batch.channel_factors,
                             .lengths = pass->batch.frame_counts,
                             .frames = hidden.rows / pass->batch.wave.rows};
    if (tensor_present(encoder->mask.slot))
        op_mask(pass->device, &encoder->mask);
    hidden = positional_conv_forward(pass, &encoder->position, hidden);
    if (!config->layer_norm_first)
        hidden = encoder_norm_forward(pass, encoder, hidden);
    /* In place: the backward of neither the GELU nor the norm reads its output. */
    drop_in_place(pass, hidden, RANDOM_DROPOUT_ENCODER, pass->config->dropout);
    encoder->embedded = hidden;
    hidden = layers_forward(pass, encoder->layers, hidden);
    if (config->layer_norm_first)
        hidden = encoder_norm_forward(pass, encoder, hidden);
    return encoder->output = hidden;
}

/* One tensor carries the gradient of the hidden state all the way down. */
void encoder_backward(const Pass *pass, const Encoder *encoder, Tensor d_hidden, Tensor d_features) {
    const Weights *weights = pass->weights;
    if (pass->config->layer_norm_first)
        encoder_norm_backward(pass, encoder, d_hidden);
    layers_backward(pass, encoder->layers, d_hidden);
    drop_in_place(pass, d_hidden, RANDOM_DROPOUT_ENCODER, pass->config->dropout);
    if (!pass->config->layer_norm_first)
        encoder_norm_backward(pass, encoder, d_hidden);
    positional_conv_backward(pass, &encoder->position, d_hidden);
    if (tensor_present(encoder->mask.slot))
        op_mask_backward(pass->device, &(MaskBackwardOp){.forward = encoder->mask,
                                                         .d_hidden = d_hidden,
                                                         .d_embedding = weights->mask_embedding.gradient});
    bias_backward(pass, &weights->feature_projection.bias, d_hidden);
    linear_backward(pass, &weights->feature_projection, encoder->features, d_hidden, d_features, OVERWRITE);
}
