#include "model/positional_conv.h"

void positional_conv_prepare(const Pass *pass, PositionalConv *position) {
    const Weights *weights = pass->weights;
    const Tensor weight = new_like(pass, weights->position_direction.master); /* [D, taps·D/groups] */
    const Tensor norms = new_floats(pass, 1, pass->config->conv_pos);
    if (pass->same_weights) {
        REQUIRE(weight.data == position->weight_norm.weight.data);
        return;
    }
    position->weight_norm = (WeightNormOp){.weight = weight,
                                           .direction = weights->position_direction.master,
                                           .gain = weights->position_gain.master,
                                           .norms = norms};
    op_weight_norm(pass->device, &position->weight_norm);
}

Tensor positional_conv_forward(const Pass *pass, PositionalConv *position, Tensor hidden) {
    const Weights *weights = pass->weights;
    const Tensor convolved = new_like(pass, hidden);
    for (int64_t i = 0; i < clip_group_count(&pass->batch); i++) {
        const ClipGroup group = clip_group(&pass->batch, i, hidden.rows);
        position->conv = (GroupConvOp){.output = tensor_row_range(convolved, group.rows),
                                       .input = tensor_row_range(hidden, group.rows),
                                       .weight = position->weight_norm.weight,
                                       .bias = weights->position_bias.master,
                                       .clips = group.clips,
                                       .groups = pass->config->conv_pos_groups,
                                       .taps = pass->config->conv_pos};
        op_group_conv(pass->device, &position->conv);
    }

    position->gelu = (GeluOp){.output = new_like(pass, hidden), .input = convolved, .residual = hidden};
    op_gelu(pass->device, &position->gelu);
    return position->gelu.output;
}

void positional_conv_backward(const Pass *pass, const PositionalConv *position, Tensor d_hidden) {
    const Weights *weights = pass->weights;
    /* d_hidden stays as it is for the path around the convolution, whose own part is then added to it. */
    const Tensor d_convolved = new_like(pass, d_hidden), d_weight = new_like(pass, position->conv.weight);
    op_gelu_backward(pass->device, &(GeluBackwardOp){.forward = position->gelu,
                                                     .d_input = d_convolved,
                                                     .d_output = d_hidden,
                                                     .d_input_bias = weights->position_bias.gradient});
    op_group_conv_backward(pass->device, &(GroupConvBackwardOp){.forward = position->conv,
                                                                .d_input = d_hidden,
                                                                .d_output = d_convolved,
                                                                .d_weight = d_weight});
    op_weight_norm_backward(pass->device,
                            &(WeightNormBackwardOp){.forward = position->weight_norm,
                                                    .d_weight = d_weight,
                                                    .d_direction = weights->position_direction.gradient,
                                                    .d_gain = weights->position_gain.gradient});
}
