#include "model/strided_conv.h"

/* Output rows this far apart read runs that do not overlap. With a packed weight they may. */
static int64_t phase_count(const StridedConv *conv) {
    return conv->weights->weight.packed ? 1 : ceil_div(conv->kernel, conv->stride);
}

/* Rows phase, phase + phases, … of the output, or of its gradient. */
static Tensor phase_rows(const StridedConv *conv, Tensor output, int64_t phase) {
    const int64_t phases = phase_count(conv);
    return tensor_view(output, phase * output.cols, ceil_div(output.rows - phase, phases), output.cols,
                       phases * output.cols);
}

/* The runs of input that those rows read. */
static Tensor phase_windows(const StridedConv *conv, int64_t phase) {
    const int64_t step = conv->stride * conv->input.cols;
    return tensor_view(conv->input, phase * step, phase_rows(conv, conv->output, phase).rows,
                       conv->kernel * conv->input.cols, phase_count(conv) * step);
}

void strided_conv_forward(const Pass *pass, const StridedConv *conv) {
    for (int64_t phase = 0; phase < min64(phase_count(conv), conv->output.rows); phase++)
        op_gemm(pass->device, &(GemmOp){.c = phase_rows(conv, conv->output, phase),
                                        .a = phase_windows(conv, phase),
                                        .b = conv->weights->weight.operand,
                                        .transpose_b = true,
                                        .packed_b = conv->weights->weight.packed,
                                        .bias = conv->weights->bias.operand,
                                        .independent_rows = conv->independent_rows});
}

void strided_conv_backward(const Pass *pass, const StridedConv *conv, Tensor d_output) {
    for (int64_t phase = 0; phase < min64(phase_count(conv), d_output.rows); phase++)
        op_gemm(pass->device, &(GemmOp){.c = conv->weights->weight.gradient,
                                        .a = phase_rows(conv, d_output, phase),
                                        .b = phase_windows(conv, phase),
                                        .transpose_a = true,
                                        .accumulate = true});

    /* The products above were the last to read the input, so its gradient can take its place.
     * The first `stride` taps of all outputs tile the input up to a short tail. Later taps add to that. */
    const Tensor d_input = conv->input;
    const int64_t channels = d_input.cols, tiled = d_output.rows * conv->stride;
    if (tiled < d_input.rows)
        op_zero(pass->device, &(ZeroOp){.output = tensor_rows(d_input, tiled, d_input.rows - tiled)});
    for (int64_t tap = 0; tap < conv->kernel; tap += conv->stride) {
        const int64_t first = tap * channels, cols = min64(conv->stride, conv->kernel - tap) * channels;
        op_gemm(pass->device,
                &(GemmOp){.c = tensor_view(d_input, first, d_output.rows, cols, conv->stride * channels),
                          .a = d_output,
                          .b = tensor_cols(conv->weights->weight.operand, first, cols),
                          .accumulate = tap > 0});
    }
}
