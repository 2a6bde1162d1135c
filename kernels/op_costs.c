#include "kernels/op_costs.h"

static double attention_flops(const AttentionOp *op) {
    return 4.0 * (double)tensor_count(op->output) * (double)op->log_sums.cols;
}

static double conv_flops(Tensor output, Tensor weight) {
    return 2.0 * (double)output.rows * (double)tensor_count(weight);
}

/* Every backward op's arguments begin with its forward op's. */
double op_flops(OpKind kind, const void *op) {
    const GemmOp *gemm = op;
    const GroupConvOp *group_conv = op;
    const WaveConvOp *wave_conv = op;
    switch (kind) {
    case OP_gemm:
        return 2.0 * (double)(tensor_count(gemm->c) * gemm_batches(gemm)) * (double)gemm_depth(gemm);
    case OP_attention:
        return attention_flops(op);
    case OP_attention_backward:
        return 2 * attention_flops(op);
    case OP_group_conv:
        return conv_flops(group_conv->output, group_conv->weight);
    case OP_group_conv_backward:
        return 2 * conv_flops(group_conv->output, group_conv->weight);
    case OP_wave_conv:
    case OP_wave_conv_backward:
        return conv_flops(wave_conv->output, wave_conv->weight);
    default:
        return 0;
    }
}

/* The tensors' bytes together. One that is both read and written is listed twice. */
#define BYTES(...) total_bytes((const Tensor[]){__VA_ARGS__}, COUNT_OF(((const Tensor[]){__VA_ARGS__})))

static double total_bytes(const Tensor *tensors, int64_t count) {
    double bytes = 0;
    for (int64_t i = 0; i < count; i++)
        bytes += (double)tensor_bytes(tensors[i]);
    return bytes;
}

#define CASE(name, Arguments, bytes) \
    case OP_##name: {                \
        const Arguments *a = op;     \
        return bytes;                \
    }

double op_bytes(OpKind kind, const void *op) {
    switch (kind) {
        CASE(zero, ZeroOp, BYTES(a->output))
        CASE(convert, ConvertOp, BYTES(a->output, a->input))
        CASE(gemm, GemmOp, (double)gemm_batches(a) * (BYTES(a->a, a->b) + (1 + a->accumulate) * BYTES(a->c)))
        CASE(column_sums, ColumnSumsOp, BYTES(a->input))
        CASE(dropout, DropoutOp, BYTES(a->output, a->input, a->residual))
        CASE(gather, GatherOp, (2 + a->accumulate) * BYTES(a->output))
        CASE(gelu, GeluOp, BYTES(a->output, a->input, a->residual))
        CASE(gelu_backward, GeluBackwardOp, BYTES(a->d_input, a->d_output, a->forward.input))
        CASE(norm, NormOp, BYTES(a->output, a->input, a->residual, a->residual))
        CASE(norm_backward, NormBackwardOp,
             BYTES(a->forward.input, a->d_output, a->d_sum, a->d_bypass, a->d_branch))
        CASE(wave_conv, WaveConvOp, BYTES(a->output, a->wave))
        CASE(wave_conv_backward, WaveConvBackwardOp, BYTES(a->d_output, a->forward.wave))
        CASE(features, FeaturesOp, BYTES(a->features, a->spaced))
        CASE(features_backward, FeaturesBackwardOp, BYTES(a->d_spaced, a->d_features, a->forward.features))
        CASE(mask, MaskOp, BYTES(a->hidden, a->hidden))
        CASE(mask_backward, MaskBackwardOp, BYTES(a->d_hidden, a->d_hidden))
        CASE(weight_norm, WeightNormOp, BYTES(a->weight, a->direction))
        CASE(weight_norm_backward, WeightNormBackwardOp,
             BYTES(a->d_weight, a->forward.direction, a->d_direction, a->d_direction))
        CASE(group_conv, GroupConvOp, BYTES(a->output, a->input, a->weight))
        CASE(group_conv_backward, GroupConvBackwardOp,
             BYTES(a->forward.input, a->forward.weight, a->d_output, a->d_weight, a->d_input, a->d_input))
        CASE(attention, AttentionOp, BYTES(a->output, a->qkv))
        CASE(attention_backward, AttentionBackwardOp,
             BYTES(a->forward.output, a->forward.qkv, a->d_output, a->d_qkv))
        CASE(quantize, QuantizeOp, BYTES(a->quantized, a->logits))
        CASE(quantize_backward, QuantizeBackwardOp,
             BYTES(a->forward.logits, a->d_choice, a->d_logits, a->one_hot))
        CASE(unit_rows, UnitRowsOp, BYTES(a->output, a->input))
        CASE(unit_rows_backward, UnitRowsBackwardOp, BYTES(a->forward.output, a->d_output, a->d_input))
        CASE(info_nce, InfoNceOp, BYTES(a->cosines, a->cosines))
        CASE(gradient_squares, GradientSquaresOp, BYTES(a->gradients))
        CASE(adam, AdamOp, 8 * BYTES(a->weights) + BYTES(a->rounded_weights))
    default:
        return 0;
    }
}
