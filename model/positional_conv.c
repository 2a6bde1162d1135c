#include "model/positional_conv.h"

void positional_conv_prepare(const Pass *pass, PositionalConv *position) {
    const Weights *weights = pass->weights;
    const Tensor weight = new_like(pass, weights->position_direction.master); /* [D, taps·D/groups] */
    const Tensor norms = new_floats(pass, 1, pass->config->conv_pos);
    if (encoder_learns(pass))
        position->d_filter = new_floats(pass, weight.rows, weight.cols);
    if (pass->same_weights) {
        REQUIRE(weight.data == position->weight_norm.weight.data);
        return;
    }
    position->weight_norm = (WeightNormOp){.weight = weight,
                                           .direction = weights->position_direction.master,
                                           .gain = weights->position_gain.master,
                                           .norms = norms};
    op_weight_norm(pass->device, &position->weight_norm);
    if (encoder_learns(pass))
        op_zero(pass->device, &(ZeroOp){.output = position->d_filter});
}

static GroupConvOp conv_in(const Pass *pass, const PositionalConv *position, Segment segment) {
    return (GroupConvOp){.output = tensor_row_range(position->gelu.input, segment.rows),
                         .input = tensor_row_range(position->gelu.residual, segment.rows),
                         .weight = position->weight_norm.weight,
                         .bias = pass->weights->position_bias.master,
                         .clips = segment.clips,
                         .most_clips = segment.batch->most_clips,
                         .groups = pass->config->conv_pos_groups,
                         .taps = pass->config->conv_pos};
}

Tensor positional_conv_forward(const Pass *pass, PositionalConv *position, Tensor hidden) {
    const Tensor convolved = new_like(pass, hidden);
    position->gelu = (GeluOp){.output = new_like(pass, hidden), .input = convolved, .residual = hidden};
    FOR_SEGMENTS (segment, pass) {
        const GroupConvOp conv = conv_in(pass, position, segment);
        op_group_conv(pass->device, &conv);
    }
    op_gelu(pass->device, &position->gelu);
    return position->gelu.output;
}

void positional_conv_backward(const Pass *pass, const PositionalConv *position, Tensor d_hidden) {
    const Weights *weights = pass->weights;
    /* d_hidden stays as it is for the path around the convolution, whose own part is then added to it. */
    const Tensor d_convolved = new_like(pass, d_hidden);
    op_gelu_backward(pass->device, &(GeluBackwardOp){.forward = position->gelu,
                                                     .d_input = d_convolved,
                                                     .d_output = d_hidden,
                                                     .d_input_bias = weights->position_bias.gradient});
    FOR_SEGMENTS (segment, pass)
        op_group_conv_backward(pass->device,
                               &(GroupConvBackwardOp){.forward = conv_in(pass, position, segment),
                                                      .d_input = tensor_row_range(d_hidden, segment.rows),
                                                      .d_output = tensor_row_range(d_convolved, segment.rows),
                                                      .d_weight = position->d_filter});
    if (!pass->more_follow) /* it is linear in d_filter, so once serves for the sum */
        op_weight_norm_backward(pass->device,
                                &(WeightNormBackwardOp){.forward = position->weight_norm,
                                                        .d_weight = position->d_filter,
                                                        .d_direction = weights->position_direction.gradient,
                                                        .d_gain = weights->position_gain.gradient});
}
