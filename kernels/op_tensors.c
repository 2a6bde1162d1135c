#include "kernels/op_tensors.h"

#include <string.h>

/* `passes` is how often the op must read or write the whole tensor; 0 for a small one. */
typedef struct {
    const char *name;
    size_t offset;
    int passes, passes_in_backward;
} Field;

/* The table is laid out by hand. A backward op has the tensors of its forward op too. */
// clang-format off
#define F(op, field, ...) {#field, offsetof(AnyOp, op.field), __VA_ARGS__}

static const Field FIELDS[OP_COUNT][MAX_OP_TENSORS] = {
    [OP_zero] = {F(zero, output, 1)},
    [OP_convert] = {F(convert, output, 1), F(convert, input, 1)},
    [OP_gemm] = {F(gemm, c, 1), F(gemm, a, 1), F(gemm, b, 1), F(gemm, bias, 0)},
    [OP_column_sums] = {F(column_sums, sums, 0), F(column_sums, input, 1)},
    [OP_dropout] = {F(dropout, output, 1), F(dropout, input, 1), F(dropout, residual, 1), F(dropout, column_sums, 0),
        F(dropout, dropout.row_origins, 0)},
    [OP_gather] = {F(gather, output, 2), F(gather, input, 0), F(gather, index, 0)}, /* it reads what it writes */
    [OP_centre] = {F(centre, output, 1), F(centre, input, 1), F(centre, lengths, 0)},
    [OP_gelu] = {F(gelu, output, 1), F(gelu, input, 1, 1), F(gelu, residual, 1), F(gelu, dropout.row_origins, 0)},
    [OP_gelu_backward] = {F(gelu_backward, d_input, 1), F(gelu_backward, d_output, 1),
        F(gelu_backward, d_input_bias, 0)},
    [OP_norm] = {F(norm, output, 1), F(norm, input, 1, 1), F(norm, residual, 2), /* one for writing the sum */
        F(norm, gain, 0), F(norm, bias, 0), F(norm, moments, 0), F(norm, dropout.row_origins, 0)},
    [OP_norm_backward] = {F(norm_backward, d_sum, 1), F(norm_backward, d_output, 1), F(norm_backward, d_bypass, 1),
        F(norm_backward, d_branch, 1), F(norm_backward, d_gain, 0), F(norm_backward, d_bias, 0),
        F(norm_backward, d_input_bias, 0)},
    [OP_wave_conv] = {F(wave_conv, output, 1), F(wave_conv, wave, 1, 1), F(wave_conv, lengths, 0),
        F(wave_conv, weight, 0), F(wave_conv, conv_bias, 0), F(wave_conv, gain, 0), F(wave_conv, bias, 0),
        F(wave_conv, tap_moments, 0)},
    [OP_wave_conv_backward] = {F(wave_conv_backward, d_output, 1), F(wave_conv_backward, d_weight, 0),
        F(wave_conv_backward, d_conv_bias, 0), F(wave_conv_backward, d_gain, 0), F(wave_conv_backward, d_bias, 0)},
    [OP_features] = {F(features, features, 1, 1), F(features, spaced, 1), F(features, totals, 0)},
    [OP_features_backward] = {F(features_backward, d_spaced, 1), F(features_backward, d_features, 1)},
    [OP_mask] = {F(mask, hidden, 2), F(mask, slot, 0), F(mask, embedding, 0), F(mask, channel_factors, 0),
        F(mask, lengths, 0)},
    [OP_mask_backward] = {F(mask_backward, d_hidden, 2), F(mask_backward, d_embedding, 0)},
    [OP_weight_norm] = {F(weight_norm, weight, 1), F(weight_norm, direction, 1, 1), F(weight_norm, gain, 0),
        F(weight_norm, norms, 0)},
    [OP_weight_norm_backward] = {F(weight_norm_backward, d_weight, 1), F(weight_norm_backward, d_direction, 2),
        F(weight_norm_backward, d_gain, 0)},
    [OP_group_conv] = {F(group_conv, output, 1), F(group_conv, input, 1, 1), F(group_conv, weight, 1, 1),
        F(group_conv, bias, 0)},
    [OP_group_conv_backward] = {F(group_conv_backward, d_input, 2), F(group_conv_backward, d_output, 1),
        F(group_conv_backward, d_weight, 2)},
    [OP_attention] = {F(attention, output, 1, 1), F(attention, qkv, 1, 1), F(attention, log_sums, 0),
        F(attention, lengths, 0)},
    [OP_attention_backward] = {F(attention_backward, d_qkv, 1), F(attention_backward, d_output, 1)},
    [OP_quantize] = {F(quantize, quantized, 1), F(quantize, codes, 0), F(quantize, logits, 1, 1),
        F(quantize, codebook, 0), F(quantize, slopes, 0), F(quantize, totals, 0), F(quantize, usage, 0),
        F(quantize, given_noise, 0), F(quantize, given_codes, 0)},
    [OP_quantize_backward] = {F(quantize_backward, d_logits, 1), F(quantize_backward, one_hot, 1),
        F(quantize_backward, d_choice, 1)},
    [OP_unit_rows] = {F(unit_rows, output, 1, 1), F(unit_rows, input, 1), F(unit_rows, inverse_norms, 0)},
    [OP_unit_rows_backward] = {F(unit_rows_backward, d_input, 1), F(unit_rows_backward, d_output, 1)},
    [OP_info_nce] = {F(info_nce, cosines, 2), F(info_nce, codes, 0), F(info_nce, totals, 0),
        F(info_nce, given_negatives, 0), F(info_nce, logits, 0)},
    [OP_ctc] = {F(ctc, d_logits, 1), F(ctc, logits, 1), F(ctc, lengths, 0), F(ctc, labels, 0), F(ctc, label_counts, 0),
        F(ctc, totals, 0)},
    [OP_best_tokens] = {F(best_tokens, best, 0), F(best_tokens, logits, 1)},
    [OP_gradient_squares] = {F(gradient_squares, gradients, 1), F(gradient_squares, totals, 0)},
    [OP_adam] = {F(adam, weights, 2), F(adam, gradients, 2), F(adam, first_moments, 2), F(adam, second_moments, 2),
        F(adam, rounded_weights, 1), F(adam, totals, 0)},
    [OP_nesterov] = {F(nesterov, direction, 1), F(nesterov, gradients, 3), F(nesterov, momenta, 2), F(nesterov, totals, 0)},
    [OP_descend] = {F(descend, weights, 2), F(descend, gradients, 1), F(descend, direction, 1),
        F(descend, rounded_weights, 1), F(descend, totals, 0)},
};
// clang-format on

AnyOp copy_op(OpKind kind, const void *op) {
#define SIZE(name, Arguments) sizeof(Arguments),
    static const size_t SIZES[OP_COUNT] = {FOR_EACH_OP(SIZE)};
    AnyOp copy;
    memcpy(&copy, op, SIZES[kind]);
    return copy;
}

void run_op(Device *device, OpKind kind, const AnyOp *op) {
#define RUN(name, Arguments) \
    if (kind == OP_##name)   \
        op_##name(device, &op->name);
    FOR_EACH_OP(RUN)
#undef RUN
}

static int64_t later_batches(const GemmOp *op, const Tensor *tensor) {
    const int64_t step = tensor == &op->c   ? op->c_step
                         : tensor == &op->a ? op->a_step
                         : tensor == &op->b ? op->b_step
                                            : 0;
    return (gemm_batches(op) - 1) * step;
}

static OpTensor *list_fields(OpKind kind, bool in_backward, AnyOp *op, OpTensor *next) {
    for (const Field *field = FIELDS[kind]; field->name; field++) {
        Tensor *tensor = (Tensor *)(void *)((char *)op + field->offset);
        const int64_t extent =
            tensor_extent(*tensor) + (kind == OP_gemm ? later_batches(&op->gemm, tensor) : 0);
        if (tensor_present(*tensor))
            *next++ = (OpTensor){field->name, tensor, extent,
                                 in_backward ? field->passes_in_backward : field->passes};
    }
    return next;
}

int64_t list_op_tensors(OpKind kind, AnyOp *op, OpTensor tensors[MAX_OP_TENSORS]) {
    OpTensor *end = list_fields(kind, false, op, tensors);
    if (strstr(OP_NAMES[kind], "_backward"))
        end = list_fields((OpKind)(kind - 1), true, op, end);
    return end - tensors;
}
