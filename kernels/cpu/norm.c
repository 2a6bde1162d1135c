#include "kernels/cpu/internal.h"
#include "kernels/cpu/norm_row.h"
#include "kernels/cpu/random_rows.h"

static RowNorm row_norm(const NormOp *op) {
    return (RowNorm){op->gain.data, op->bias.data, op->input.cols, op->gelu};
}

static void norm(Device *device, const NormOp *op) {
    const int64_t cols = op->input.cols;
    const Scratch scratch = cpu_scratch(device, dropout_room(cols), 0);
    Moments *moments = op->moments.data;
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < op->input.rows; row++) {
        float *input = row_of(op->input, row);
        const float *residual = optional_row(op->residual, row);
        if (residual) {
            const DropoutRow kept = draw_dropout(thread_scratch(scratch), op->dropout, row, cols);
            FOR_VECTORS (v, cols)
                store(input, v, load(residual, v) + drop(kept, v, load(input, v)));
        }
        moments[row] = moments_of(input, cols);
        normalise_row(row_norm(op), row_of(op->output, row), input, moments[row]);
    }
}

static void norm_backward(Device *device, const NormBackwardOp *op) {
    enum { D_GAIN, D_BIAS, D_INPUT_BIAS, D_NORMALISED, DROPOUT }; /* a thread's rows of scratch */
    const NormOp *forward = &op->forward;
    const Moments *moments = forward->moments.data;
    const int64_t cols = forward->input.cols;
    const Scratch scratch = cpu_scratch(device, DROPOUT * cols + dropout_room(cols), 0);
    clear_thread_sums(scratch, D_NORMALISED * cols);
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < forward->input.rows; row++) {
        float *own = thread_scratch(scratch), *d_normalised = own + D_NORMALISED * cols;
        normalise_row_backward(row_norm(forward), d_normalised, row_of(op->d_output, row),
                               row_of(forward->input, row), moments[row], own + D_GAIN * cols,
                               own + D_BIAS * cols);
        float *d_sum = row_of(op->d_sum, row), *d_branch = optional_row(op->d_branch, row);
        const float *d_bypass = optional_row(op->d_bypass, row);
        const DropoutRow kept = draw_dropout(own + DROPOUT * cols, forward->dropout, row, cols);
        FOR_VECTORS (v, cols) {
            const Vec d = load(d_normalised, v) + (d_bypass ? load(d_bypass, v) : splat(0));
            const Vec dropped = drop(kept, v, d);
            store(d_sum, v, d);
            if (d_branch)
                store(d_branch, v, dropped);
            add_to(own + D_INPUT_BIAS * cols, v, dropped);
        }
    }
    add_thread_sums(scratch, D_GAIN * cols, op->d_gain);
    add_thread_sums(scratch, D_BIAS * cols, op->d_bias);
    add_thread_sums(scratch, D_INPUT_BIAS * cols, op->d_input_bias);
}

void LEVEL_NAME(install_norm)(Device *device) {
    device->ops.norm = norm;
    device->ops.norm_backward = norm_backward;
}
