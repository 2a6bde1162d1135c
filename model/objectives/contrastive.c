#include "model/objectives/contrastive.h"

static UnitRowsOp unit_rows_forward(const Pass *pass, Tensor input) {
    const Tensor output = new_floats(pass, input.rows, input.cols);
    const UnitRowsOp op = {
        .output = output, .input = input, .inverse_norms = new_floats(pass, 1, input.rows)};
    op_unit_rows(pass->device, &op);
    return op;
}

/* c = a·b for each run of `block` rows of all three. */
static void multiply_blocks(const Pass *pass, int64_t block, GemmOp op) {
    op.unrounded = true; /* the temperature magnifies the errors of cosines */
    op.batches = op.c.rows / block;
    op.c_step = block * op.c.stride;
    op.a_step = block * op.a.stride;
    op.b_step = block * op.b.stride;
    op.c.rows = op.a.rows = op.b.rows = block;
    op_gemm(pass->device, &op);
}

void contrastive_forward(const Pass *pass, Contrastive *contrastive, Tensor input, Tensor targets,
                         Tensor codes) {
    const ObjectiveConfig *config = &pass->config->objective;
    const MaskedFrames masked = sole_batch(pass)->masked;
    const Negatives negatives = {config->num_negatives, config->cross_sample_negatives,
                                 random_stream(sole_batch(pass)->key, RANDOM_NEGATIVES, 0)};
    const int64_t candidates = negatives.any_clip > 0 ? masked_rows(masked) : masked.pitch;

    contrastive->input = input;
    contrastive->predictions = unit_rows_forward(
        pass, linear_forward(pass, &pass->weights->head[PREDICTION_PROJECTION], input, TYPE_F32));
    contrastive->targets = unit_rows_forward(pass, targets);
    contrastive->cosines = new_floats(pass, input.rows, candidates);
    multiply_blocks(pass, candidates,
                    (GemmOp){.c = contrastive->cosines,
                             .a = contrastive->predictions.output,
                             .b = contrastive->targets.output,
                             .transpose_b = true});
    op_info_nce(pass->device, &(InfoNceOp){.cosines = contrastive->cosines,
                                           .codes = codes,
                                           .masked = masked,
                                           .clip_frames = sole_batch(pass)->row_of_frame.cols,
                                           .negatives = negatives,
                                           .temperature = (float)config->logit_temp,
                                           .totals = tensor_cols(pass->totals, AT_INFO_NCE, INFO_NCE_TOTALS),
                                           .given_negatives = contrastive->given_negatives,
                                           .logits = contrastive->logits});
}

/* The gradient of one side of the cosines, from the unit rows of the other. The rows as they were before
 * scaling are free: backward needs only the unit rows and the norms. */
static Tensor side_backward(const Pass *pass, const UnitRowsOp *side, Tensor d_cosines, bool transpose,
                            Tensor other) {
    const Tensor d_unit = side->input, d_input = new_like(pass, side->input);
    multiply_blocks(pass, d_cosines.cols,
                    (GemmOp){.c = d_unit, .a = d_cosines, .b = other, .transpose_a = transpose});
    op_unit_rows_backward(pass->device,
                          &(UnitRowsBackwardOp){.forward = *side, .d_input = d_input, .d_output = d_unit});
    return d_input;
}

ContrastiveGradients contrastive_backward(const Pass *pass, const Contrastive *contrastive) {
    const UnitRowsOp *predictions = &contrastive->predictions, *targets = &contrastive->targets;
    const Affine *projection = &pass->weights->head[PREDICTION_PROJECTION];
    const Tensor d_predictions =
        side_backward(pass, predictions, contrastive->cosines, false, targets->output);
    const Tensor d_targets = side_backward(pass, targets, contrastive->cosines, true, predictions->output);
    bias_backward(pass, &projection->bias, d_predictions);
    /* The input is a copy of the masked frames, so its gradient can take its place. */
    linear_backward(pass, projection, contrastive->input, d_predictions, contrastive->input, OVERWRITE);
    return (ContrastiveGradients){contrastive->input, d_targets};
}
