#include "model/objectives/quantizer.h"

double gumbel_temperature(const ObjectiveConfig *config, int64_t updates_done) {
    return fmax(config->latent_temp[0] * pow(config->latent_temp[2], (double)updates_done),
                config->latent_temp[1]);
}

Tensor code_logits(const Pass *pass, Tensor features) {
    return linear_forward(pass, &pass->weights->head[CODE_PROJECTION], features, TYPE_F32);
}

/* [N, C] → logits [N, G·V] → the chosen entries side by side [N, G·width] → targets [N, E]. */
Tensor quantizer_forward(const Pass *pass, Quantizer *quantizer, Tensor input) {
    const ObjectiveConfig *config = &pass->config->objective;
    const Affine *parts = pass->weights->head;
    drop_in_place(pass, input, RANDOM_DROPOUT_FEATURES, pass->config->dropout_features);
    QuantizeOp choice = {
        .codebook = parts[CODEBOOK].weight.operand,
        .masked = sole_batch(pass)->masked,
        .noisy = pass->training,
        .stream = random_stream(sole_batch(pass)->key, RANDOM_GUMBEL, 0),
        .temperature = (float)gumbel_temperature(config, pass->updates_done),
        .diversity_weight = (float)config->diversity_weight,
        .totals = tensor_cols(pass->totals, AT_QUANTIZE, QUANTIZE_TOTALS),
        .given_noise = quantizer->given_noise,
        .given_codes = sole_batch(pass)->given_choices,
    };
    if (tensor_present(pass->histogram))
        choice.usage = tensor_view(pass->histogram, 0, 2, code_count(config), code_count(config));
    choice.logits = code_logits(pass, input);
    choice.quantized = new_activation(pass, input.rows, quantized_dim(config));
    choice.codes = arena_tensor(pass->arena, TYPE_I32, input.rows, config->latent_groups);
    choice.slopes = new_floats(pass, 1, code_count(config));
    op_quantize(pass->device, &choice);
    quantizer->input = input;
    quantizer->choice = choice;
    quantizer->targets = linear_forward(pass, &parts[TARGET_PROJECTION], choice.quantized, TYPE_F32);
    return quantizer->targets;
}

Tensor quantizer_backward(const Pass *pass, const Quantizer *quantizer, Tensor d_targets) {
    const Affine *parts = pass->weights->head;
    const QuantizeOp *choice = &quantizer->choice;
    const int64_t groups = pass->config->objective.latent_groups,
                  entries = pass->config->objective.latent_vars;
    const int64_t width = choice->codebook.cols;
    const Tensor d_quantized = new_like(pass, choice->quantized);
    bias_backward(pass, &parts[TARGET_PROJECTION].bias, d_targets);
    linear_backward(pass, &parts[TARGET_PROJECTION], choice->quantized, d_targets, d_quantized, OVERWRITE);

    /* Each codebook is one batch of these two products: d_choice [N, V] = d_quantized·codebookᵀ, and
     * d_codebook [V, width] += one_hotᵀ·d_quantized. */
    const Tensor d_choice = new_floats(pass, choice->logits.rows, choice->logits.cols);
    const Tensor d_logits = new_like(pass, d_choice), one_hot = new_like(pass, d_choice);
    op_gemm(pass->device, &(GemmOp){.c = tensor_cols(d_choice, 0, entries),
                                    .a = tensor_cols(d_quantized, 0, width),
                                    .b = tensor_rows(choice->codebook, 0, entries),
                                    .transpose_b = true,
                                    .batches = groups,
                                    .c_step = entries,
                                    .a_step = width,
                                    .b_step = entries * width});
    op_quantize_backward(pass->device, &(QuantizeBackwardOp){.forward = *choice,
                                                             .d_logits = d_logits,
                                                             .one_hot = one_hot,
                                                             .d_choice = d_choice});
    op_gemm(pass->device, &(GemmOp){.c = tensor_rows(parts[CODEBOOK].weight.gradient, 0, entries),
                                    .a = tensor_cols(one_hot, 0, entries),
                                    .b = tensor_cols(d_quantized, 0, width),
                                    .transpose_a = true,
                                    .accumulate = true,
                                    .batches = groups,
                                    .c_step = entries * width,
                                    .a_step = entries,
                                    .b_step = width});

    /* The input is a copy of the masked frames, read last for the projection's weights. */
    const Tensor d_input = quantizer->input;
    bias_backward(pass, &parts[CODE_PROJECTION].bias, d_logits);
    linear_backward(pass, &parts[CODE_PROJECTION], quantizer->input, d_logits, d_input, OVERWRITE);
    drop_in_place(pass, d_input, RANDOM_DROPOUT_FEATURES, pass->config->dropout_features);
    return d_input;
}
