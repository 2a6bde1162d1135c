/* Dropout, residual, layer norm and GELU in one pass, and likewise backward. A block holds whole rows in its
 * registers. */
#include "kernels/cuda/forms.cuh"
#include "kernels/cuda/gelu.cuh"

/* μ and 1/√(σ² + ε). Values past the row's end are zero. The whole block must call it. */
template <typename Form> DEVICE float2 moments_of(const Chunk &x, const Place<Form> &at, float inverse_cols) {
    const float mean = row_sum(sum_of(x)) * inverse_cols;
    const Chunk centred = Form::PACKED ? x - mean : within(x - mean, at.col, at.cols, 0);
    const float squares = row_sum(at.inside ? sum_of(centred * centred) : 0.0f);
    return float2{mean, rsqrtf(squares * inverse_cols + NORM_EPSILON)};
}

DEVICE Chunk standardised(const Chunk &x, float2 moments) {
    return (x - moments.x) * moments.y;
}

template <typename Form> LEAN_KERNEL(MAX_BLOCK) norm_kernel(NormOp op) {
    const Chunk gain = load_chunk(op.gain, 0, own_column()), bias = load_chunk(op.bias, 0, own_column());
    const float inverse_cols = 1 / (float)op.input.cols;
    FOR_ROWS (row, op.input.rows) {
        const Place<Form> at = own_place<Form>(op.input, row);
        const auto input = fetch(op.input, at);
        Chunk x;
        if (Form::MAY_DROP && tensor_present(op.residual)) {
            const auto residual = fetch(op.residual, at);
            x = dropped(unpacked(input), op.dropout, at) + unpacked(residual);
            store(op.input, at, x);
        } else {
            x = unpacked(input);
        }
        const float2 moments = moments_of(x, at, inverse_cols);
        const Chunk y = standardised(x, moments) * gain + bias;
        store(op.output, at, Form::MAY_GELU && op.gelu ? gelu_of(y) : y);
        if (threadIdx.x == 0 && at.inside)
            ((float2 *)op.moments.data)[row] = moments;
    }
}

/* A residual goes with dropout, whose probability may be zero. */
static void norm(Device *device, const NormOp *op) {
    Gpu *gpu = begin_op(device);
    const bool adds = tensor_present(op->residual);
    const auto kernel = !all_packed({op->output, op->input, op->residual}) || (adds && op->gelu)
                            ? norm_kernel<General>
                        : adds     ? norm_kernel<Bf16Dropout>
                        : op->gelu ? norm_kernel<Bf16Gelu>
                                   : norm_kernel<Bf16>;
    launch(gpu, kernel, whole_row_grid(gpu, op->input.rows, op->input.cols), *op);
}

/* All that backward reads of a row. */
template <typename Form> struct FetchedRow {
    decltype(fetch(Tensor{}, Place<Form>{})) input, d_output, d_bypass;
    float2 moments;
};

template <typename Form> DEVICE FetchedRow<Form> fetch_row(const NormBackwardOp &op, int64_t row) {
    const Place<Form> at = own_place<Form>(op.d_sum, row);
    return FetchedRow<Form>{fetch(op.forward.input, at), fetch(op.d_output, at), fetch(op.d_bypass, at),
                            at.inside ? ((const float2 *)op.forward.moments.data)[row] : float2{0, 0}};
}

/* From g, the gradient of the standardised row x̂, the row's is (g − mean g − x̂·mean(g·x̂))/σ. The packed forms
 * load the next row while they work on this one; the general form has no registers left for that. */
template <typename Form> KERNEL(MAX_BLOCK) norm_backward_kernel(NormBackwardOp op, Tensor partials) {
    const NormOp &forward = op.forward;
    const Chunk gain = load_chunk(forward.gain, 0, own_column()),
                bias = load_chunk(forward.bias, 0, own_column());
    const float inverse_cols = 1 / (float)op.d_sum.cols;
    Chunk d_gain = {}, d_bias = {}, d_input_bias = {};
    FetchedRow<Form> next = Form::PACKED ? fetch_row<Form>(op, first_row()) : FetchedRow<Form>{};
    FOR_ROWS (row, op.d_sum.rows) {
        const FetchedRow<Form> now = Form::PACKED ? next : fetch_row<Form>(op, row);
        if (Form::PACKED)
            next = fetch_row<Form>(op, row + row_step());
        const Chunk standard = standardised(unpacked(now.input), now.moments);
        Chunk d = unpacked(now.d_output);
        if (Form::MAY_GELU && forward.gelu)
            d = d * gelu_slope(standard * gain + bias);
        d_gain = d_gain + d * standard;
        d_bias = d_bias + d;

        const Chunk g = d * gain;
        const float2 sums = row_sum(float2{sum_of(g), sum_of(g * standard)});
        d = (g - sums.x * inverse_cols - standard * (sums.y * inverse_cols)) * now.moments.y +
            unpacked(now.d_bypass);
        const Place<Form> at = own_place<Form>(op.d_sum, row);
        store(op.d_sum, at, d);
        d = dropped(d, forward.dropout, at);
        store(op.d_branch, at, d);
        d_input_bias = d_input_bias + d;
    }
    store_partial_sums(partials, 0, d_gain);
    store_partial_sums(partials, 1, d_bias);
    store_partial_sums(partials, 2, d_input_bias);
}

/* The kernel's registers leave room for MAX_BLOCK threads on a multiprocessor. One block that large on each
 * fills the card in a single wave, and leaves the fewest partial sums. */
static Grid backward_grid(const Gpu *gpu, Tensor shape) {
    const int64_t across = whole_row_grid(gpu, shape.rows, shape.cols).threads.x, down = MAX_BLOCK / across;
    return Grid{dim3(narrow(min64(ceil_div(shape.rows, down), gpu->multiprocessors))),
                dim3(narrow(across), narrow(down))};
}

static void norm_backward(Device *device, const NormBackwardOp *op) {
    Gpu *gpu = begin_op(device);
    const bool drops = op->forward.dropout.probability > 0, gelu = op->forward.gelu;
    const bool is_packed =
        all_packed({op->forward.input, op->d_sum, op->d_output, op->d_bypass, op->d_branch});
    const auto kernel = !is_packed || (drops && gelu) ? norm_backward_kernel<General>
                        : drops                       ? norm_backward_kernel<Bf16Dropout>
                        : gelu                        ? norm_backward_kernel<Bf16Gelu>
                                                      : norm_backward_kernel<Bf16>;
    const Grid grid = backward_grid(gpu, op->d_sum);
    const Tensor partials = lasting_partial_sums(gpu, grid, 3, op->d_sum.cols);
    launch(gpu, kernel, grid, *op, partials);
    queue_partial_sums(gpu, partials, 3, SumTargets{{op->d_gain, op->d_bias, op->d_input_bias}});
}

void install_norm(OpTable *ops) {
    ops->norm = norm;
    ops->norm_backward = norm_backward;
}
