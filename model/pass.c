#include "model/pass.h"

Segment next_segment(const Pass *pass, Segment segment) {
    if (segment.index + 1 == pass->batches.count)
        return (Segment){0};
    const Batch *batch = &pass->batches.items[segment.index + 1];
    const int64_t clips = batch->wave.rows, frames = frame_count(pass->config, batch->wave.cols);
    return (Segment){batch,
                     segment.index + 1,
                     clips,
                     frames,
                     {segment.rows.end, segment.rows.end + clips * frames},
                     {segment.masked_rows.end, segment.masked_rows.end + masked_rows(batch->masked)}};
}

Segment first_segment(const Pass *pass) {
    return next_segment(pass, (Segment){.index = -1});
}

Segment last_segment(const Pass *pass) {
    Segment last = {0};
    FOR_SEGMENTS (segment, pass)
        last = segment;
    return last;
}

Pass pass_between(const Pass *pass, Segment first, Segment last) {
    const Batches *all = &pass->batches;
    Pass part = *pass;
    part.batches = (Batches){all->items + first.index, last.index - first.index + 1};
    if (part.batches.count > 1 && tensor_present(all->row_origins))
        part.batches.row_origins =
            tensor_row_range(all->row_origins, (Range){first.rows.begin, last.rows.end});
    return part;
}

Dropout dropout_for(const Pass *pass, RandomPurpose purpose, int64_t instance, double probability) {
    if (!pass->training || probability == 0)
        return (Dropout){0};
    const Batches *batches = &pass->batches;
    REQUIRE(batches->count == 1 || tensor_present(batches->row_origins));
    return (Dropout){(float)probability, random_stream(batches->items->key, purpose, instance),
                     batches->row_origins};
}

void drop_in_place(const Pass *pass, Tensor tensor, RandomPurpose purpose, double probability) {
    const Dropout dropout = dropout_for(pass, purpose, 0, probability);
    if (dropout.probability > 0)
        op_dropout(pass->device, &(DropoutOp){.output = tensor, .input = tensor, .dropout = dropout});
}

void announce_gradients(const Pass *pass, const Parameter *last) {
    if (pass->listener.call)
        pass->listener.call(pass->listener.context, parameter_end(last));
}

Tensor at_masked_frames(const Pass *pass, Tensor frames) {
    const Tensor rows = new_activation(pass, last_segment(pass).masked_rows.end, frames.cols);
    FOR_SEGMENTS (segment, pass)
        op_gather(pass->device, &(GatherOp){.output = tensor_row_range(rows, segment.masked_rows),
                                            .input = tensor_row_range(frames, segment.rows),
                                            .index = segment.batch->frame_of_row});
    return rows;
}

void from_masked_frames(const Pass *pass, Tensor rows, Tensor frames, WriteMode mode) {
    FOR_SEGMENTS (segment, pass)
        op_gather(pass->device, &(GatherOp){.output = tensor_row_range(frames, segment.rows),
                                            .input = tensor_row_range(rows, segment.masked_rows),
                                            .index = segment.batch->row_of_frame,
                                            .accumulate = mode == ACCUMULATE});
}

Tensor linear_forward(const Pass *pass, const Affine *linear, Tensor input, DataType type) {
    const Tensor output = arena_tensor(pass->arena, type, input.rows, linear->weight.operand.rows);
    op_gemm(pass->device, &(GemmOp){.c = output,
                                    .a = input,
                                    .b = linear->weight.operand,
                                    .transpose_b = true,
                                    .packed_b = linear->weight.packed,
                                    .bias = type == TYPE_F32 ? linear->bias.master : linear->bias.operand,
                                    .independent_rows = keeps_clips_apart(pass)});
    return output;
}

void linear_backward(const Pass *pass, const Affine *linear, Tensor input, Tensor d_output, Tensor d_input,
                     WriteMode mode) {
    op_gemm(pass->device, &(GemmOp){.c = linear->weight.gradient,
                                    .a = d_output,
                                    .b = input,
                                    .transpose_a = true,
                                    .accumulate = true});
    if (tensor_present(d_input))
        op_gemm(pass->device, &(GemmOp){.c = d_input,
                                        .a = d_output,
                                        .b = linear->weight.operand,
                                        .accumulate = mode == ACCUMULATE});
}

void bias_backward(const Pass *pass, const Parameter *bias, Tensor d_output) {
    op_column_sums(pass->device, &(ColumnSumsOp){.sums = bias->gradient, .input = d_output});
}

NormOp norm_forward(const Pass *pass, const Affine *norm, NormOp op) {
    if (!tensor_present(op.output))
        op.output = new_like(pass, op.input);
    op.gain = norm->weight.master;
    op.bias = norm->bias.master;
    if (!tensor_present(op.moments))
        op.moments = new_floats(pass, op.input.rows, 2);
    op_norm(pass->device, &op);
    return op;
}

void norm_backward(const Pass *pass, const Affine *norm, NormBackwardOp op) {
    op.d_gain = norm->weight.gradient;
    op.d_bias = norm->bias.gradient;
    op_norm_backward(pass->device, &op);
}
