#include "model/positional_conv.h"

Tensor positional_conv_forward(const Pass *pass, PositionalConv *position, Tensor hidden) {
    const Weights *weights = pass->weights;
    const int64_t taps = pass->config->conv_pos;
    const Tensor weight = new_like(pass, weights->position_direction.master);
    position->weight_norm = (WeightNormOp){.weight = weight,
                                           .direction = weights->position_direction.master,
                                           .gain = weights->position_gain.master,
                                           .norms = new_floats(pass, 1, taps)};
    op_weight_norm(pass->device, &position->weight_norm);

    position->conv = (GroupConvOp){.output = new_like(pass, hidden),
                                   .input = hidden,
                                   .weight = weight,
                                   .bias = weights->position_bias.master,
                                   .clips = pass->batch.wave.rows,
                                   .groups = pass->config->conv_pos_groups,
                                   .taps = taps};
    op_group_conv(pass->device, &position->conv);

    position->gelu =
        (GeluOp){.output = new_like(pass, hidden), .input = position->conv.output, .residual = hidden};
    op_gelu(pass->device, &position->gelu);
    return position->gelu.output;
}

void positional_conv_backward(const Pass *pass, const PositionalConv *position, Tensor d_hidden) {
    const Weights *weights = pass->weights;
    const Tensor d_convolved = new_like(pass, d_hidden), d_weight = new_like(pass, position->conv.weight);
    op_gelu_backward(pass->device, &(GeluBackwardOp){position->gelu, d_convolved, d_hidden,
                                                     weights->position_bias.gradient});
    op_group_conv_backward(pass->device,
                           &(GroupConvBackwardOp){position->conv, d_hidden, d_convolved, d_weight});
    op_weight_norm_backward(pass->device, &(WeightNormBackwardOp){position->weight_norm, d_weight,
                                                                  weights->position_direction.gradient,
                                                                  weights->position_gain.gradient});
}
