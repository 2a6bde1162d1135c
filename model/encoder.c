#include "model/encoder.h"

#include "base/alloc.h"

static bool skips_layer(const Pass *pass, Segment segment, int64_t index) {
    const RandomStream stream = random_stream(segment.batch->key, RANDOM_LAYERDROP, 0);
    return pass->drops_layers && random_unit(stream, index) < pass->config->encoder_layerdrop;
}

/* Of the neighbours from `first` on that keep the layer as it does, or skip it as it does. */
static Segment last_alike(const Pass *pass, Segment first, int64_t index) {
    Segment last = first, next;
    while ((next = next_segment(pass, last)).batch &&
           skips_layer(pass, next, index) == skips_layer(pass, first, index))
        last = next;
    return last;
}

static Tensor rows_between(Tensor tensor, Segment first, Segment last) {
    return tensor_row_range(tensor, (Range){first.rows.begin, last.rows.end});
}

/* A batch has rows of masked frames only if its head reads no others. Activation dropout is drawn by row, so
 * with it all rows stay where they are. */
static bool needs_only_masked_frames(const Pass *pass, int64_t index) {
    const ModelConfig *config = pass->config;
    return index == config->encoder_layers - 1 && masked_total(pass->batches.items->masked) > 0 &&
           config->activation_dropout == 0;
}

/* The activations are given back where backward will not come, or will compute them again. */
static void run_forward(const Pass *pass, LayerRun *run) {
    const Pass part = pass_between(pass, run->first, run->last);
    const int64_t mark = pass->arena->used;
    layer_forward(&part, &run->layer);
    if (!encoder_learns(pass) || pass->recompute)
        pass->arena->used = mark;
}

/* Its working memory is given back at once, so all layers share it. */
static void run_backward(const Pass *pass, LayerRun run, Tensor d_hidden) {
    const Pass part = pass_between(pass, run.first, run.last);
    const int64_t mark = pass->arena->used;
    if (pass->recompute)
        layer_forward(&part, &run.layer);
    layer_backward(&part, &run.layer, rows_between(d_hidden, run.first, run.last));
    pass->arena->used = mark;
}

/* Segments that skip the layer are copied to its output. If all do, there is none. */
static Tensor apply_layer(const Pass *pass, Encoder *encoder, int64_t index, Tensor hidden) {
    Segment first = first_segment(pass), last = last_alike(pass, first, index);
    if (skips_layer(pass, first, index) && !next_segment(pass, last).batch)
        return (Tensor){0};
    const Tensor output = new_like(pass, hidden);
    for (; first.batch; first = next_segment(pass, last)) {
        last = last_alike(pass, first, index);
        const Layer layer = {.index = index,
                             .output = rows_between(output, first, last),
                             .input = rows_between(hidden, first, last),
                             .only_masked = needs_only_masked_frames(pass, index)};
        if (skips_layer(pass, first, index)) {
            op_convert(pass->device, &(ConvertOp){.output = layer.output, .input = layer.input});
        } else {
            encoder->runs[encoder->run_count] = (LayerRun){first, last, layer};
            run_forward(pass, &encoder->runs[encoder->run_count++]);
        }
    }
    return output;
}

static Tensor layers_forward(const Pass *pass, Encoder *encoder, Tensor hidden) {
    const int64_t layers = pass->config->encoder_layers;
    RESERVE(encoder->runs, encoder->run_capacity,
            layers * (pass->training ? ceil_div(pass->batches.count, 2) : 1));
    encoder->run_count = 0;
    for (int64_t i = 0; i < layers; i++) {
        encoder->layer_outputs[i] = apply_layer(pass, encoder, i, hidden);
        if (tensor_present(encoder->layer_outputs[i]))
            hidden = encoder->layer_outputs[i];
    }
    return hidden;
}

/* A skipped layer passes the gradient on unchanged, and its own gradients are announced all the same. */
static void layers_backward(const Pass *pass, const Encoder *encoder, Tensor d_hidden) {
    int64_t left = encoder->run_count;
    for (int64_t i = pass->config->encoder_layers - 1; i >= 0; i--) {
        while (left > 0 && encoder->runs[left - 1].layer.index == i)
            run_backward(pass, encoder->runs[--left], d_hidden);
        announce_gradients(pass, &pass->weights->layers[i].qkv.bias); /* its last in the table */
    }
}

static MaskOp mask_in(const Pass *pass, const Encoder *encoder, Segment segment) {
    const Pass alone = pass_within(pass, segment);
    return (MaskOp){.hidden = tensor_row_range(encoder->masked, segment.rows),
                    .slot = segment.batch->row_of_frame,
                    .embedding = pass->weights->mask_embedding.master,
                    .dropout = dropout_for(&alone, RANDOM_DROPOUT_INPUT, 0, pass->config->dropout_input),
                    .channel_factors = segment.batch->channel_factors,
                    .lengths = segment.batch->frame_counts,
                    .frames = segment.frames};
}

static void masks_forward(const Pass *pass, const Encoder *encoder) {
    FOR_SEGMENTS (segment, pass) {
        const MaskOp mask = mask_in(pass, encoder, segment);
        if (tensor_present(mask.slot))
            op_mask(pass->device, &mask);
    }
}

static void masks_backward(const Pass *pass, const Encoder *encoder, Tensor d_hidden) {
    FOR_SEGMENTS (segment, pass)
        if (tensor_present(segment.batch->row_of_frame))
            op_mask_backward(pass->device,
                             &(MaskBackwardOp){.forward = mask_in(pass, encoder, segment),
                                               .d_hidden = tensor_row_range(d_hidden, segment.rows),
                                               .d_embedding = pass->weights->mask_embedding.gradient});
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
    encoder->masked =
        linear_forward(pass, &pass->weights->feature_projection, features, features.type); /* [B·T, D] */
    masks_forward(pass, encoder);
    Tensor hidden = positional_conv_forward(pass, &encoder->position, encoder->masked);
    if (!config->layer_norm_first)
        hidden = encoder_norm_forward(pass, encoder, hidden);
    /* In place: the backward of neither the GELU nor the norm reads its output. */
    drop_in_place(pass, hidden, RANDOM_DROPOUT_ENCODER, pass->config->dropout);
    encoder->embedded = hidden;
    hidden = layers_forward(pass, encoder, hidden);
    if (config->layer_norm_first)
        hidden = encoder_norm_forward(pass, encoder, hidden);
    return encoder->output = hidden;
}

/* One tensor carries the gradient of the hidden state all the way down. */
void encoder_backward(const Pass *pass, const Encoder *encoder, Tensor d_hidden, Tensor d_features) {
    const Weights *weights = pass->weights;
    if (pass->config->layer_norm_first)
        encoder_norm_backward(pass, encoder, d_hidden);
    layers_backward(pass, encoder, d_hidden);
    drop_in_place(pass, d_hidden, RANDOM_DROPOUT_ENCODER, pass->config->dropout);
    if (!pass->config->layer_norm_first)
        encoder_norm_backward(pass, encoder, d_hidden);
    positional_conv_backward(pass, &encoder->position, d_hidden);
    masks_backward(pass, encoder, d_hidden);
    bias_backward(pass, &weights->feature_projection.bias, d_hidden);
    linear_backward(pass, &weights->feature_projection, encoder->features, d_hidden, d_features, OVERWRITE);
}
