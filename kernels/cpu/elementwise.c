/* Ops that make one pass over rows. */
#include "base/bf16.h"
#include "kernels/cpu/functions.h"
#include "kernels/cpu/internal.h"
#include "kernels/cpu/random_rows.h"

/* Each thread gets cleared column sums, followed by room for a row's dropout. */
static Scratch row_scratch(Device *device, int64_t cols) {
    const Scratch scratch = cpu_scratch(device, cols + dropout_room(cols), 0);
    clear_thread_sums(scratch, cols);
    return scratch;
}

static void zero(Device *device, const ZeroOp *op) {
    (void)device;
#pragma omp parallel
    {
        const Range bytes = share_of(tensor_bytes(op->output), omp_get_thread_num(), omp_get_num_threads());
        memset((char *)op->output.data + bytes.begin, 0, (size_t)(bytes.end - bytes.begin));
    }
}

static void convert(Device *device, const ConvertOp *op) {
    (void)device;
    const int64_t count = tensor_count(op->output);
    if (op->output.type == op->input.type) {
        memcpy(op->output.data, op->input.data, (size_t)tensor_bytes(op->output));
        return;
    }
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < count; i++) {
        if (op->output.type == TYPE_BF16)
            ((uint16_t *)op->output.data)[i] = bf16_from_float(((const float *)op->input.data)[i]);
        else
            ((float *)op->output.data)[i] = float_from_bf16(((const uint16_t *)op->input.data)[i]);
    }
}

static void column_sums(Device *device, const ColumnSumsOp *op) {
    const int64_t cols = op->input.cols;
    const Scratch scratch = row_scratch(device, cols);
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < op->input.rows; row++) {
        float *sums = thread_scratch(scratch);
        const float *input = row_of(op->input, row);
        FOR_VECTORS (v, cols)
            add_to(sums, v, load(input, v));
    }
    add_thread_sums(scratch, 0, op->sums);
}

static void dropout(Device *device, const DropoutOp *op) {
    const int64_t cols = op->output.cols;
    const Scratch scratch = row_scratch(device, cols);
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < op->output.rows; row++) {
        float *sums = thread_scratch(scratch), *output = row_of(op->output, row);
        const float *input = row_of(op->input, row), *residual = optional_row(op->residual, row);
        const DropoutRow kept = draw_dropout(sums + cols, op->dropout, row, cols);
        FOR_VECTORS (v, cols) {
            const Vec y = drop(kept, v, load(input, v)) + (residual ? load(residual, v) : splat(0));
            store(output, v, y);
            add_to(sums, v, y);
        }
    }
    add_thread_sums(scratch, 0, op->column_sums);
}

static void gather(Device *device, const GatherOp *op) {
    (void)device;
    const int32_t *index = op->index.data;
    const int64_t cols = op->output.cols;
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < op->output.rows; row++) {
        float *output = row_of(op->output, row);
        if (!op->accumulate)
            clear_floats(output, cols);
        if (index[row] < 0)
            continue;
        const float *input = row_of(op->input, index[row]);
        FOR_VECTORS (v, cols)
            add_to(output, v, load(input, v));
    }
}

static void centre(Device *device, const CentreOp *op) {
    const int64_t cols = op->input.cols, pitch = op->input.rows / op->clips;
    const Scratch scratch = cpu_scratch(device, cols, 0);
#pragma omp parallel for schedule(static)
    for (int64_t clip = 0; clip < op->clips; clip++) {
        const int64_t first = clip * pitch, length = clip_length(op->lengths, clip, pitch);
        float *sums = thread_scratch(scratch);
        clear_floats(sums, cols);
        for (int64_t row = first; row < first + length; row++)
            FOR_VECTORS (v, cols)
                add_to(sums, v, load(row_of(op->input, row), v));
        for (int64_t row = first; row < first + length; row++)
            FOR_VECTORS (v, cols)
                store(row_of(op->output, row), v,
                      load(row_of(op->input, row), v) - load(sums, v) / (float)length);
        clear_floats(row_of(op->output, first + length), (pitch - length) * cols);
    }
}

static void gelu(Device *device, const GeluOp *op) {
    const int64_t cols = op->output.cols;
    const Scratch scratch = cpu_scratch(device, dropout_room(cols), 0);
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < op->output.rows; row++) {
        float *output = row_of(op->output, row);
        const float *input = row_of(op->input, row), *residual = optional_row(op->residual, row);
        const DropoutRow kept = draw_dropout(thread_scratch(scratch), op->dropout, row, cols);
        FOR_VECTORS (v, cols) {
            const Vec y = drop(kept, v, gelu_of(load(input, v)));
            store(output, v, residual ? y + load(residual, v) : y);
        }
    }
}

static void gelu_backward(Device *device, const GeluBackwardOp *op) {
    const int64_t cols = op->d_input.cols;
    const bool summed = tensor_present(op->d_input_bias);
    const Scratch scratch = row_scratch(device, cols);
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < op->d_input.rows; row++) {
        float *sums = thread_scratch(scratch), *d_input = row_of(op->d_input, row);
        const float *input = row_of(op->forward.input, row), *d_output = row_of(op->d_output, row);
        const DropoutRow kept = draw_dropout(sums + cols, op->forward.dropout, row, cols);
        FOR_VECTORS (v, cols) {
            const Vec d = drop(kept, v, load(d_output, v)) * gelu_slope(load(input, v));
            store(d_input, v, d);
            if (summed)
                add_to(sums, v, d);
        }
    }
    add_thread_sums(scratch, 0, op->d_input_bias);
}

static void features(Device *device, const FeaturesOp *op) {
    const int64_t rows = op->features.rows, cols = op->features.cols;
    float *squares = cpu_scratch(device, 0, rows).shared;
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < rows; row++) {
        const float *frame = row_of(op->spaced, row / op->frames * op->pitch + row % op->frames);
        copy_floats(row_of(op->features, row), frame, cols);
        squares[row] = dot_product(frame, frame, cols);
    }
    double sum = 0;
    for (int64_t row = 0; row < rows; row++)
        sum += squares[row];
    if (tensor_present(op->totals))
        add_to_total(op->totals, 0, op->penalty_scale * sum);
}

static void features_backward(Device *device, const FeaturesBackwardOp *op) {
    (void)device;
    const FeaturesOp *forward = &op->forward;
    const int64_t cols = op->d_spaced.cols;
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < op->d_spaced.rows; row++) {
        float *d_spaced = row_of(op->d_spaced, row);
        if (row % forward->pitch >= forward->frames) {
            clear_floats(d_spaced, cols);
            continue;
        }
        const int64_t packed = row / forward->pitch * forward->frames + row % forward->pitch;
        const float *z = row_of(forward->features, packed), *d_features = row_of(op->d_features, packed);
        FOR_VECTORS (v, cols)
            store(d_spaced, v,
                  op->gradient_scale * (load(d_features, v) + 2 * forward->penalty_scale * load(z, v)));
    }
}

/* Applies the channel factors and the padding to a row, or to its gradient. */
static void mask_channels(const MaskOp *op, float *values, int64_t row) {
    const int64_t clip = row / op->frames, cols = op->hidden.cols;
    const float *factors = optional_row(op->channel_factors, clip);
    if (row % op->frames >= clip_length(op->lengths, clip, op->frames))
        clear_floats(values, cols);
    else if (factors)
        FOR_VECTORS (v, cols)
            store(values, v, load(values, v) * load(factors, v));
}

static void mask(Device *device, const MaskOp *op) {
    const int32_t *slot = op->slot.data;
    const int64_t cols = op->hidden.cols;
    const Scratch scratch = cpu_scratch(device, dropout_room(cols), 0);
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < op->hidden.rows; row++) {
        float *hidden = row_of(op->hidden, row);
        if (slot[row] >= 0) {
            copy_floats(hidden, op->embedding.data, cols);
        } else {
            const DropoutRow kept = draw_dropout(thread_scratch(scratch), op->dropout, row, cols);
            FOR_VECTORS (v, cols)
                store(hidden, v, drop(kept, v, load(hidden, v)));
        }
        mask_channels(op, hidden, row);
    }
}

static void mask_backward(Device *device, const MaskBackwardOp *op) {
    const int32_t *slot = op->forward.slot.data;
    const int64_t cols = op->d_hidden.cols;
    const Scratch scratch = row_scratch(device, cols);
#pragma omp parallel for schedule(static)
    for (int64_t row = 0; row < op->d_hidden.rows; row++) {
        float *sums = thread_scratch(scratch), *d_hidden = row_of(op->d_hidden, row);
        mask_channels(&op->forward, d_hidden, row);
        if (slot[row] >= 0) {
            FOR_VECTORS (v, cols)
                add_to(sums, v, load(d_hidden, v));
            clear_floats(d_hidden, cols);
            continue;
        }
        const DropoutRow kept = draw_dropout(sums + cols, op->forward.dropout, row, cols);
        FOR_VECTORS (v, cols)
            store(d_hidden, v, drop(kept, v, load(d_hidden, v)));
    }
    add_thread_sums(scratch, 0, op->d_embedding);
}

void LEVEL_NAME(install_elementwise)(Device *device) {
    device->ops.zero = zero;
    device->ops.convert = convert;
    device->ops.column_sums = column_sums;
    device->ops.dropout = dropout;
    device->ops.gather = gather;
    device->ops.centre = centre;
    device->ops.gelu = gelu;
    device->ops.gelu_backward = gelu_backward;
    device->ops.features = features;
    device->ops.features_backward = features_backward;
    device->ops.mask = mask;
    device->ops.mask_backward = mask_backward;
}
