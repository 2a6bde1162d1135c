#include "model/transformer.h"

static const LayerWeights *weights_of(const Pass *pass, const Layer *layer) {
    return &pass->weights->layers[layer->index];
}

static Dropout branch_dropout(const Pass *pass, const Layer *layer, RandomPurpose purpose) {
    return dropout_for(pass, purpose, layer->index, pass->config->dropout);
}

static AttentionOp attention_in(const Pass *pass, const Layer *layer, Segment segment) {
    const Pass alone = pass_within(pass, segment);
    const int64_t heads = pass->config->encoder_attention_heads;
    return (AttentionOp){
        .output = tensor_row_range(layer->context, segment.rows),
        .qkv = tensor_row_range(layer->qkv, segment.rows),
        .log_sums = tensor_view(layer->log_sums, segment.rows.begin * heads, segment.clips * heads,
                                segment.frames, segment.frames),
        .clips = segment.clips,
        .heads = heads,
        .dropout =
            dropout_for(&alone, RANDOM_DROPOUT_ATTENTION, layer->index, pass->config->attention_dropout),
        .lengths = segment.batch->frame_counts,
        .most_clips = segment.batch->most_clips,
    };
}

static bool have_one_length(Segment a, Segment b) {
    return b.batch && a.frames == b.frames && !tensor_present(a.batch->frame_counts) &&
           !tensor_present(b.batch->frame_counts);
}

/* Neighbouring batches whose clips all have one length share an op. */
static Tensor centre_clips(const Pass *pass, Tensor input) {
    const Tensor centred = new_like(pass, input);
    int64_t first_row = 0;
    FOR_SEGMENTS (segment, pass) {
        if (have_one_length(segment, next_segment(pass, segment)))
            continue;
        const Range rows = {first_row, segment.rows.end};
        op_centre(pass->device, &(CentreOp){.output = tensor_row_range(centred, rows),
                                            .input = tensor_row_range(input, rows),
                                            .clips = (rows.end - rows.begin) / segment.frames,
                                            .lengths = segment.batch->frame_counts});
        first_row = rows.end;
    }
    return centred;
}

/* What all keys of a clip share shifts a query's scores alike, so neither the softmax nor any gradient
 * depends on it. In a trained model it can be a thousand times the rest, and in bf16 would take all the bits.
 * So keys that are stored in bf16 come from the centred input, without their bias. */
static Tensor project_to_qkv(const Pass *pass, const Affine *linear, Tensor input) {
    if (input.type == TYPE_F32)
        return linear_forward(pass, linear, input, input.type);
    const int64_t width = input.cols;
    const Tensor qkv = new_activation(pass, input.rows, QKV_SECTIONS * width);
    const int64_t mark = pass->arena->used;
    const Tensor centred = centre_clips(pass, input);
    for (int64_t section = 0; section < QKV_SECTIONS; section++)
        op_gemm(pass->device, &(GemmOp){.c = tensor_cols(qkv, section * width, width),
                                        .a = section == QKV_KEYS ? centred : input,
                                        .b = tensor_rows(linear->weight.operand, section * width, width),
                                        .transpose_b = true,
                                        .bias = section == QKV_KEYS ? (Tensor){0}
                                                                    : tensor_cols(linear->bias.operand,
                                                                                  section * width, width),
                                        .independent_rows = keeps_clips_apart(pass)});
    pass->arena->used = mark;
    return qkv;
}

/* [B·T, D] → queries, keys and values [B·T, 3·D] → context [B·T, D] → [B·T, D]. */
static Tensor attend(const Pass *pass, Layer *layer, Tensor input) {
    const LayerWeights *weights = weights_of(pass, layer);
    layer->attention_input = input;
    layer->qkv = project_to_qkv(pass, &weights->qkv, input);
    layer->context = new_like(pass, input);
    layer->log_sums = new_floats(pass, pass->config->encoder_attention_heads, input.rows);
    FOR_SEGMENTS (segment, pass) {
        const AttentionOp attention = attention_in(pass, layer, segment);
        op_attention(pass->device, &attention);
    }
    return linear_forward(pass, &weights->attention_out, layer->context, input.type);
}

/* Attention's backward reads both qkv and the context, so their gradients need memory of their own. */
static void attend_backward(const Pass *pass, const Layer *layer, Tensor d_output, Tensor d_input,
                            WriteMode mode) {
    const LayerWeights *weights = weights_of(pass, layer);
    const Tensor d_context = new_like(pass, d_output), d_qkv = new_like(pass, layer->qkv);
    linear_backward(pass, &weights->attention_out, layer->context, d_output, d_context, OVERWRITE);
    FOR_SEGMENTS (segment, pass)
        op_attention_backward(pass->device,
                              &(AttentionBackwardOp){.forward = attention_in(pass, layer, segment),
                                                     .d_qkv = tensor_row_range(d_qkv, segment.rows),
                                                     .d_output = tensor_row_range(d_context, segment.rows)});
    bias_backward(pass, &weights->qkv.bias, d_qkv);
    linear_backward(pass, &weights->qkv, layer->attention_input, d_qkv, d_input, mode);
}

/* [B·T, D] → [B·T, F] → GELU → [B·T, D]. */
static Tensor transform_rows(const Pass *pass, Layer *layer, Tensor input) {
    const LayerWeights *weights = weights_of(pass, layer);
    const Tensor expanded = linear_forward(pass, &weights->expand, input, input.type);
    layer->feed_forward_input = input;
    layer->gelu = (GeluOp){
        .output = new_like(pass, expanded),
        .input = expanded,
        .dropout =
            dropout_for(pass, RANDOM_DROPOUT_ACTIVATION, layer->index, pass->config->activation_dropout),
    };
    op_gelu(pass->device, &layer->gelu);
    return linear_forward(pass, &weights->contract, layer->gelu.output, input.type);
}

/* The GELU's output is read last for the gradient of `contract`, and its own backward needs only its input.
 * So one gradient after the other takes that place, and the layer's largest tensors are not doubled. */
static void transform_rows_backward(const Pass *pass, const Layer *layer, Tensor d_output, Tensor d_input,
                                    WriteMode mode) {
    const LayerWeights *weights = weights_of(pass, layer);
    const Tensor d_inner = layer->gelu.output;
    linear_backward(pass, &weights->contract, layer->gelu.output, d_output, d_inner, OVERWRITE);
    op_gelu_backward(pass->device, &(GeluBackwardOp){.forward = layer->gelu,
                                                     .d_input = d_inner,
                                                     .d_output = d_inner,
                                                     .d_input_bias = weights->expand.bias.gradient});
    linear_backward(pass, &weights->expand, layer->feed_forward_input, d_inner, d_input, mode);
}

/* It treats each frame alone, so it can leave out those that nothing reads. They get zeros. */
static Tensor feed_forward(const Pass *pass, Layer *layer, Tensor input) {
    if (!layer->only_masked)
        return transform_rows(pass, layer, input);
    const Tensor rows = transform_rows(pass, layer, at_masked_frames(pass, input)),
                 output = new_like(pass, input);
    from_masked_frames(pass, rows, output, OVERWRITE);
    return output;
}

static void feed_forward_backward(const Pass *pass, const Layer *layer, Tensor d_output, Tensor d_input,
                                  WriteMode mode) {
    if (!layer->only_masked) {
        transform_rows_backward(pass, layer, d_output, d_input, mode);
        return;
    }
    const Tensor d_rows = at_masked_frames(pass, d_output);
    transform_rows_backward(pass, layer, d_rows, d_rows, OVERWRITE);
    from_masked_frames(pass, d_rows, d_input, mode);
}

/* A norm with a residual leaves the sum in its input, the branch's output, which nothing else reads. */
static void post_norm_forward(const Pass *pass, Layer *layer) {
    const LayerWeights *weights = weights_of(pass, layer);
    layer->attention_norm =
        norm_forward(pass, &weights->attention_norm,
                     (NormOp){.input = attend(pass, layer, layer->input),
                              .residual = layer->input,
                              .dropout = branch_dropout(pass, layer, RANDOM_DROPOUT_ATTENTION_OUT)});
    const Tensor attended = layer->attention_norm.output;
    layer->feed_forward_norm =
        norm_forward(pass, &weights->feed_forward_norm,
                     (NormOp){.output = layer->output,
                              .input = feed_forward(pass, layer, attended),
                              .residual = attended,
                              .dropout = branch_dropout(pass, layer, RANDOM_DROPOUT_FEED_FORWARD_OUT)});
}

/* Each norm turns d_hidden into the gradient of its sum, which is the residual's, and writes the branch's to
 * d_branch. The branch then adds its input's gradient to d_hidden, and d_branch is free again. The bias that
 * ends a branch gets its gradient from the norm, on the way. */
static void post_norm_backward(const Pass *pass, const Layer *layer, Tensor d_hidden, Tensor d_branch) {
    const LayerWeights *weights = weights_of(pass, layer);
    norm_backward(pass, &weights->feed_forward_norm,
                  (NormBackwardOp){.forward = layer->feed_forward_norm,
                                   .d_sum = d_hidden,
                                   .d_output = d_hidden,
                                   .d_branch = d_branch,
                                   .d_input_bias = weights->contract.bias.gradient});
    feed_forward_backward(pass, layer, d_branch, d_hidden, ACCUMULATE);
    norm_backward(pass, &weights->attention_norm,
                  (NormBackwardOp){.forward = layer->attention_norm,
                                   .d_sum = d_hidden,
                                   .d_output = d_hidden,
                                   .d_branch = d_branch,
                                   .d_input_bias = weights->attention_out.bias.gradient});
    attend_backward(pass, layer, d_branch, d_hidden, ACCUMULATE);
}

/* The second norm also adds the attention to the layer's input, so its `input` is the hidden state in
 * between. */
static void pre_norm_forward(const Pass *pass, Layer *layer) {
    const LayerWeights *weights = weights_of(pass, layer);
    layer->attention_norm = norm_forward(pass, &weights->attention_norm, (NormOp){.input = layer->input});
    layer->feed_forward_norm =
        norm_forward(pass, &weights->feed_forward_norm,
                     (NormOp){.input = attend(pass, layer, layer->attention_norm.output),
                              .residual = layer->input,
                              .dropout = branch_dropout(pass, layer, RANDOM_DROPOUT_ATTENTION_OUT)});
    op_dropout(pass->device,
               &(DropoutOp){.output = layer->output,
                            .input = feed_forward(pass, layer, layer->feed_forward_norm.output),
                            .residual = layer->feed_forward_norm.input,
                            .dropout = branch_dropout(pass, layer, RANDOM_DROPOUT_FEED_FORWARD_OUT)});
}

/* d_hidden goes past both branches, and each norm adds its part to it. d_normed takes the place of the second
 * norm's output, which is read last for the gradient of `expand`; once that norm has used it, it serves the
 * first. */
static void pre_norm_backward(const Pass *pass, const Layer *layer, Tensor d_hidden, Tensor d_branch) {
    const LayerWeights *weights = weights_of(pass, layer);
    const Tensor d_normed = layer->feed_forward_norm.output;
    op_dropout(pass->device,
               &(DropoutOp){.output = d_branch,
                            .input = d_hidden,
                            .dropout = branch_dropout(pass, layer, RANDOM_DROPOUT_FEED_FORWARD_OUT),
                            .column_sums = weights->contract.bias.gradient});
    feed_forward_backward(pass, layer, d_branch, d_normed, OVERWRITE);
    norm_backward(pass, &weights->feed_forward_norm,
                  (NormBackwardOp){.forward = layer->feed_forward_norm,
                                   .d_sum = d_hidden,
                                   .d_output = d_normed,
                                   .d_bypass = d_hidden,
                                   .d_branch = d_branch,
                                   .d_input_bias = weights->attention_out.bias.gradient});
    attend_backward(pass, layer, d_branch, d_normed, OVERWRITE);
    norm_backward(
        pass, &weights->attention_norm,
        (NormBackwardOp){
            .forward = layer->attention_norm, .d_sum = d_hidden, .d_output = d_normed, .d_bypass = d_hidden});
}

void layer_forward(const Pass *pass, Layer *layer) {
    if (pass->config->layer_norm_first)
        pre_norm_forward(pass, layer);
    else
        post_norm_forward(pass, layer);
}

void layer_backward(const Pass *pass, const Layer *layer, Tensor d_hidden) {
    const Tensor d_branch = new_like(pass, d_hidden);
    if (pass->config->layer_norm_first)
        pre_norm_backward(pass, layer, d_hidden, d_branch);
    else
        post_norm_backward(pass, layer, d_hidden, d_branch);
}
