/* Ops that make one pass over rows. */
#include "kernels/cuda/forms.cuh"
#include "kernels/cuda/gelu.cuh"

/* Launches a kernel that can also sum the columns of what it writes, and adds those to `sums` if that is
 * present. */
template <typename Op>
static void launch_summing(Gpu *gpu, void (*kernel)(Op, Tensor), Op op, Tensor shape, Tensor sums) {
    const Grid grid = tile_grid(gpu, shape);
    const Tensor partials = tensor_present(sums) ? lasting_partial_sums(gpu, grid, 1, shape.cols) : Tensor{};
    launch(gpu, kernel, grid, op, partials);
    if (tensor_present(sums))
        queue_partial_sums(gpu, partials, 1, SumTargets{{sums}});
}

static void zero(Device *device, const ZeroOp *op) {
    Gpu *gpu = begin_op(device);
    finish_sums(gpu);
    gpu_zero(gpu, op->output);
}

KERNEL(BLOCK) convert_kernel(ConvertOp op) {
    FOR_INDICES (chunk, ceil_div(op.output.cols, CHUNK))
        store_chunk(op.output, 0, chunk * CHUNK, load_chunk(op.input, 0, chunk * CHUNK));
}

static void convert(Device *device, const ConvertOp *op) {
    Gpu *gpu = begin_op(device);
    const int64_t count = tensor_count(op->output);
    finish_sums(gpu);
    launch(
        gpu, convert_kernel, flat_grid(gpu, ceil_div(count, CHUNK)),
        ConvertOp{tensor_view(op->output, 0, 1, count, count), tensor_view(op->input, 0, 1, count, count)});
}

cudaError_t find_kernel_image(void) {
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, (const void *)convert_kernel);
}

/* Also serves for plain column sums and additions, with the tensors that those lack left out. */
template <typename Form> LEAN_KERNEL(BLOCK) dropout_kernel(DropoutOp op, Tensor partials) {
    Chunk sums = {};
    FOR_ROWS (row, op.input.rows) {
        const Place<Form> at = own_place<Form>(op.input, row);
        const auto input = fetch(op.input, at), residual = fetch(op.residual, at);
        const Chunk y = dropped(unpacked(input), op.dropout, at) + unpacked(residual);
        store(op.output, at, y);
        sums = sums + y;
    }
    if (tensor_present(partials))
        store_partial_sums(partials, 0, sums);
}

static auto dropout_kernel_for(const DropoutOp &op) {
    return !all_packed({op.output, op.input, op.residual}) ? dropout_kernel<General>
           : op.dropout.probability > 0                    ? dropout_kernel<Bf16Dropout>
                                                           : dropout_kernel<Bf16>;
}

static void launch_dropout(Gpu *gpu, DropoutOp op) {
    launch_summing(gpu, dropout_kernel_for(op), op, op.input, op.column_sums);
}

static void dropout(Device *device, const DropoutOp *op) {
    launch_dropout(begin_op(device), *op);
}

void gpu_write_column_sums(Gpu *gpu, Tensor sums, Tensor input) {
    const DropoutOp op = {Tensor{}, input};
    const Grid grid = tile_grid(gpu, input);
    const Tensor partials = new_partial_sums(gpu, grid, 1, input.cols);
    launch(gpu, dropout_kernel_for(op), grid, op, partials);
    write_partial_sums(gpu, partials, sums);
}

static void column_sums(Device *device, const ColumnSumsOp *op) {
    launch_dropout(begin_op(device), DropoutOp{Tensor{}, op->input, Tensor{}, Dropout{}, op->sums});
}

void gpu_add(Gpu *gpu, Tensor output, Tensor input) {
    launch_dropout(gpu, DropoutOp{output, input, output});
}

KERNEL(BLOCK) add_bias_kernel(Tensor output, Tensor bias, bool accumulate) {
    const int64_t col = own_column();
    const Chunk added = load_chunk(bias, 0, col);
    FOR_ROWS (row, output.rows)
        store_chunk(output, row, col, accumulate ? load_chunk(output, row, col) + added : added);
}

void gpu_add_bias(Gpu *gpu, Tensor output, Tensor bias, bool accumulate) {
    launch(gpu, add_bias_kernel, tile_grid(gpu, output), output, bias, accumulate);
}

/* −1 past the end, as for a row that has no counterpart. */
DEVICE int64_t index_at(const Tensor &index, int64_t row) {
    return row < index.cols ? ((const int32_t *)index.data)[row] : -1;
}

KERNEL(BLOCK) gather_kernel(GatherOp op) {
    const int64_t col = own_column();
    FOR_ROWS (row, op.output.rows) {
        const Chunk x = load_chunk(op.input, index_at(op.index, row), col);
        store_chunk(op.output, row, col, op.accumulate ? load_chunk(op.output, row, col) + x : x);
    }
}

static void gather(Device *device, const GatherOp *op) {
    Gpu *gpu = begin_op(device);
    launch(gpu, gather_kernel, tile_grid(gpu, op->output), *op);
}

template <typename Form> LEAN_KERNEL(BLOCK) gelu_kernel(GeluOp op) {
    FOR_ROWS (row, op.output.rows) {
        const Place<Form> at = own_place<Form>(op.output, row);
        const auto input = fetch(op.input, at), residual = fetch(op.residual, at);
        store(op.output, at, dropped(gelu_of(unpacked(input)), op.dropout, at) + unpacked(residual));
    }
}

static void gelu(Device *device, const GeluOp *op) {
    Gpu *gpu = begin_op(device);
    const auto kernel = !all_packed({op->output, op->input, op->residual}) ? gelu_kernel<General>
                        : op->dropout.probability > 0                      ? gelu_kernel<Bf16Dropout>
                                                                           : gelu_kernel<Bf16>;
    launch(gpu, kernel, tile_grid(gpu, op->output), *op);
}

template <typename Form> LEAN_KERNEL(BLOCK) gelu_backward_kernel(GeluBackwardOp op, Tensor partials) {
    Chunk sums = {};
    FOR_ROWS (row, op.d_input.rows) {
        const Place<Form> at = own_place<Form>(op.d_input, row);
        const auto input = fetch(op.forward.input, at), d_output = fetch(op.d_output, at);
        const Chunk d = dropped(unpacked(d_output) * gelu_slope(unpacked(input)), op.forward.dropout, at);
        store(op.d_input, at, d);
        sums = sums + d;
    }
    if (tensor_present(partials))
        store_partial_sums(partials, 0, sums);
}

static void gelu_backward(Device *device, const GeluBackwardOp *op) {
    const auto kernel = !all_packed({op->d_input, op->d_output, op->forward.input})
                            ? gelu_backward_kernel<General>
                        : op->forward.dropout.probability > 0 ? gelu_backward_kernel<Bf16Dropout>
                                                              : gelu_backward_kernel<Bf16>;
    launch_summing(begin_op(device), kernel, *op, op->d_input, op->d_input_bias);
}

KERNEL(BLOCK) features_kernel(FeaturesOp op, Tensor partials) {
    const int64_t col = own_column();
    Chunk squares = {};
    FOR_ROWS (row, op.features.rows) {
        const Chunk z = load_chunk(op.spaced, row / op.frames * op.pitch + row % op.frames, col);
        store_chunk(op.features, row, col, z);
        squares = squares + z * z;
    }
    store_partial_sums(partials, 0, squares * op.penalty_scale);
}

static void features(Device *device, const FeaturesOp *op) {
    Gpu *gpu = begin_op(device);
    const Grid grid = tile_grid(gpu, op->features);
    const Tensor partials = new_partial_sums(gpu, grid, 1, op->features.cols);
    const Tensor by_column = scratch_tensor(gpu, TYPE_F32, 1, op->features.cols);
    launch(gpu, features_kernel, grid, *op, partials);
    if (!tensor_present(op->totals))
        return;
    write_partial_sums(gpu, partials, by_column);
    add_to_totals(gpu, op->totals, 0, by_column);
}

KERNEL(BLOCK) features_backward_kernel(FeaturesBackwardOp op) {
    const FeaturesOp &forward = op.forward;
    const int64_t col = own_column();
    FOR_ROWS (row, op.d_spaced.rows) {
        const int64_t frame = row % forward.pitch;
        const int64_t packed = frame < forward.frames ? row / forward.pitch * forward.frames + frame : -1;
        const Chunk d = load_chunk(op.d_features, packed, col) +
                        load_chunk(forward.features, packed, col) * (2 * forward.penalty_scale);
        store_chunk(op.d_spaced, row, col, d * op.gradient_scale);
    }
}

static void features_backward(Device *device, const FeaturesBackwardOp *op) {
    Gpu *gpu = begin_op(device);
    launch(gpu, features_backward_kernel, tile_grid(gpu, op->d_spaced), *op);
}

/* Applies the channel factors and the padding to a chunk, or to its gradient. */
DEVICE Chunk mask_channels(const MaskOp &op, int64_t row, int64_t col, const Chunk &x) {
    if (row >= op.hidden.rows)
        return x;
    const int64_t clip = row / op.frames;
    if (row % op.frames >= clip_length(op.lengths, clip, op.frames))
        return splat(0);
    return tensor_present(op.channel_factors) ? x * load_chunk(op.channel_factors, clip, col) : x;
}

KERNEL(BLOCK) mask_kernel(MaskOp op) {
    const int64_t col = own_column();
    const Chunk embedding = load_chunk(op.embedding, 0, col);
    FOR_ROWS (row, op.hidden.rows) {
        const Chunk x =
            index_at(op.slot, row) >= 0
                ? embedding
                : load_chunk(op.hidden, row, col) * dropout_factors(op.dropout, row, col, op.hidden.cols);
        store_chunk(op.hidden, row, col, mask_channels(op, row, col, x));
    }
}

static void mask(Device *device, const MaskOp *op) {
    Gpu *gpu = begin_op(device);
    launch(gpu, mask_kernel, tile_grid(gpu, op->hidden), *op);
}

KERNEL(BLOCK) mask_backward_kernel(MaskBackwardOp op, Tensor partials) {
    const int64_t col = own_column();
    Chunk sums = {};
    FOR_ROWS (row, op.d_hidden.rows) {
        const Chunk d = mask_channels(op.forward, row, col, load_chunk(op.d_hidden, row, col));
        const bool masked = index_at(op.forward.slot, row) >= 0;
        sums = masked ? sums + d : sums;
        store_chunk(op.d_hidden, row, col,
                    masked ? splat(0) : d * dropout_factors(op.forward.dropout, row, col, op.d_hidden.cols));
    }
    store_partial_sums(partials, 0, sums);
}

static void mask_backward(Device *device, const MaskBackwardOp *op) {
    launch_summing(begin_op(device), mask_backward_kernel, *op, op->d_hidden, op->d_embedding);
}

void install_elementwise(OpTable *ops) {
    ops->zero = zero;
    ops->convert = convert;
    ops->column_sums = column_sums;
    ops->dropout = dropout;
    ops->gather = gather;
    ops->gelu = gelu;
    ops->gelu_backward = gelu_backward;
    ops->features = features;
    ops->features_backward = features_backward;
    ops->mask = mask;
    ops->mask_backward = mask_backward;
}
